"""A repository's watch: who listens, and how far it has read."""

from a2d2.domain.refs import Repository
from a2d2.domain.value import Value


class Subscription(Value):
    workflow_id: str
    numbers: tuple[int, ...]
    """The issues and pull requests to be rung for. None at all ends the subscription."""
    pull: int | None = None
    """The open pull request among them, whose checks change without a trace in the repository's list."""


class Cursor(Value):
    listing: str | None = None
    pulls: dict[int, str] = {}
    """A digest of each pull request's state when it was last read."""
    failing: bool = False


class Watch(Value):
    repository: Repository
    subscriptions: dict[str, Subscription] = {}
    cursor: Cursor = Cursor()
    unrung: tuple[str, ...] = ()

    @property
    def workflow_id(self) -> str:
        return f"watch/{self.repository.key}"

    def subscribe(self, subscription: Subscription) -> "Watch":
        """A new or changed subscription is rung at once: whatever happened before it is news."""
        name = subscription.workflow_id
        others = {other: kept for other, kept in self.subscriptions.items() if other != name}
        if not subscription.numbers:
            return self.but(subscriptions=others)
        return self.but(subscriptions={**others, name: subscription}, unrung=(*self.unrung, name))

    def hear(self, news: "News") -> "Watch":
        everyone = news.cursor.failing != self.cursor.failing or (
            self.cursor.listing is None and not news.cursor.failing
        )
        concerned = (
            name
            for name, subscription in self.subscriptions.items()
            if everyone or not news.numbers.isdisjoint(subscription.numbers)
        )
        return self.but(cursor=news.cursor, unrung=(*self.unrung, *concerned))


class News(Value):
    cursor: Cursor
    numbers: frozenset[int] = frozenset()
