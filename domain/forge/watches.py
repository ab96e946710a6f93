"""The state of a repository's watch: its subscribers, and how far it has polled."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from pydantic import Field

from a2d2.domain.forge.merges import Merge, Merges
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

LONGEST_RETRY_WAIT = timedelta(hours=1)
READ_RETRIES = 30
"""About a day. A task that started any later would come as a surprise."""
PERIODS_PER_BASE = 3


class CommandWatch(Value):
    """What a watch needs to take commands on issues that have no task."""

    since: datetime
    """Earlier comments are not commands, or watching would act on a repository's whole past."""
    path: str
    for_queues: bool = False
    """Only queues have asked for it, so it ends when the last of them unsubscribes."""

    def joined(self, other: "CommandWatch | None") -> "CommandWatch":
        return self.but(for_queues=False) if other and not other.for_queues else self


class IssueToRead(Value):
    repository: Repository
    number: int
    command_watch: CommandWatch = Field(alias="standing")


class ReadAgain(Value):
    """The result of reading an issue for commands, when the forge forbade a part of that."""

    first_wait: timedelta


class Retry(Value):
    count: int
    at: datetime | None
    """None once it is under way."""


class WakeUp(Value):
    """The payload of a wake-up signal."""

    relay_error: str | None = None


class BranchTip(Value):
    branch: str
    commit: str


class Subscription(Value):
    workflow_id: str
    numbers: tuple[int, ...]
    """The issues and pull requests whose changes wake the subscriber. None at all ends the subscription."""
    left: tuple[int, ...] = ()
    """Those of a task that is over. The watch reads them once, as it may have woken the task for them too late.

    The task names them, since 0.1.0's histories would not replay if the watch read them at every unsubscription.
    """
    everything: bool = False
    """True for a queue, which is woken for any issue and names none."""
    pulls: dict[int, bool] = {}
    """The open pull requests among them, and whether each has checks running. Checks do not show in the listing."""
    command_watch: CommandWatch | None = Field(default=None, alias="standing")
    """A repository is watched for commands once it has had a task."""
    base: BranchTip | None = None
    """The base of its pull request, as the subscriber knows it. It is woken when that has moved."""
    merge: Merge | None = None
    """Its pull request, once that has merged. The watch keeps this after the subscription has ended."""

    def misses_move(self, tips: Mapping[str, str]) -> bool:
        return self.base is not None and tips.get(self.base.branch, self.base.commit) != self.base.commit


class Cursor(Value):
    listing: str | None = None
    pulls: dict[int, str] = {}
    """Each pull request's state when it was last read."""
    tips: dict[str, str] = {}
    """The commit of each base branch when it was last read."""
    follows_bases: bool = False
    """False until the first poll after 0.1.0, whose tasks must read the forge to get a reminder and a merge check."""
    failing: bool = False
    relay_error: str | None = None
    """Why polling has taken over from the relay."""
    periods: int = 0
    polled_at: datetime | None = None
    wait_seconds: float = 0
    """How long the forge asked a2d2 to wait before the next request."""

    def concerns_everyone(self, before: "Cursor") -> bool:
        """Whether to wake every subscriber: changes before the first listing or around an outage are unknown."""
        first = before.listing is None and self.listing is not None
        upgraded = self.follows_bases and not before.follows_bases
        return first or upgraded or (self.failing, self.relay_error) != (before.failing, before.relay_error)

    def seconds_until_poll(self, period_seconds: float, now: datetime) -> float:
        if self.polled_at is None:
            return 0
        return max(period_seconds, self.wait_seconds) - max((now - self.polled_at).total_seconds(), 0)


class PollResult(Value):
    cursor: Cursor
    numbers: frozenset[int] = frozenset()


class PollRequest(Value):
    repository: Repository
    cursor: Cursor
    since: datetime | None = None
    """From when comments count, which may be well before the first poll."""
    pending: tuple[int, ...] = ()
    settled: tuple[int, ...] = ()
    bases: tuple[str, ...] = ()

    def same_pulls(self, other: "PollRequest") -> bool:
        return (self.pending, self.settled, self.bases) == (other.pending, other.settled, other.bases)

    def pulls_to_read(self, period: int) -> list[int]:
        """Picks the pull requests to poll. Finished checks rarely change, so those take turns at a fixed cost."""
        return [*self.pending, *self.settled[period % (len(self.settled) or 1) :][:1]]

    def base_to_read(self, period: int) -> str | None:
        """Picks the base branch to poll. They take turns too, however many tasks each has."""
        turn, rest = divmod(period, PERIODS_PER_BASE)
        return self.bases[turn % len(self.bases)] if self.bases and not rest else None


def watch_id(repository_key: str) -> str:
    return f"watch/{repository_key}"


