"""Several machines: which one takes a task, and what a task carries from one to the next."""

from collections.abc import Iterable
from typing import Literal

from a2d2.domain.task.state import Input, Task
from a2d2.domain.text.lazy_text import LazyText
from a2d2.domain.value import Value

Lack = Literal["documents", "clone"]
"""What a machine has yet to restore of a task that moved to it. The documents come first."""


class Machine(Value):
    name: str
    """The machine's name, which is also its task queue."""
    path: str
    """Its worker's PATH, for tasks that were not started there."""
    tasks: int
    max_tasks: int
    silent_seconds: float
    """Seconds since its last heartbeat."""
    steady_seconds: float
    """For how long its heartbeats have come without a break."""


class Placement(Value):
    """Where a task is. The journal owns this, and a workflow's assignment catches up with it."""

    machine: str
    path: str
    moves: int = 0
    lacks: Lack | None = None


class FoundMachine(Value):
    placement: Placement
    news: LazyText | None = None
    """A message for the model, if the task has moved."""


class Checkpoint(Value):
    """The data that another machine needs to go on from the end of a turn."""

    conversation: str
    turn: int
    documents: dict[str, str]
    """The documents' texts, by their paths in the project's `.a2d2/`."""
    clone: str | None = None
    """What `Workspace.restore` needs besides the bundle."""
    patch: str = ""


def emptiest(machines: Iterable[Machine]) -> Machine | None:
    takers = (machine for machine in machines if machine.max_tasks)
    return min(takers, key=lambda machine: (machine.tasks / machine.max_tasks, machine.name), default=None)


def follow(task: Task, found: FoundMachine) -> Task:
    placement = found.placement
    assignment = task.assignment.but(machine=placement.machine, path=placement.path, moves=placement.moves)
    task = task.but(assignment=assignment, resends=task.resends + 1)
    if found.news is None:
        return task
    # Not numbered like other inputs, since a side conversation may be a fork that was already told of this move.
    news = Input(id=f"moved-{placement.moves}-{task.conversation_id}", lazy_text=found.news, wakes=False)
    return task.but(inbox=(*task.inbox, news))
