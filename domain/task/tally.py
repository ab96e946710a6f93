"""What a task counts for the report, because its state alone would not tell afterwards. No rule depends on it."""

from datetime import datetime
from typing import Self

from a2d2.domain.value import Value


class Tally(Value):
    approvals: int = 0
    answers: int = 0
    pull_opened_at: datetime | None = None
    """When it opened its first pull request."""
    waited_seconds: float = 0
    """How long it has needed a person, without the wait that is under way."""
    waiting_since: datetime | None = None

    def waiting(self, needs_person: bool, now: datetime) -> Self:
        """Starts or ends a wait for a person. Returns the same object if neither is due."""
        if self.waiting_since is None:
            return self.but(waiting_since=now) if needs_person else self
        if needs_person:
            return self
        seconds = max((now - self.waiting_since).total_seconds(), 0)
        return self.but(waited_seconds=self.waited_seconds + seconds, waiting_since=None)
