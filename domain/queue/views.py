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
    """What the budgets let all the waiting items cost. None if there is no limit."""

    def count(self, group: Group) -> int:
        return sum(row.group == group for row in self.rows)

    def public(self) -> dict[str, object]:
        items = [{"ref": str(row.issue)} | row.model_dump(mode="json", exclude={"issue"}) for row in self.rows]
        return public_status(self.status) | {"most_usd": self.most_usd, "items": items}


def public_status(status: QueueStatus) -> dict[str, object]:
    return {"source": str(status.source)} | status.model_dump(mode="json", exclude={"source", "seen"})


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
