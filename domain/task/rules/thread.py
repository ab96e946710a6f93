"""Applies comments to a task. A comment command is handled like any other command, and gets a reaction."""

from a2d2.domain.forge.comment_commands import CommandLine, Intent, KeptFeedback, NewComment
from a2d2.domain.task import older_values
from a2d2.domain.task.commands import Approve, Dismiss, Reject, Resume, Say, SwitchStage
from a2d2.domain.task.notifications import Notification
from a2d2.domain.task.rules import adoption, duplicates, fixes, steering
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text

COMMAND_PREFIX = "comment/"


def on_comment(task: Task, new_comment: NewComment) -> Task:
    if task.assignment.adopted:  # a plain comment comes as PR feedback too, and must count as only one of the two
        if adoption.is_pr_feedback(task, new_comment):
            return task
        task = adoption.passing_over(task, [f"comment-{new_comment.id}"])
    updated = _apply_comment(task, new_comment)
    added = (item.but(comment=new_comment.id) for item in updated.inbox[len(task.inbox) :])
    return updated.but(inbox=(*task.inbox, *added))


def keep_feedback(task: Task, kept: KeptFeedback, pull: int) -> Task:
    if kept.id in task.fix.collected_ids:
        return task
    collected_ids = (*task.fix.collected_ids, kept.id)[-fixes.FEEDBACK_IDS_KEPT :]
    task = _keep(task.but(fix=task.fix.but(collected_ids=collected_ids)), kept.text, kept.intent)
    if kept.intent != "misplaced_command":
        return task
    hint = Notification(id=f"hint/{kept.id}", kind="response", text=lazy_text("comment.command_in_review"), thread=pull)
    return task.queue_notification(hint)


def _keep(task: Task, text: Stored, intent: Intent | None) -> Task:
    """Keeps a writer's words for the model's next turn, without starting one or overtaking a request."""
    said = lazy_text("model.comment_for_others" if intent == "for_others" else "model.comment", text=text)
    return task.tell(said, wakes=False, topic="writer")


def is_still_to_come(task: Task, comment: int) -> bool:
    """Whether one of the issue's comments will reach the model through the inbox, so that no opening must hold it."""
    read_up_to = task.read_up_to.get(task.assignment.ref.number)
    return read_up_to is not None and (comment > read_up_to or any(item.comment == comment for item in task.inbox))


def _apply_comment(task: Task, new_comment: NewComment) -> Task:
    comment = lazy_text("model.comment", text=new_comment.text)
    if new_comment.member:
        return _apply_members_comment(task, new_comment)
    if not new_comment.writer:
        return task.tell(comment, wakes=False)
    misplaced = new_comment.intent == "misplaced_command"
    if new_comment.line:
        task = _apply_command(task, new_comment, new_comment.line)
        return _hint_at_second_command(task, new_comment) if misplaced else task
    kept = _keep(task, new_comment.text, new_comment.intent)
    if misplaced:
        return _respond(kept, new_comment.thread, new_comment.id, lazy_text("comment.misplaced"))
    if new_comment.intent == "for_others":
        return kept
    if task.review:
        text = lazy_text("comment.during_duplicate" if duplicates.is_asking(task) else "comment.during_review")
        hint = Notification(id=f"hint/{task.review.id}", kind="response", text=text)
        return kept.queue_notification(hint)
    if task.question and new_comment.question != task.question_id:
        return kept  # its writer had not seen the question
    if task.question or task.human_wait:
        return steering.answer(task, new_comment.by, new_comment.text)
    return task.tell(comment, by=new_comment.by, wakes=False).interrupted()


def _apply_members_comment(task: Task, new_comment: NewComment) -> Task:
    """Keeps it for the model. It commands, answers and decides nothing, and a member who may expect that is told."""
    refusal = lazy_text("comment.member_cannot_command")
    if new_comment.line:
        return _respond(task, new_comment.thread, new_comment.id, refusal)
    if new_comment.intent == "for_others":
        return _keep(task, new_comment.text, new_comment.intent)
    task = task.tell(lazy_text("model.comment", text=new_comment.text), wakes=False)
    if new_comment.intent == "misplaced_command":
        return _respond(task, new_comment.thread, new_comment.id, refusal)
    if awaited := (task.review.id if task.review else task.question_id):
        text = lazy_text("comment.member_cannot_answer")
        return task.queue_notification(Notification(id=f"hint/member/{awaited}", kind="response", text=text))
    return task


def _hint_at_second_command(task: Task, new_comment: NewComment) -> Task:
    text = lazy_text("comment.second_command")
    return task.queue_notification(
        Notification(id=f"hint/{new_comment.id}", kind="response", text=text, thread=new_comment.thread)
    )


def _apply_command(task: Task, new_comment: NewComment, line: CommandLine) -> Task:
    command = line.command() if task.rules_version else older_values.command_as_it_was_read(line)
    if command is None:
        return _respond(
            task,
            new_comment.thread,
            new_comment.id,
            lazy_text("comment.started" if line.verb == "start" else "comment.usage"),
        )
    # A comment refers to the review above it in the thread, however late it is read.
    if isinstance(command, Approve | Reject | Dismiss) and new_comment.review is None:
        return _respond(task, new_comment.thread, new_comment.id, lazy_text("refused.no_review"))
    if isinstance(command, Approve | Reject | Dismiss | SwitchStage):
        command = command.but(review=new_comment.review or "")
    if isinstance(command, Resume) and new_comment.intent:
        command = command.but(question=new_comment.question or "")
    if isinstance(command, Say) and new_comment.intent:
        command = _bind_say(task, command, new_comment)
    elif isinstance(command, Say) and task.review and task.review.id != new_comment.review:
        return _respond(
            steering.message(task, command.but(by=new_comment.by)), new_comment.thread, new_comment.id, None
        )
    return steering.apply_command(
        task, command.but(id=f"{COMMAND_PREFIX}{new_comment.thread}/{new_comment.id}", by=new_comment.by)
    )


def _bind_say(task: Task, say: Say, new_comment: NewComment) -> Say:
    """Binds it to what is open and stands above it. A review or question that is over may be days old."""
    review = new_comment.review if task.review and task.review.id == new_comment.review else ""
    question = new_comment.question if task.question_id == new_comment.question else ""
    return say.but(review=review, question=question or "")


def acknowledge(before: Task, task: Task) -> Task:
    """Answers each comment whose command has just been carried out or refused."""
    for receipt in task.receipts if task.receipts is not before.receipts else ():
        place = receipt.id.removeprefix(COMMAND_PREFIX).split("/")
        from_comment = receipt.id.startswith(COMMAND_PREFIX) and len(place) == 2 and all(map(str.isdecimal, place))
        if from_comment and receipt.outcome != "accepted" and receipt not in before.receipts:
            refusal = receipt.note if receipt.outcome == "refused" else None
            task = _respond(task, int(place[0]), int(place[1]), refusal, receipt.note if receipt.noteworthy else None)
            task = task.with_side(receipt.side, thread=int(place[0]))
    return task


def _respond(task: Task, thread: int, comment: int, refusal: LazyText | None, note: LazyText | None = None) -> Task:
    text = refusal or note
    notification = Notification(id=f"response/{comment}", kind="response", text=text, thread=thread, comment=comment)
    return task.queue_notification(notification.but(reaction="confused" if refusal else "+1"))
