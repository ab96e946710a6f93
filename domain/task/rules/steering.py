"""What people's commands do to a task. Each is recorded the moment it is heard, and leaves a receipt.

A decision is bound here, to the review that is open now, so it can never pass a later one.
"""

from typing import Literal, assert_never

from a2d2.domain.task.commands import (
    Approve,
    Command,
    Dismiss,
    End,
    Order,
    Pause,
    Recover,
    Reject,
    Resume,
    Rotate,
    Say,
    Set,
    SwitchStage,
)
from a2d2.domain.task.requests import Delivery, NetworkCommand, Switch
from a2d2.domain.task.rules import handoffs, side_conversations, switches
from a2d2.domain.task.state import Counters, Ending, Receipt, Review, Task, Wait
from a2d2.domain.task.states import State, state_of
from a2d2.domain.text.lazy_text import Filler, Phrase, clip, phrase

RECEIPTS_KEPT = 20
IDS_KEPT = 200
BACKLOG_LIMIT_BYTES = 150_000
"""The task travels whole in Temporal's payloads, so what waits in it is bounded."""


class Refusal(Exception):
    def __init__(self, key: str, **values: Filler) -> None:
        self.note = phrase(f"refused.{key}", **values)


def obey(task: Task, command: Command) -> Task:
    if command.id in task.seen:
        return task
    heard = task.commands_heard + 1
    command = command.but(id=command.id or f"signal-{heard}")
    task = task.but(commands_heard=heard, seen=(*task.seen, command.id)[-IDS_KEPT:])
    try:
        task, note = _apply(task, command)
    except Refusal as refusal:
        return receipt(task, command, "refused", refusal.note)
    return receipt(task, command, "accepted" if command in task.orders else "done", note)


def receipt(task: Task, command: Command, outcome: Literal["accepted", "done", "refused"], note: Phrase) -> Task:
    others = (earlier for earlier in task.receipts if earlier.id != command.id)
    replying = command.command == "say" and any(aside.id == _reply_id(task) for aside in task.asides)
    aside = _reply_id(task) if replying else None
    latest = Receipt(id=command.id, command=command.command, outcome=outcome, note=note, aside=aside)
    return task.but(receipts=(*others, latest)[-RECEIPTS_KEPT:])


def _apply(task: Task, command: Command) -> tuple[Task, Phrase]:
    if task.ending:
        raise Refusal("over")
    if (command.text or isinstance(command, Order)) and _backlog_bytes(task, command) > BACKLOG_LIMIT_BYTES:
        raise Refusal("backlog")
    match command:
        case Approve() | Reject() | Dismiss():
            return _decide(task, _bound_review(task, command), command)
        case Say():
            return _say(task, command)
        case Pause():
            return task.but(pause=phrase("reason.paused", by=command.by)).interrupted(), phrase("receipt.paused")
        case Resume():
            return _resume(task, command)
        case End():
            ending = Ending(state="ended", reason=phrase("reason.ended", by=command.by))
            return task.but(ending=ending), phrase("receipt.ended", branch=task.assignment.branch)
        case SwitchStage() if task.review and task.review.to == command.name and _was_seen(task.review, command):
            own = task.with_errand(task.errand(Switch).but(by=command.by))
            return _decide(own, task.review, Approve(by=command.by, text=command.text))
        case SwitchStage() | Rotate() | Recover() | Set():
            return task.but(orders=(*task.orders, command)).interrupted(), phrase("receipt.ordered")
        case _:
            assert_never(command)


def _backlog_bytes(task: Task, command: Command) -> int:
    return sum(len(item.model_dump_json().encode()) for item in (*task.inbox, *task.orders, *task.asides, command))


def _bound_review(task: Task, command: Command) -> Review:
    if task.review is None:
        raise Refusal("review_closed", review=command.review) if command.review else Refusal("no_review")
    if not _was_seen(task.review, command):
        raise Refusal("review_replaced", review=command.review or "", current=task.review.id)
    return task.review


def _was_seen(review: Review, command: Command) -> bool:
    return command.review in (None, review.id)


