"""Applies people's commands to a task. Each is recorded as soon as it is received, and leaves a receipt.

A decision is bound here, to the review that is open now, so it can never decide a later one.
"""

from typing import Literal, assert_never

from a2d2.domain.task.commands import (
    Approve,
    Command,
    DeferredCommand,
    Dismiss,
    End,
    Pause,
    Recover,
    Reject,
    Resume,
    Rotate,
    Say,
    Set,
    SwitchStage,
)
from a2d2.domain.task.requests import Delivery, Installation, NetworkCommand, Switch
from a2d2.domain.task.rules import deliveries, duplicates, handoffs, resuming, side_conversations, switches, tallies
from a2d2.domain.task.rules.receipts import Applied, CommandRefused, delivered, with_what_is_open
from a2d2.domain.task.state import Decision, Ending, Receipt, Review, Task, Verdict, Wait
from a2d2.domain.task.states import State, state_of
from a2d2.domain.text.lazy_text import Filler, LazyText, clip, lazy_text

RECEIPTS_KEPT = 20
IDS_KEPT = 200
BACKLOG_LIMIT_BYTES = 150_000
"""The task travels whole in Temporal's payloads, so what waits in it is bounded."""

VERDICTS: dict[str, Verdict] = {"approve": "approved", "reject": "refused", "say": "refused", "dismiss": "dismissed"}


def apply_command(task: Task, command: Command) -> Task:
    if command.id in task.seen:
        return task
    received = task.commands_received + 1
    command = command.but(id=command.id or f"signal-{received}")
    task = task.but(commands_received=received, seen=(*task.seen, command.id)[-IDS_KEPT:])
    try:
        task, note, noteworthy = _apply(task, command)
    except CommandRefused as refusal:
        return receipt(task, command, "refused", refusal.note)
    return receipt(task, command, "accepted" if command in task.deferred_commands else "done", note, noteworthy)


def receipt(
    task: Task,
    command: Command,
    outcome: Literal["accepted", "done", "refused"],
    note: LazyText,
    noteworthy: bool = False,
) -> Task:
    others = (earlier for earlier in task.receipts if earlier.id != command.id)
    replying = command.command == "say" and any(side.id == _reply_id(task) for side in task.side_conversations)
    side = _reply_id(task) if replying else None
    latest = Receipt(
        id=command.id, command=command.command, outcome=outcome, note=note, side=side, noteworthy=noteworthy
    )
    return task.but(receipts=(*others, latest)[-RECEIPTS_KEPT:])


def _apply(task: Task, command: Command) -> Applied:
    if task.ending:
        raise CommandRefused("over")
    if command.run not in (None, task.assignment.run):
        raise CommandRefused("other_run")
    if (command.text or isinstance(command, DeferredCommand)) and _backlog_bytes(task, command) > BACKLOG_LIMIT_BYTES:
        raise CommandRefused("backlog")
    match command:
        case Approve() | Reject() | Dismiss():
            return _decide(task, _bound_review(task, command), command)
        case Say():
            return _say(task, command)
        case Pause():
            task = task.with_pause(lazy_text("reason.paused", by=command.by), by_person=True)
            return Applied(_keep_words(task, command).interrupted(), lazy_text("receipt.paused"))
        case Resume():
            applied = resuming.resume(task, command)
            return applied._replace(task=message(applied.task, command))
        case End():
            ending = Ending(state="ended", reason=lazy_text("reason.ended", by=command.by), by_person=True)
            key = "receipt.ended_adopted" if task.assignment.adopted else "receipt.ended"
            return Applied(task.but(ending=ending), lazy_text(key, branch=task.assignment.branch))
        case SwitchStage() if task.review and task.review.to == command.name and _was_seen(task.review, command):
            own = task.with_action(task.action(Switch).but(by=command.by))
            return _decide(own, task.review, Approve(id=command.id, by=command.by, text=command.text))
        case SwitchStage() | Rotate() | Recover() | Set():
            task = task.but(deferred_commands=(*task.deferred_commands, command))
            return Applied(task.interrupted(), lazy_text("receipt.ordered"))
        case _:
            assert_never(command)


def _backlog_bytes(task: Task, command: Command) -> int:
    items = (*task.inbox, *task.deferred_commands, *task.side_conversations, command)
    # 0.1.0 had none of these to count, and a replay must refuse the same commands.
    return sum(len(item.model_dump_json(exclude={"topic", "run", "question", "aside"}).encode()) for item in items)


def _bound_review(task: Task, command: Command) -> Review:
    if task.review is None:
        raise CommandRefused("review_closed", review=command.review) if command.review else CommandRefused("no_review")
    if not _was_seen(task.review, command):
        raise CommandRefused("review_replaced", review=command.review or "", current=task.review.id)
    return task.review


def _was_seen(review: Review, command: Command) -> bool:
    return command.review in (None, review.id)


def _decide(task: Task, review: Review, command: Approve | Reject | Dismiss | Say) -> Applied:
    if review.subject == "duplicate" and isinstance(command, Dismiss):
        raise CommandRefused("dismiss_duplicate")
    decision = Decision(id=review.id, verdict=VERDICTS[command.command], by=command.by)
    task = tallies.decide(reset_stall_counters(task).but(review=None), decision)
    subject = lazy_text(f"subject.{review.subject}", to=review.to or "")
    if isinstance(command, Approve):
        return Applied(
            message(_approve(task, review, command), command), lazy_text("receipt.approved", subject=subject)
        )
    if review.subject == "duplicate":
        return Applied(duplicates.give_way(task, command.by), lazy_text("receipt.gave_way"), noteworthy=True)
    task = _refuse(task, review)
    if isinstance(command, Dismiss):
        task = message(task.tell(lazy_text("model.dismissed", by=command.by, subject=subject)), command)
        return Applied(
            task.but(wait=Wait(on="human", reason=lazy_text("reason.dismissed"))), lazy_text("receipt.dismissed")
        )
    feedback = command.text or lazy_text("model.no_feedback")
    rejected = lazy_text("model.rejected", by=command.by, subject=subject, text=feedback)
    task = task.tell(rejected, by=command.by, topic="rejection" if command.text else None)
    return Applied(task, lazy_text("receipt.rejected", subject=subject))