class Watch(Value):
    repository: Repository
    subscriptions: dict[str, Subscription] = {}
    cursor: Cursor = Cursor()
    to_wake: tuple[str, ...] = Field(default=(), alias="unrung")
    command_watch: CommandWatch | None = Field(default=None, alias="standing")
    unread: tuple[int, ...] = ()
    """Issues that have changed, and have no task to read them."""
    retries: dict[int, Retry] = {}
    """The issues to read again. Each waits by itself, since what is forbidden on one may be allowed on the rest."""
    merges: Merges = Merges()

    @property
    def wanted(self) -> bool:
        return bool(self.subscriptions or self.command_watch or self.merges.watched)

    @property
    def wake_up(self) -> WakeUp:
        return WakeUp(relay_error=self.cursor.relay_error)

    @property
    def workflow_id(self) -> str:
        return watch_id(self.repository.key)

    @property
    def poll_request(self) -> PollRequest:
        pulls = {number: pending for each in self.subscriptions.values() for number, pending in each.pulls.items()}
        bases = sorted({each.base.branch for each in self.subscriptions.values() if each.base} | self.merges.bases)
        cursor = self.cursor.but(tips={branch: tip for branch, tip in self.cursor.tips.items() if branch in bases})
        return PollRequest(
            repository=self.repository,
            cursor=cursor.but(pulls={n: state for n, state in self.cursor.pulls.items() if n in pulls}),
            since=self.command_watch.since if self.command_watch else None,
            pending=tuple(number for number, pending in pulls.items() if pending),
            settled=tuple(number for number, pending in pulls.items() if not pending),
            bases=tuple(bases),
        )

    def subscribe(self, subscription: Subscription) -> "Watch":
        """Records a subscription. One to something new is woken at once, since it may have missed changes."""
        if subscription.merge:
            return self.but(merges=self.merges.add(subscription.merge)).subscribe(subscription.but(merge=None))
        name = subscription.workflow_id
        if not (subscription.numbers or subscription.everything):
            return self.without(name).to_read(subscription.left)
        known = name in self.subscriptions and self.subscriptions[name].numbers == subscription.numbers
        watch = self.but(subscriptions={**self.subscriptions, name: subscription.but(command_watch=None)})
        if known:
            return watch._wake([name]) if subscription.misses_move(self.cursor.tips) else watch
        asked = subscription.command_watch
        return watch.but(command_watch=self.command_watch.joined(asked) if self.command_watch else asked)._wake([name])

    def stand(self, command_watch: CommandWatch | None) -> "Watch":
        if command_watch is None:
            return self.but(command_watch=None, unread=(), retries={})
        return self.but(command_watch=command_watch.but(since=(self.command_watch or command_watch).since))

    def without(self, name: str) -> "Watch":
        others = {other: kept for other, kept in self.subscriptions.items() if other != name}
        watch = self.but(subscriptions=others, to_wake=tuple(other for other in self.to_wake if other != name))
        has_queue = any(each.everything for each in others.values())
        return watch.stand(None) if self.command_watch and self.command_watch.for_queues and not has_queue else watch

    def on_poll_result(self, result: PollResult) -> "Watch":
        everyone = result.cursor.concerns_everyone(self.cursor)
        moved = dict(result.cursor.tips.items() - self.cursor.tips.items())
        concerned = [
            name
            for name, subscription in self.subscriptions.items()
            if everyone
            or subscription.everything
            or not result.numbers.isdisjoint(subscription.numbers)
            or subscription.misses_move(moved)
        ]
        others = result.numbers.difference(*(each.numbers for each in self.subscriptions.values()))
        is_first = self.cursor.listing is None and result.cursor.listing is not None
        merges = self.merges.on_changes(result.numbers, moved, is_first=is_first)
        return self.but(cursor=result.cursor, merges=merges)._wake(concerned).to_read(sorted(others))

    def to_read(self, numbers: Iterable[int]) -> "Watch":
        return self.but(unread=tuple(dict.fromkeys((*self.unread, *numbers)))) if self.command_watch else self

    @property
    def next_retry_at(self) -> datetime | None:
        return min((retry.at for retry in self.retries.values() if retry.at), default=None)

    def on_read(self, number: int, again: ReadAgain | None, now: datetime) -> "Watch":
        count = self.retries[number].count if number in self.retries else 0
        retries = {other: retry for other, retry in self.retries.items() if other != number}
        if again and count < READ_RETRIES:
            wait = min(min(again.first_wait, LONGEST_RETRY_WAIT) * 2**count, LONGEST_RETRY_WAIT)
            retries[number] = Retry(count=count + 1, at=now + wait)
        return self.but(retries=retries)

    def retry_what_is_due(self, now: datetime) -> "Watch":
        due = {number: retry.but(at=None) for number, retry in self.retries.items() if retry.at and retry.at <= now}
        return self.but(retries=self.retries | due).to_read(due)

    def _wake(self, names: list[str]) -> "Watch":
        return self.but(to_wake=tuple(dict.fromkeys((*self.to_wake, *names))))
