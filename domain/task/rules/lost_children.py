"""Handles child workflows that closed without reporting. A terminated one sends no signal, so the task checks."""

from pydantic import Field

from a2d2.domain.task.children import SideConversation, Subtask
from a2d2.domain.task.rules import side_conversations, subtasks
from a2d2.domain.task.rules.side_conversations import SideAnswer
from a2d2.domain.task.state import Task
from a2d2.domain.value import Value


class Absent(Value):
    """The results that the lost children would have reported."""

    subtasks: tuple[Subtask, ...] = ()
    side_conversations: tuple[SideAnswer, ...] = Field(default=(), alias="asides")


def open_subtasks(task: Task) -> list[Subtask]:
    return [each for each in task.subtasks if each.state == "open"]


def launched_side_conversations(task: Task) -> list[SideConversation]:
    return [each for each in task.side_conversations if each.told]


def on_found(task: Task, absent: Absent) -> Task:
    for subtask in absent.subtasks:
        task = subtasks.on_finished(task, subtask)
    for answer in absent.side_conversations:
        task = side_conversations.on_answer(task, answer)
    return task
