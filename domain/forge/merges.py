"""The merges that a repository's watch still looks after, and which of them are due for a check.

None is polled. A check is due when the merge's base branch has moved or its issue has changed.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal

from a2d2.domain.value import Value

Setback = Literal["reverted", "reopened"]

CHECKS_AT_ONCE = 20
FIRST_RETRY_WAIT = timedelta(minutes=1)
LONGEST_RETRY_WAIT = timedelta(hours=1)
LAST_CHECK_PATIENCE = timedelta(days=1)


class Merge(Value):
    """A task's merged pull request. The watch carries every one, so the rest of what is known is in the journal."""

    run: str
    """The ID of the assignment, which stays this merge's after `start --again`."""
    issue: int
    pull: int
    base: str
    until: datetime
    sought: tuple[Setback, ...]
    """What has not been found yet."""
    due: tuple[Setback, ...] = ()
    failures: int = 0
    retry_at: datetime | None = None

    @property
    def key(self) -> tuple[str, int]:
        return self.run, self.pull

    def with_due(self, setbacks: Collection[Setback]) -> "Merge":
        return self.but(due=tuple(each for each in self.sought if each in (*self.due, *setbacks)))

    def is_due(self, now: datetime) -> bool:
        return self.retry_at <= now if self.retry_at else bool(self.due) or self.until <= now


class SetbackSearch(Value):
    """The result of checking one merge."""

    found: tuple[Setback, ...] = ()
    failed: bool = False
    renamed_base: str | None = None


class Merges(Value):
    watched: tuple[Merge, ...] = ()

    @property
    def bases(self) -> set[str]:
        return {each.base for each in self.watched if "reverted" in each.sought}

    @property
    def next_check_at(self) -> datetime | None:
        return min((each.retry_at or each.until for each in self.watched), default=None)

    def add(self, merge: Merge | None) -> "Merges":
        """A new merge is checked at once, since the watch may hear of it late. Only an issue's last can be reopened."""
        if merge is None or any(each.key == merge.key for each in self.watched):
            return self
        earlier = (_without(each, ["reopened"]) if each.issue == merge.issue else each for each in self.watched)
        return _of([*earlier, merge.with_due(merge.sought)])

    def on_changes(self, numbers: Collection[int], moved: Collection[str], *, is_first: bool) -> "Merges":
        """`is_first` is for the first listing, before which no change is known."""

        def noted(merge: Merge) -> Merge:
            merge = merge.with_due(["reverted"]) if merge.base in moved else merge
            return merge.with_due(["reopened"]) if is_first or merge.issue in numbers else merge

        return _of(map(noted, self.watched))

    def to_check(self, now: datetime) -> tuple[Merge, ...]:
        """Picks the next merges to check. One whose time is up gets a last check: the service may have been down."""
        due = [each for each in self.watched if each.is_due(now)][:CHECKS_AT_ONCE]
        return tuple(each.with_due(each.sought) if each.until <= now else each for each in due)

    def checking(self, merges: Sequence[Merge]) -> "Merges":
        """Clears what is due before the check, so that a change during it is not lost."""
        keys = {each.key for each in merges}
        return _of(each.but(due=()) if each.key in keys else each for each in self.watched)

    def checked(self, merges: Sequence[Merge], checks: Sequence[SetbackSearch], began_at: datetime) -> "Merges":
        results = {merge.key: (merge, check) for merge, check in zip(merges, checks, strict=True)}
        return _of(_after(each, *results[each.key], began_at) if each.key in results else each for each in self.watched)


def _after(merge: Merge, asked: Merge, check: SetbackSearch, now: datetime) -> Merge:
    merge = _without(merge, check.found).but(base=check.renamed_base or merge.base)
    if check.failed and now < merge.until + LAST_CHECK_PATIENCE:
        wait = min(FIRST_RETRY_WAIT * 2 ** min(merge.failures, 10), LONGEST_RETRY_WAIT)
        return merge.with_due(asked.due).but(failures=merge.failures + 1, retry_at=now + wait)
    return merge.but(sought=()) if merge.until <= now else merge.but(failures=0, retry_at=None)


def _without(merge: Merge, setbacks: Collection[Setback]) -> Merge:
    return merge.but(sought=tuple(each for each in merge.sought if each not in setbacks)).with_due(())


def _of(merges: Iterable[Merge]) -> Merges:
    return Merges(watched=tuple(each for each in merges if each.sought))