def _approve(task: Task, review: Review, command: Approve) -> Task:
    match review.subject:
        case "rotation":
            return handoffs.advance(task)
        case "switch":
            approval = command.id if task.rules_version else None
            return task.with_action(task.action(Switch).but(step="accept", approval=approval))
        case "network":
            return task.with_action(task.action(NetworkCommand).but(step="run"))
        case "setup":
            if isinstance(task.pending_actions[0], Installation):
                return task.with_action(Installation(approved=True))
            return task.with_action(task.action(Delivery).but(step="set-up"))
        case "check":
            return task.with_action(task.action(Delivery).but(step="review"))
        case "content":
            return deliveries.approve_concerns(task)
        case "duplicate":
            return task.but(duplicates=None)
        case "ci":
            return task.with_action(task.action(Delivery).but(step="push"))
        case _:
            assert_never(review.subject)


def _refuse(task: Task, review: Review) -> Task:
    if review.subject == "rotation":
        return task.but(handoff=None)
    action = task.pending_actions[0]
    return switches.refuse(task, action) if isinstance(action, Switch) else task.without_action()


def _say(task: Task, command: Say) -> Applied:
    if not command.text.strip():
        raise CommandRefused("empty")
    if (command.conversation or 0) > task.conversation.number:
        raise CommandRefused("no_conversation", number=command.conversation or 0, latest=task.conversation.number)
    if command.conversation not in (None, task.conversation.number):
        return Applied(_reply_on_the_side(task, command), lazy_text("receipt.on_the_side"))
    if command.aside:
        return _ask_on_the_side(task, command)
    if duplicates.is_asking(task):  # there is no work to give feedback on, and words must not end the task
        return with_what_is_open(_pass_on(task, command))
    if _is_feedback(task, command):
        return _decide(task, _bound_review(task, command), command)._replace(noteworthy=True)
    if task.question and command.question in (None, task.question_id):
        return delivered(answer(task, command.by, command.text), lazy_text("receipt.answered"))
    return with_what_is_open(_pass_on(task, command))


def _is_feedback(task: Task, command: Say) -> bool:
    if command.review or task.review is None:
        return bool(command.review)
    # An answer is never feedback. With no `question`, as from 0.1.0, a sender who saw no review is refused.
    return command.question is None or (command.review is None and not command.question)


def _pass_on(task: Task, command: Say) -> Applied:
    """Gives the model a message that decides and answers nothing. A stopped task replies to it on the side."""
    task = reset_stall_counters(task).but(wait=None)
    if state_of(task) in (State.PAUSED, State.BLOCKED) and task.set_up and not task.handoff:
        task = _reply_on_the_side(task, command)
    if not command.question:
        return delivered(message(task, command).interrupted(), lazy_text("receipt.said"))
    task = task.tell(lazy_text("model.late_answer", by=command.by, text=command.text), by=command.by)
    note = delivered(task, lazy_text("receipt.said")).note
    return Applied(task.interrupted(), lazy_text("receipt.late_answer", question=command.question, note=note), True)


def _ask_on_the_side(task: Task, command: Say) -> Applied:
    if not task.set_up or (task.handoff and "take" not in task.handoff.steps):
        raise CommandRefused("nobody_to_ask")
    # The main conversation is told the reply, so it needs the question too. With no `by`, it overtakes no request.
    asked = lazy_text("model.asked_on_the_side", by=command.by, text=command.text)
    return Applied(_reply_on_the_side(task, command).tell(asked, wakes=False), lazy_text("receipt.aside"))


def answer(task: Task, by: str, text: Filler) -> Task:
    """Gives the model a person's reply, and ends the question or the wait."""
    key = "model.answer" if task.question else "model.message"
    said = lazy_text(key, by=by, text=text, question=clip(task.question or "", 2000))
    if task.question_id:
        task = tallies.decide(task, Decision(id=task.question_id, verdict="answered", by=by))
    return reset_stall_counters(task).but(question=None, wait=None).tell(said, by=by)


def _reply_on_the_side(task: Task, command: Say) -> Task:
    task = task.but(
        side_conversations=(*task.side_conversations, side_conversations.reply_to(task, command, _reply_id(task)))
    )
    # The text may go to the inbox as well, so it counts twice.
    if (
        len(task.side_conversations) > side_conversations.SIDE_CONVERSATIONS_LIMIT
        or _backlog_bytes(task, command) > BACKLOG_LIMIT_BYTES
    ):
        raise CommandRefused("backlog")
    return task


def _reply_id(task: Task) -> str:
    return f"reply-{task.commands_received}"


def message(task: Task, command: Command) -> Task:
    if not command.text.strip():
        return task
    return task.tell(lazy_text("model.message", by=command.by, text=command.text), by=command.by)


def _keep_words(task: Task, command: Command) -> Task:
    """Keeps a command's text for the model's next turn, without starting one or overtaking a request."""
    if not (command.text.strip() and task.rules_version):
        return task
    return task.tell(lazy_text("model.message", by=command.by, text=command.text), wakes=False, topic="writer")


def reset_stall_counters(task: Task) -> Task:
    """Resets the stall counters, since a person's input gives a stalled model a new start."""
    return task.but(counters=task.counters.but(stalled_turns=0, stalled_rotations=0))
