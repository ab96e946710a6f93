"""Rules for sub-issues that run as tasks. As each finishes, its parent fetches the base and is woken once."""

from a2d2.domain.task.children import Subtask
from a2d2.domain.task.rules import fixes
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status
from a2d2.domain.text.lazy_text import LazyText, clip, lazy_text
from a2d2.domain.value import Value

DEPTH_LIMIT = 3
SUBTASKS_LIMIT = 50
SUMMARY_CHARACTERS = 1500


class Opening(Value):
    """A sub-issue that is ready to start, or why it is not."""

    task: Task | None = None
    status: Status | None = None
    refusal: LazyText | None = None


def with_budget_of(task: Task, child: Task) -> Task:
    """Gives a subtask its parent's totals, which a `resume` may have changed during its preflight."""
    usd, calls = task.choices.budget_usd, task.choices.budget_calls
    return child.but(choices=child.choices.but(budget_usd=usd, budget_calls=calls))


def expect(task: Task, child: Task) -> Task:
    """Records a subtask before it starts, since it may finish before the parent learns that it started."""
    number = child.assignment.ref.number
    if any(each.number == number for each in task.subtasks):
        return task
    return task.but(subtasks=(*task.subtasks, Subtask(number=number, title=child.title)))


def opened(task: Task, child: Task) -> Task:
    ref = child.assignment.ref
    return task.without_action().tell(lazy_text("model.subtask_opened", number=ref.number, url=child.assignment.url))


def taken(task: Task, child: Task) -> Task:
    """Handles a sub-issue that somebody else started in the meantime."""
    number = child.assignment.ref.number
    task = task.but(subtasks=tuple(each for each in task.subtasks if each.number != number))
    return refuse(task, lazy_text("model.subtask_taken", number=number))


def refuse(task: Task, why: LazyText) -> Task:
    return task.without_action().tell(why)


def result(status: Status) -> Subtask:
    """Returns the result of a finished subtask."""
    return Subtask(
        number=status.assignment.ref.number,
        state="done" if status.state == State.DONE else "ended",
        summary=clip(status.summary or status.reason or "", SUMMARY_CHARACTERS),
    )


def on_finished(task: Task, finished: Subtask) -> Task:
    def update(subtask: Subtask) -> Subtask:
        is_it = subtask.number == finished.number and subtask.state == "open"
        return subtask.but(state=finished.state, summary=finished.summary) if is_it else subtask

    subtasks = tuple(map(update, task.subtasks))
    return task if subtasks == task.subtasks else task.but(subtasks=subtasks).interrupted()


def unabsorbed(task: Task) -> list[Subtask]:
    return [each for each in task.subtasks if each.state != "open" and not each.absorbed]


def absorb(task: Task, refreshed: fixes.Refreshed, finished: list[Subtask]) -> Task:
    """Tells the model of the subtasks that had finished before the base was fetched."""
    task = fixes.refresh(task, refreshed)
    for subtask in finished:
        task = task.tell(lazy_text(f"model.subtask_{subtask.state}", number=subtask.number, summary=subtask.summary))
    return task.but(
        subtasks=tuple(each.but(absorbed=True, summary="") if each in finished else each for each in task.subtasks)
    )
