"""What a queued task and its queue tell each other. Any of it may come late, or twice."""

from a2d2.domain.value import Value


class Need(Value):
    task: str
    """Its workflow's ID."""
    number: int = 1
    """Rises with each change, so that the queue can tell the latest."""
    wants_slot: bool = True
    stalled: bool = False
    """It waits for a person or for an outage to pass, and more tasks would only wait beside it."""
    over: bool = False


class Grant(Value):
    queue: str
    number: int
    """That of the need which it answers."""


class Slot(Value):
    """A task's side of it."""

    need: Need
    granted: bool
