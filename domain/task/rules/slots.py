"""A queued task works only while it holds a slot, and holds one only while it has work. Its subagents share it."""

from a2d2.domain.queue.slots import Grant, Slot
from a2d2.domain.task.next_step import awaits_person, next_step
from a2d2.domain.task.state import Task


def update_need(task: Task) -> Task:
    """Updates whether the task wants a slot. Only between workflow steps, so a running step keeps its slot."""
    if (slot := task.slot) is None:
        return task
    has_step = not next_step(task.but(slot=None)).is_idle
    need = slot.need.but(
        wants_slot=not task.ending and (has_step or _has_subagent_at_work(task)),
        stalled=not task.ending and bool(awaits_person(task) or task.block or task.delay),
        over=task.ending is not None,
    )
    if need == slot.need:
        return task
    return task.but(slot=Slot(need=need.but(number=need.number + 1), granted=slot.granted and need.wants_slot))


def _has_subagent_at_work(task: Task) -> bool:
    subagents = (side for side in task.side_conversations if side.kind == "subagent")
    return any(not task.pause or side.told in ("launch", "resume") for side in subagents)


def take(task: Task, grant: Grant) -> Task:
    """Takes a granted slot. A grant for an earlier need is ignored: another task may have that slot by now."""
    slot = task.slot
    if slot is None or slot.granted or not slot.need.wants_slot:
        return task
    answers = (grant.queue, grant.number) == (task.assignment.queue, slot.need.number)
    return task.but(slot=slot.but(granted=True)) if answers else task


def leave(task: Task) -> Task:
    """Detaches the task from a queue that is gone, so that it runs without a slot."""
    return task.but(slot=None)
