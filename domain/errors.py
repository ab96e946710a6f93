"""The exceptions for expected failures. The class says whether a person must act or waiting is enough.

`a2d2 --help` imports this module, so it must not import pydantic.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

BudgetLimit = Literal["task_usd", "task_calls", "daily"]


class Problem(Exception):
    """Needs a person. The message says what happened and what to do next, and is shown as it stands."""


class BadCredentials(Problem):
    """A key or token is missing, refused, or out of quota."""

    def __init__(self, message: str, *, variables: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.variables = variables
        """The environment variables that could hold a working key or token."""


class Forbidden(Problem):
    """The forge's token is valid, but may not do this."""


class NotFound(Problem):
    """The issue, repository or task does not exist, or the token cannot see it."""


class ContentRefused(Problem):
    """The forge refused a push for its files or its message, so another commit may get through."""


class Unavailable(Problem):
    """A service is unreachable, overloaded or rate limited. It is waited out, and never counts as a failure."""

    def __init__(self, message: str, *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class RateLimited(Unavailable):
    """The service is up, and wants fewer requests."""


class Unconfirmed(Unavailable):
    """A request got no answer, so it may or may not have been carried out."""


class Fault(Problem):
    """An operation failed for a cause that may pass. It is tried again, a few times."""


class OverBudget(Problem):
    """A budget is spent. Only the daily one has `retry_after_seconds`."""

    def __init__(self, message: str, limit: BudgetLimit, *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.limit = limit
        self.retry_after_seconds = retry_after_seconds


class Declined(Problem):
    """The model, or its provider's filter, will not answer this conversation. Asking again would only cost more."""


class ContextOverflow(Problem):
    """The request is larger than the model's window."""


def describe_faults(faults: Iterable[Mapping[str, Any]], whole: str) -> str:
    """Puts a validation error's `errors()` into words. `whole` names the input, for a fault that is in no one field."""
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or whole}: {fault['msg']}" for fault in faults)
