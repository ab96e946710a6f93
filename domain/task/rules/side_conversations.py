"""Rules for side conversations. Each runs in a workflow of its own, on a reduced copy of the task."""

from pydantic import Field

from a2d2.domain.task.children import ChildSignal, SideConversation
from a2d2.domain.task.commands import Say
from a2d2.domain.task.notifications import Notification
from a2d2.domain.task.state import Conversation, Task
from a2d2.domain.task.states import state_and_reason
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text
from a2d2.domain.value import Value

SIDE_CONVERSATIONS_LIMIT = 8

TURNS_PER_SIDE_CONVERSATION = 100_000
"""A subagent that is continued must start above every turn that it has had, and the task does not know how many."""


class SideAnswer(Value):
    """The result of a side conversation."""

    side: str = Field(alias="aside")
    text: Stored | None = None
    failure: str | None = None


class Holdup(Value):
    side: str = Field(alias="aside")
    reason: LazyText | None = None


def reply_to(task: Task, say: Say, id: str) -> SideConversation:
    number = say.conversation or task.conversation.number
    key = "model.on_the_side" if number == task.conversation.number else "model.retired"
    return SideConversation(id=id, kind="reply", fork_of=number, prompt=lazy_text(key, by=say.by, text=say.text))


def consult_on(task: Task, id: str) -> SideConversation:
    """Builds a consult. A client starts it and takes its answer, so the task's workflow is not involved."""
    state, reason = state_and_reason(task)
    prompt = lazy_text("model.consult", stage=task.stage.name, role=task.stage.role, state=state, reason=reason or "")
    return SideConversation(id=id, kind="consult", fork_of=task.conversation.number, prompt=prompt)


def dispatch(task: Task, side: SideConversation) -> Task:
    if len(task.side_conversations) >= SIDE_CONVERSATIONS_LIMIT or any(
        each.name == side.name for each in task.side_conversations
    ):
        return task.tell(lazy_text("model.subagent_refused", id=side.name, limit=SIDE_CONVERSATIONS_LIMIT))
    return task.but(
        side_conversations=(*task.side_conversations, side), side_conversations_made=task.side_conversations_made + 1
    )


def task_of(task: Task, side: SideConversation) -> Task:
    """Builds a side conversation's copy of the task, with its assignment, choices and code but none of its waits."""
    inherited = {"assignment", "title", "limits", "choices", "approved", "base_commit", "kept", "environment"}
    inherited |= {"rules_version"}
    if side.kind == "consult":  # it runs no workflow steps, and the effect of its suggestions depends on these
        inherited |= {"review", "question", "pause", "paused_by_person", "block"}
    own = Task(**{name: getattr(task, name) for name in inherited}, stage=side.stage or task.stage)
    number, turn = side.fork_of or task.conversation.number, task.side_conversations_made * TURNS_PER_SIDE_CONVERSATION
    return own.but(conversation=Conversation(number=number, side=side, turn=turn)).tell(side.prompt)


def is_over(task: Task) -> bool:
    """Whether a side conversation has finished. It never takes automatic turns, hands off or waits for a person."""
    out_of_budget = task.delay and task.delay.own  # a person who raises it resumes only the main task
    return bool(task.ending or task.block or out_of_budget or task.handoff or task.conversation.idle)


def signals_due(task: Task) -> list[tuple[SideConversation, ChildSignal]]:
    """Returns the signal that each side conversation needs in order to match its task's state."""
    signals = ((side, _signal_due(task, side)) for side in task.side_conversations)
    return [(side, signal) for side, signal in signals if signal]


def _signal_due(task: Task, side: SideConversation) -> ChildSignal | None:
    held = side.kind == "subagent" and (task.pause is not None or task.lacks_slot)
    if task.ending:
        return None if side.told in (None, "end") else "end"
    if side.told is None:
        return None if held or (side.edits and side is not task.editing_subagent) else "launch"
    if held != (side.told == "pause"):
        return "pause" if held else "resume"
    return None


def signalled(task: Task, side: SideConversation, told: ChildSignal) -> Task:
    return task.with_side(side.id, told=told)


def reported(own: Task, holdup: LazyText | None) -> Task:
    """Records, in a side conversation's copy of the task, the delay that it last reported."""
    return own.but(conversation=own.conversation.but(side=own.side.but(holdup=holdup)))


def on_holdup(task: Task, holdup: Holdup) -> Task:
    return task.with_side(holdup.side, holdup=holdup.reason)


def post(own: Task, answer: SideAnswer) -> Task:
    """Queues the answer for posting, in a side conversation's copy of the task, if a comment asked for it."""
    said = lazy_text("comment.answer", text=answer.text) if answer.text else lazy_text("comment.no_answer")
    return own.queue_notification(
        Notification(id=f"answer/{own.side.id}", kind="response", text=said, thread=own.side.thread)
    )


def on_answer(task: Task, answer: SideAnswer) -> Task:
    """Applies a side conversation's answer. One that comes twice, or from an earlier run of the issue, is ignored."""
    side = next((each for each in task.side_conversations if each.id == answer.side), None)
    if side is None:
        return task
    task = task.but(side_conversations=tuple(each for each in task.side_conversations if each is not side))
    return _on_subagent_answer(task, side, answer) if side.kind == "subagent" else _on_reply(task, side, answer)


def _on_subagent_answer(task: Task, side: SideConversation, answer: SideAnswer) -> Task:
    if answer.text:
        news = lazy_text("model.subagent_done", id=side.name, text=answer.text)
    else:
        news = lazy_text("model.subagent_failed", id=side.name, cause=answer.failure or "")
    return task.tell(news).interrupted()


def _on_reply(task: Task, side: SideConversation, answer: SideAnswer) -> Task:
    if answer.text is None or side.fork_of != task.conversation.number:
        return task
    return task.tell(lazy_text("model.said_on_the_side", text=answer.text), wakes=False)
