"""Conversations beside the main one. Each runs in a workflow of its own, on a copy of the task cut down to it."""

from a2d2.domain.task.children import Aside, Nudge
from a2d2.domain.task.commands import Say
from a2d2.domain.task.notifications import Notice
from a2d2.domain.task.state import Conversation, Task
from a2d2.domain.task.states import standing
from a2d2.domain.text.lazy_text import Phrase, Stored, phrase
from a2d2.domain.value import Value

ASIDES_LIMIT = 8

TURNS_PER_ASIDE = 100_000
"""A subagent that is continued must start above every turn that it has had, and the task does not know how many."""


class Answer(Value):
    """What an aside came to."""

    aside: str
    text: Stored | None = None
    failure: str | None = None


class Holdup(Value):
    aside: str
    reason: Phrase | None = None


def reply_to(task: Task, say: Say, id: str) -> Aside:
    number = say.conversation or task.conversation.number
    key = "model.on_the_side" if number == task.conversation.number else "model.retired"
    return Aside(id=id, kind="reply", fork_of=number, prompt=phrase(key, by=say.by, text=say.text))


def consult_on(task: Task, id: str) -> Aside:
    """A client starts it and takes its answer, so the task never hears of it."""
    state, reason = standing(task)
    prompt = phrase("model.consult", stage=task.stage.name, role=task.stage.role, state=state, reason=reason or "")
    return Aside(id=id, kind="consult", fork_of=task.conversation.number, prompt=prompt)


def dispatch(task: Task, aside: Aside) -> Task:
    if len(task.asides) >= ASIDES_LIMIT or any(each.name == aside.name for each in task.asides):
        return task.tell(phrase("model.subagent_refused", id=aside.name, limit=ASIDES_LIMIT))
    return task.but(asides=(*task.asides, aside), asides_made=task.asides_made + 1)


def task_of(task: Task, aside: Aside) -> Task:
    """It has the task's assignment, choices and code, and none of its waits."""
    inherited = {"assignment", "title", "limits", "choices", "approved", "base_commit", "kept", "environment"}
    if aside.kind == "consult":  # it takes no steps, and what its moves would do depends on these
        inherited |= {"review", "question", "pause", "block"}
    own = Task(**{name: getattr(task, name) for name in inherited}, stage=aside.stage or task.stage)
    number, turn = aside.fork_of or task.conversation.number, task.asides_made * TURNS_PER_ASIDE
    return own.but(conversation=Conversation(number=number, aside=aside, turn=turn)).tell(aside.prompt)


def is_over(task: Task) -> bool:
    """An aside takes no automatic turns, hands off to nobody and waits for no person."""
    out_of_budget = task.delay and task.delay.own  # a person who raises it resumes the task, which is not this one
    return bool(task.ending or task.block or out_of_budget or task.succession or task.conversation.idle)


def untended(task: Task) -> list[tuple[Aside, Nudge]]:
    """What each aside must be told, to be in step with its task."""
    nudges = ((aside, _nudge(task, aside)) for aside in task.asides)
    return [(aside, nudge) for aside, nudge in nudges if nudge]


def _nudge(task: Task, aside: Aside) -> Nudge | None:
    held = aside.kind == "subagent" and (task.pause is not None or task.lacks_slot)
    if task.ending:
        return None if aside.told in (None, "end") else "end"
    if aside.told is None:
        return None if held or (aside.edits and aside is not task.borrower) else "launch"
    if held != (aside.told == "pause"):
        return "pause" if held else "resume"
    return None


def tended(task: Task, aside: Aside, told: Nudge) -> Task:
    return task.with_aside(aside.id, told=told)


def reported(own: Task, holdup: Phrase | None) -> Task:
    """For an aside's own copy of the task."""
    return own.but(conversation=own.conversation.but(aside=own.aside.but(holdup=holdup)))


def hear_holdup(task: Task, holdup: Holdup) -> Task:
    return task.with_aside(holdup.aside, holdup=holdup.reason)


def post(own: Task, answer: Answer) -> Task:
    """For an aside's own copy of the task, if it was asked in a comment."""
    said = phrase("comment.answer", text=answer.text) if answer.text else phrase("comment.no_answer")
    return own.announce(Notice(id=f"answer/{own.aside.id}", kind="response", text=said, thread=own.aside.thread))


def hear(task: Task, answer: Answer) -> Task:
    """An answer that comes twice, or from an earlier run of the issue, finds no aside."""
    aside = next((each for each in task.asides if each.id == answer.aside), None)
    if aside is None:
        return task
    task = task.but(asides=tuple(each for each in task.asides if each is not aside))
    return _hear_subagent(task, aside, answer) if aside.kind == "subagent" else _hear_reply(task, aside, answer)


def _hear_subagent(task: Task, aside: Aside, answer: Answer) -> Task:
    if answer.text:
        news = phrase("model.subagent_done", id=aside.name, text=answer.text)
    else:
        news = phrase("model.subagent_failed", id=aside.name, cause=answer.failure or "")
    return task.tell(news).interrupted()


def _hear_reply(task: Task, aside: Aside, answer: Answer) -> Task:
    if answer.text is None or aside.fork_of != task.conversation.number:
        return task
    return task.tell(phrase("model.said_on_the_side", text=answer.text), wakes=False)