def _decide(task: Task, review: Review, command: Approve | Reject | Dismiss | Say) -> tuple[Task, Phrase]:
    task = heard_from_person(task).but(review=None)
    subject = phrase(f"subject.{review.subject}", to=review.to or "")
    if isinstance(command, Approve):
        return message(_approve(task, review), command), phrase("receipt.approved", subject=subject)
    task = _refuse(task, review)
    if isinstance(command, Dismiss):
        task = message(task.tell(phrase("model.dismissed", by=command.by, subject=subject)), command)
        return task.but(wait=Wait(on="human", reason=phrase("reason.dismissed"))), phrase("receipt.dismissed")
    feedback = command.text or phrase("model.no_feedback")
    task = task.tell(phrase("model.rejected", by=command.by, subject=subject, text=feedback), by=command.by)
    return task, phrase("receipt.rejected", subject=subject)


def _approve(task: Task, review: Review) -> Task:
    match review.subject:
        case "rotation":
            return handoffs.advance(task)
        case "switch":
            return task.with_errand(task.errand(Switch).but(step="accept"))
        case "network":
            return task.with_errand(task.errand(NetworkCommand).but(step="run"))
        case "setup":
            return task.with_errand(task.errand(Delivery).but(step="set-up"))
        case "check":
            return task.with_errand(task.errand(Delivery).but(step="review"))
        case "ci":
            return task.with_errand(task.errand(Delivery).but(step="push"))
        case _:
            assert_never(review.subject)


def _refuse(task: Task, review: Review) -> Task:
    if review.subject == "rotation":
        return task.but(succession=None)
    errand = task.errands[0]
    return switches.refuse(task, errand) if isinstance(errand, Switch) else task.with_errand()


def _say(task: Task, command: Say) -> tuple[Task, Phrase]:
    if not command.text.strip():
        raise Refusal("empty")
    if (command.conversation or 0) > task.conversation.number:
        raise Refusal("no_conversation", number=command.conversation or 0, latest=task.conversation.number)
    if command.conversation not in (None, task.conversation.number):
        return _reply_on_the_side(task, command), phrase("receipt.on_the_side")
    if task.review or command.review:
        return _decide(task, _bound_review(task, command), command)
    if task.question:
        return answer(task, command.by, command.text), phrase("receipt.answered")
    task = heard_from_person(task).but(wait=None)
    if state_of(task) in (State.PAUSED, State.BLOCKED) and task.set_up and not task.succession:
        task = _reply_on_the_side(task, command)
    return message(task, command).interrupted(), phrase("receipt.kept" if task.pause or task.block else "receipt.said")


def answer(task: Task, by: str, text: Filler) -> Task:
    """A person's word to a task that waits for one."""
    key = "model.answer" if task.question else "model.message"
    said = phrase(key, by=by, text=text, question=clip(task.question or "", 2000))
    return heard_from_person(task).but(question=None, wait=None).tell(said, by=by)


def _reply_on_the_side(task: Task, command: Say) -> Task:
    task = task.but(asides=(*task.asides, side_conversations.reply_to(task, command, _reply_id(task))))
    # The text may go to the inbox as well, so it counts twice.
    if len(task.asides) > side_conversations.ASIDES_LIMIT or _backlog_bytes(task, command) > BACKLOG_LIMIT_BYTES:
        raise Refusal("backlog")
    return task


def _reply_id(task: Task) -> str:
    return f"reply-{task.commands_heard}"


def message(task: Task, command: Command) -> Task:
    if not command.text.strip():
        return task
    return task.tell(phrase("model.message", by=command.by, text=command.text), by=command.by)


def heard_from_person(task: Task) -> Task:
    """A person's word is a new start for a model that was getting nowhere."""
    return task.but(counters=task.counters.but(stalled_turns=0, stalled_rotations=0))


def unblock(task: Task) -> Task:
    return task.but(block=None, counters=Counters(outages=task.counters.outages))


def _resume(task: Task, command: Resume) -> tuple[Task, Phrase]:
    budget = command.model_dump(include={"budget_usd", "budget_calls"}, exclude_none=True)
    task = task.but(choices=task.choices.but(**budget))
    own_delay = task.delay is not None and task.delay.own
    if task.pause or task.block or own_delay:
        task = unblock(task).but(pause=None, last_error=None, delay=None if own_delay else task.delay)
        return message(task, command), phrase("receipt.resumed")
    if budget:
        return message(task, command).interrupted(), phrase("receipt.set")
    if task.review:
        raise Refusal("resume_review")
    if task.question or task.wait:
        news = phrase("model.question_withdrawn" if task.question else "model.resumed", by=command.by)
        task = unblock(task).but(question=None, wait=None).tell(news)
        return message(task, command), phrase("receipt.resumed")
    return message(unblock(task), command), phrase("receipt.still_delayed" if task.delay else "receipt.not_stopped")
