"""The exceptions for expected failures, and `Failure`, which carries one across Temporal.

The class says whether a person must act or waiting is enough.
"""

import errno
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from a2d2.domain.text.lazy_text import clip
from a2d2.domain.value import Value


class Problem(Exception):
    """Needs a person. The message says what happened and what to do next, and is shown as it stands."""


class BadCredentials(Problem):
    """A key or token is missing, refused, or out of quota."""

    def __init__(self, message: str, *, variables: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.variables = variables
        """The environment variables that could hold a working key or token."""


class NotFound(Problem):
    """The issue, repository or task does not exist, or the token cannot see it."""


class Unavailable(Problem):
    """A service is unreachable, overloaded or rate limited. It is waited out, and never counts as a failure."""

    def __init__(self, message: str, *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class RateLimited(Unavailable):
    """The service is up, and wants fewer requests."""


class Fault(Problem):
    """An operation failed for a cause that may pass. It is tried again, a few times."""


class OverBudget(Problem):
    """A task's budget is spent. With `retry_after_seconds`, it is the daily budget."""

    def __init__(self, message: str, *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ContextOverflow(Problem):
    """The request is larger than the model's window."""


def describe_faults(faults: Iterable[Mapping[str, Any]], whole: str) -> str:
    """Puts a validation error's `errors()` into words. `whole` names the input, for a fault that is in no one field."""
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or whole}: {fault['msg']}" for fault in faults)


MESSAGE_LIMIT = 3000


class Failure(Value):
    kind: Literal["problem", "credentials", "unavailable", "budget", "fault"]
    message: str
    retry_after_seconds: float | None = None
    variables: tuple[str, ...] = ()

    @classmethod
    def of(cls, error: BaseException) -> Self:
        message = clip(str(error), MESSAGE_LIMIT)
        match error:
            case Unavailable():
                return cls(kind="unavailable", message=message, retry_after_seconds=error.retry_after_seconds)
            case OverBudget():
                return cls(kind="budget", message=message, retry_after_seconds=error.retry_after_seconds)
            case BadCredentials():
                return cls(kind="credentials", message=message, variables=error.variables)
            case Fault():
                return cls(kind="fault", message=message)
            case Problem():
                return cls(kind="problem", message=message)
            case OSError(strerror=str(cause)):
                where = f" at {error.filename}" if error.filename else ""
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    return cls(kind="problem", message=f"The disk is full{where} ({cause}). Make room on it.")
                return cls(kind="fault", message=f"The system reported an error{where}: {cause}.")
        return cls(kind="fault", message=f"{type(error).__name__}: {message}")

    def error(self) -> Problem:
        if self.kind == "credentials":
            return BadCredentials(self.message, variables=self.variables)
        if self.kind == "unavailable":
            return Unavailable(self.message, retry_after_seconds=self.retry_after_seconds)
        return Problem(self.message)
