"""Every expected failure, in one tree. The class says who can mend it: a person, or time."""


class Problem(Exception):
    """Needs a person. The message says what happened and what to do next, and is shown as it stands."""


class BadCredentials(Problem):
    """A key or token is missing, refused, or out of quota."""

    def __init__(self, message: str, *, variables: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.variables = variables
        """The environment variables that could hold a working one."""


class NotFound(Problem):
    """The issue, repository or task does not exist, or the token cannot see it."""


class Unavailable(Problem):
    """A service is unreachable, overloaded or rate limited. Waiting mends it, so it is never a failure."""

    def __init__(self, message: str, *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class RateLimited(Unavailable):
    """The service is up, and wants fewer requests."""


class Fault(Problem):
    """An operation failed for a cause that may pass. It is tried again, a few times."""


class OverBudget(Problem):
    """A task's budget is spent; or with a time, the day's."""

    def __init__(self, message: str, *, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ContextOverflow(Problem):
    """The request is larger than the model's window."""
