"""A queue as people and programs see it: its status, and a row for each of its issues."""

from collections.abc import Iterable
from typing import Literal

from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.queue.rosters import Item, Roster
from a2d2.domain.queue.state import QueueStatus
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value

Group = Literal["active", "waiting", "history"]


class Row(Value):
    issue: IssueRef
    title: str
    url: str
    group: Group
    state: str
    """The state of its task. With no task: `queued`, `held` while an open issue blocks it, `refused`, or `ended`."""
    reason: str | None = None
    needs_person: bool = False
    position: int | None = None
    """From 1, among those that wait."""


class QueueView(Value):
    status: QueueStatus
    rows: tuple[Row, ...]
    most_usd: float | None
    """What the budgets let all the waiting items cost. None if there is no limit, or a model has no price."""
    unpriced: tuple[str, ...] = ()
    """The models with no price that the waiting items would use."""

    @property
    def refusal(self) -> str | None:
        """Why a running queue starts nothing, if that is because it refuses each issue that it tries."""
        status = self.status
        if status.state != "running" or status.slots_held or status.stalled >= status.settings.max_waiting:
            return None
        slowed_by_refusals = status.retry_at and not status.error
        if any(row.state == "queued" for row in self.rows) and not slowed_by_refusals:
            return None
        return next((row.reason for row in reversed(self.rows) if row.state == "refused"), None)

    @property
    def state(self) -> str:
        """The status's state; or for a running queue that can start nothing, `failing` or `refusing`."""
        if self.status.state == "running" and self.status.error:
            return "failing"
        return "refusing" if self.refusal else self.status.state

    @property
    def cost(self) -> str:
        if self.unpriced:
            return (
                f"No budget in dollars limits what they cost, since {', '.join(self.unpriced)} has no known price. "
                "Give it one under `models` in config.yaml."
            )
        if self.most_usd is None:
            return "No budget limits what they cost."
        return f"They can cost at most ${self.most_usd:,.2f}."

    def count(self, group: Group) -> int:
        return sum(row.group == group for row in self.rows)

    def public(self) -> dict[str, object]:
        items = [{"ref": str(row.issue)} | row.model_dump(mode="json", exclude={"issue"}) for row in self.rows]
        return self.public_status() | {"most_usd": self.most_usd, "unpriced": self.unpriced, "items": items}

    def public_status(self) -> dict[str, object]:
        shown = self.status.model_dump(mode="json", exclude={"source", "seen"})
        return {"source": str(self.status.source)} | shown | {"refusal": self.refusal}


def unfiltered_warning(count: int) -> str:
    return (
        "With no label and no assignee, the queue takes every open issue, whoever opened it: "
        f"{count:,} now, and each new one."
    )


def rows_of(queue: str, roster: Roster, statuses: Iterable[Status]) -> list[Row]:
    """Lists the issues under way, then those that wait in their order, then the finished ones."""
    tasks = {status.workflow_id: status for status in statuses}
    own = [_task_row(status) for status in tasks.values() if status.assignment.queue == queue]
    waiting = [_waiting_row(item, position) for position, item in enumerate(roster.without(tasks).waiting, 1)]
    ended = [_row(item, "history", "ended") for item in roster.ended if item.id not in tasks]
    return sorted([*own, *waiting, *ended], key=lambda row: ("active", "waiting", "history").index(row.group))


def _task_row(status: Status) -> Row:
    return Row(
        issue=status.assignment.ref,
        title=status.title,
        url=status.assignment.url,
        group="history" if status.state.over else "active",
        state=status.state.value,
        reason=status.reason,
        needs_person=status.state.needs_person,
    )


def _waiting_row(item: Item, position: int) -> Row:
    row = _row(item, "waiting", "queued").but(position=position)
    if item.blocked:
        return row.but(state="held", reason="An open issue blocks it.")
    return row.but(state="refused", reason=item.refusal, needs_person=True) if item.refusal else row


def _row(item: Item, group: Group, state: str) -> Row:
    return Row(issue=item.ref, title=item.title, url=item.url, group=group, state=state)
