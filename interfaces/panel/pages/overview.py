"""The overview page: the tasks that need a person, those that are running, and the spend."""

from collections.abc import Sequence

from pydantic import PositiveInt

from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value
from a2d2.interfaces.panel.nesting import nest
from a2d2.interfaces.panel.routing import Client, PublicStatus, Router

ROWS = 50

router = Router()


class Row(Value):
    task: PublicStatus
    depth: int


class Group(Value):
    total: int
    rows: tuple[Row, ...]


class Overview(Value):
    needs_you: Group
    running: Group
    waiting: Group
    finished: Group
    usd_today: float


@router.page("/", "overview.html", live=True)
async def overview(tasks: Client, rows: PositiveInt = ROWS) -> Overview:
    """The tasks by what they wait for, up to `rows` of each kind."""
    statuses = await tasks.statuses()
    return Overview(
        needs_you=_group([each for each in statuses if each.state.needs_person], rows),
        running=_group([each for each in statuses if each.state in (State.RUNNING, State.ROTATE)], rows),
        waiting=_group([each for each in statuses if each.state == State.WAITING_EVENT], rows),
        finished=_group([each for each in statuses if each.state.over], rows),
        usd_today=await tasks.usd_today(),
    )


@router.get("/api/tasks")
async def list_tasks(tasks: Client) -> list[dict[str, object]]:
    """What `a2d2 status --json` prints."""
    return [status.public() for status in await tasks.statuses()]


def _group(statuses: Sequence[Status], rows: int) -> Group:
    nested = nest(
        statuses,
        key=lambda status: (status.assignment.ref.repository.key, status.assignment.ref.number),
        parent=lambda status: (status.assignment.ref.repository.key, status.parent),
    )
    return Group(total=len(statuses), rows=tuple(Row(task=task, depth=depth) for depth, task in list(nested)[:rows]))
