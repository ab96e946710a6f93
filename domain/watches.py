"""A repository's watch: who listens, and how far it has read."""

from datetime import datetime

from a2d2.domain.refs import Repository
from a2d2.domain.value import Value


class Subscription(Value):
    workflow_id: str
    numbers: tuple[int, ...]
    """The issues and pull requests to be rung for. None at all ends the subscription."""
    pull: int | None = None
    """The open pull request among them, whose checks change without a trace in the repository's list."""
    pending: bool = False
    """Whether its checks are still running."""


class Cursor(Value):
    listing: str | None = None
    pulls: dict[int, str] = {}
    """Each pull request's state when it was last read."""
    failing: bool = False
    periods: int = 0
    polled_at: datetime | None = None
    wait_seconds: float = 0
    """How long the forge asked to be left alone."""

    def seconds_until_poll(self, period_seconds: float, now: datetime) -> float:
        if self.polled_at is None:
            return 0
        return max(period_seconds, self.wait_seconds) - max((now - self.polled_at).total_seconds(), 0)


class News(Value):
    cursor: Cursor
    numbers: frozenset[int] = frozenset()


class Listening(Value):
    repository: Repository
    cursor: Cursor
    pending: tuple[int, ...] = ()
    settled: tuple[int, ...] = ()

    def pulls_to_read(self, period: int) -> list[int]:
        """Settled checks change only if someone runs them again, so those take turns and cost a fixed amount."""
        return [*self.pending, *self.settled[period % (len(self.settled) or 1) :][:1]]


class Watch(Value):
    repository: Repository
    subscriptions: dict[str, Subscription] = {}
    cursor: Cursor = Cursor()
    unrung: tuple[str, ...] = ()

    @property
    def workflow_id(self) -> str:
        return f"watch/{self.repository.key}"

    @property
    def listening(self) -> Listening:
        pulls = {each.pull: each.pending for each in self.subscriptions.values() if each.pull}
        return Listening(
            repository=self.repository,
            cursor=self.cursor.but(pulls={n: state for n, state in self.cursor.pulls.items() if n in pulls}),
            pending=tuple(number for number, pending in pulls.items() if pending),
            settled=tuple(number for number, pending in pulls.items() if not pending),
        )

    def subscribe(self, subscription: Subscription) -> "Watch":
        """A subscription to something new is rung at once: whatever happened before it is news."""
        name = subscription.workflow_id
        if not subscription.numbers:
            return self.without(name)
        known = name in self.subscriptions and self.subscriptions[name].numbers == subscription.numbers
        watch = self.but(subscriptions={**self.subscriptions, name: subscription})
        return watch if known else watch._ring([name])

    def without(self, name: str) -> "Watch":
        others = {other: kept for other, kept in self.subscriptions.items() if other != name}
        return self.but(subscriptions=others, unrung=tuple(other for other in self.unrung if other != name))

    def hear(self, news: News) -> "Watch":
        """Everyone is rung when there is no telling what changed: at the first cursor, and around an outage."""
        everyone = self.cursor.listing is None or news.cursor.failing != self.cursor.failing
        concerned = [
            name
            for name, subscription in self.subscriptions.items()
            if everyone or not news.numbers.isdisjoint(subscription.numbers)
        ]
        return self.but(cursor=news.cursor)._ring(concerned)

    def _ring(self, names: list[str]) -> "Watch":
        return self.but(unrung=tuple(dict.fromkeys((*self.unrung, *names))))
