"""The signals between a queued task and its queue. Any of them may come late, or twice."""

from a2d2.domain.value import Value


class Need(Value):
    task: str
    """Its workflow's ID."""
    number: int = 1
    """Rises with each change, so that the queue can tell the latest."""
    wants_slot: bool = True
    stalled: bool = False
    """Whether the task waits for a person or an outage, in which case more tasks would only wait too."""
    over: bool = False


class Grant(Value):
    queue: str
    number: int
    """The number of the need that this grant answers."""


class Slot(Value):
    """A task's own record of its slot."""

    need: Need
    granted: bool
