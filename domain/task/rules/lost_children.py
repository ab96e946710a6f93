"""A workflow that is terminated says no goodbye, so a task checks now and then on those that it waits for."""

from a2d2.domain.task.children import Aside, Subtask
from a2d2.domain.task.rules import side_conversations, subtasks
from a2d2.domain.task.rules.side_conversations import Answer
from a2d2.domain.task.state import Task
from a2d2.domain.value import Value


class Absent(Value):
    """What each would have reported."""

    subtasks: tuple[Subtask, ...] = ()
    asides: tuple[Answer, ...] = ()


def open_subtasks(task: Task) -> list[Subtask]:
    return [each for each in task.subtasks if each.state == "open"]


def launched_asides(task: Task) -> list[Aside]:
    return [each for each in task.asides if each.told]


def hear(task: Task, absent: Absent) -> Task:
    for subtask in absent.subtasks:
        task = subtasks.hear(task, subtask)
    for answer in absent.asides:
        task = side_conversations.hear(task, answer)
    return task
