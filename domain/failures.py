"""`Failure` carries an exception across Temporal, and into the journal, as a value."""

import errno
from typing import Literal, Self

from a2d2.domain.errors import BadCredentials, BudgetLimit, Fault, Forbidden, OverBudget, Problem, Unavailable
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.value import Value

MESSAGE_LIMIT = 3000


class Failure(Value):
    kind: Literal["problem", "credentials", "unavailable", "budget", "fault"]
    message: str
    retry_after_seconds: float | None = None
    variables: tuple[str, ...] = ()
    limit: BudgetLimit | None = None
    forbidden: bool = False

    @classmethod
    def of(cls, error: BaseException) -> Self:
        message = clip(str(error), MESSAGE_LIMIT)
        match error:
            case Unavailable():
                return cls(kind="unavailable", message=message, retry_after_seconds=error.retry_after_seconds)
            case OverBudget():
                wait = error.retry_after_seconds
                return cls(kind="budget", message=message, retry_after_seconds=wait, limit=error.limit)
            case BadCredentials():
                return cls(kind="credentials", message=message, variables=error.variables)
            case Fault():
                return cls(kind="fault", message=message)
            case Problem():
                return cls(kind="problem", message=message, forbidden=isinstance(error, Forbidden))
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
        return Forbidden(self.message) if self.forbidden else Problem(self.message)
