"""What a rule reports about a command, for its receipt."""

from typing import NamedTuple

from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Filler, LazyText, lazy_text


class Applied(NamedTuple):
    task: Task
    note: LazyText
    noteworthy: bool = False


class CommandRefused(Exception):
    def __init__(self, key: str, **values: Filler) -> None:
        self.note = lazy_text(f"refused.{key}", **values)


def delivered(task: Task, note: LazyText) -> Applied:
    """Reports on a text for the model, which a stopped or delayed task only keeps."""
    if task.pause or task.block:
        return Applied(task, lazy_text("receipt.kept"), True)
    return Applied(task, lazy_text("receipt.kept_for_delay"), True) if task.delay else Applied(task, note)


def with_what_is_open(applied: Applied) -> Applied:
    """Adds that the task still waits for a decision or an answer, if it does."""
    task, note = applied.task, applied.note
    if task.review:
        return Applied(task, lazy_text("receipt.review_open", note=note, review=task.review.id), True)
    if task.question_id:
        return Applied(task, lazy_text("receipt.question_open", note=note, question=task.question_id), True)
    return applied
