"""Conversations beside the main one. Each runs in a workflow of its own, on a copy of the task cut down to it."""

from a2d2.domain.commands import Say
from a2d2.domain.notices import Notice
from a2d2.domain.phrases import Stored, phrase
from a2d2.domain.task import Aside, Conversation, Nudge, Task
from a2d2.domain.value import Value


class Answer(Value):
    """What an aside came to."""

    aside: str
    text: Stored | None = None
    failure: str | None = None


def reply_to(task: Task, say: Say, id: str) -> Aside:
    number = say.conversation or task.conversation.number
    key = "model.on_the_side" if number == task.conversation.number else "model.retired"
    return Aside(id=id, kind="reply", fork_of=number, prompt=phrase(key, by=say.by, text=say.text))


def task_of(task: Task, aside: Aside) -> Task:
    """It has the task's assignment, choices and code, and none of its waits."""
    inherited = {"assignment", "title", "limits", "choices", "stage", "approved", "base_commit", "kept"}
    own = Task(**{name: getattr(task, name) for name in inherited})
    conversation = Conversation(number=aside.fork_of or task.conversation.number, aside=aside)
    return own.but(conversation=conversation).tell(aside.prompt)


def is_over(task: Task) -> bool:
    """An aside takes no automatic turns, hands off to nobody and waits for no person."""
    return bool(task.ending or task.block or task.succession or task.conversation.idle)


def untended(task: Task) -> list[tuple[Aside, Nudge]]:
    """What each aside must be told, to be in step with its task."""
    if task.ending:
        return [(aside, "end") for aside in task.asides if aside.told not in (None, "end")]
    return [(aside, "launch") for aside in task.asides if aside.told is None]


def tended(task: Task, aside: Aside, told: Nudge) -> Task:
    return task.but(asides=tuple(each.but(told=told) if each.id == aside.id else each for each in task.asides))


def hear(task: Task, answer: Answer) -> Task:
    """An answer that comes twice, or from an earlier run of the issue, finds no aside."""
    aside = next((each for each in task.asides if each.id == answer.aside), None)
    if aside is None:
        return task
    task = task.but(asides=tuple(each for each in task.asides if each is not aside))
    if aside.thread:
        said = phrase("comment.answer", text=answer.text) if answer.text else phrase("comment.no_answer")
        task = task.announce(Notice(id=f"answer/{aside.id}", kind="response", text=said, thread=aside.thread))
    if answer.text is None or aside.fork_of != task.conversation.number:
        return task
    return task.tell(phrase("model.said_on_the_side", text=answer.text), wakes=False)
