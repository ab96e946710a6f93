"""What a comment does to a task. A command becomes the same command as any other, and gets a reaction."""

from a2d2.domain.forge.comment_commands import CommandLine, Remark
from a2d2.domain.task.commands import Approve, Dismiss, Reject, Say, SwitchStage
from a2d2.domain.task.notifications import Notice
from a2d2.domain.task.rules import steering
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Phrase, phrase

COMMAND_PREFIX = "comment/"


def hear(task: Task, remark: Remark) -> Task:
    heard = _hear(task, remark)
    told = (item.but(comment=remark.id) for item in heard.inbox[len(task.inbox) :])
    return heard.but(inbox=(*task.inbox, *told))


def is_still_to_come(task: Task, comment: int) -> bool:
    """Whether one of the issue's comments will reach the model through the inbox, so that no opening must hold it."""
    read_up_to = task.read_up_to.get(task.assignment.ref.number)
    return read_up_to is not None and (comment > read_up_to or any(item.comment == comment for item in task.inbox))


def _hear(task: Task, remark: Remark) -> Task:
    comment = phrase("model.comment", text=remark.text)
    if not remark.writer:
        return task.tell(comment, wakes=False)
    if remark.line:
        return _obey(task, remark, remark.line)
    if task.review:
        hint = Notice(id=f"hint/{task.review.id}", kind="response", text=phrase("comment.during_review"))
        return task.tell(comment, wakes=False).announce(hint)
    if task.question and remark.question != task.question_id:
        return task.tell(comment, wakes=False)  # its writer had not seen the question
    if task.question or task.human_wait:
        return steering.answer(task, remark.by, remark.text)
    return task.tell(comment, by=remark.by, wakes=False).interrupted()


def _obey(task: Task, remark: Remark, line: CommandLine) -> Task:
    if (command := line.command()) is None:
        return _respond(
            task, remark.thread, remark.id, phrase("comment.started" if line.verb == "start" else "comment.usage")
        )
    # A comment was written about what stood above it, however late it is read.
    if isinstance(command, Approve | Reject | Dismiss) and remark.review is None:
        return _respond(task, remark.thread, remark.id, phrase("refused.no_review"))
    if isinstance(command, Approve | Reject | Dismiss | SwitchStage):
        command = command.but(review=remark.review or "")
    if isinstance(command, Say) and task.review and task.review.id != remark.review:
        return _respond(steering.message(task, command.but(by=remark.by)), remark.thread, remark.id, None)
    return steering.obey(task, command.but(id=f"{COMMAND_PREFIX}{remark.thread}/{remark.id}", by=remark.by))


def acknowledge(before: Task, task: Task) -> Task:
    """Answers each comment whose command has just been carried out or refused."""
    for receipt in task.receipts if task.receipts is not before.receipts else ():
        place = receipt.id.removeprefix(COMMAND_PREFIX).split("/")
        from_comment = receipt.id.startswith(COMMAND_PREFIX) and len(place) == 2 and all(map(str.isdecimal, place))
        if from_comment and receipt.outcome != "accepted" and receipt not in before.receipts:
            task = _respond(task, int(place[0]), int(place[1]), receipt.note if receipt.outcome == "refused" else None)
            task = task.with_aside(receipt.aside, thread=int(place[0]))
    return task


def _respond(task: Task, thread: int, comment: int, refusal: Phrase | None) -> Task:
    notice = Notice(id=f"response/{comment}", kind="response", text=refusal, thread=thread, comment=comment)
    return task.announce(notice.but(reaction="confused" if refusal else "+1"))
