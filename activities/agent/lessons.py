"""Gives a conversation the project's lessons, and takes the lessons that the model proposes.

A proposal is a line of a reply. A tool would cost every conversation its description, or else void the provider's cache
when it was added, and a reply that only called it would cost a model call.
"""

import logging
from collections.abc import Iterator, Sequence

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.lessons import is_writers_review
from a2d2.domain.errors import Problem
from a2d2.domain.lessons import LESSON_CHARACTERS, proposed_in, within_limit
from a2d2.domain.task.state import Input
from a2d2.domain.text.lazy_text import Filler, LazyText, Stored
from a2d2.domain.transcript import Entry, Message, Reply

INVITATION = "lesson-invitation/"
PROPOSALS_PER_INVITATION = 3

logger = logging.getLogger(__name__)


def word_lessons(ctx: ActivityContext) -> dict[str, str]:
    """Returns the opening message with the lessons, by its ID. A project with none has no such message."""
    shown, left_out = within_limit(ctx.lessons.read()[0])
    if left_out:
        shown += f"\n{ctx.word('model.lessons.left_out', count=left_out)}"
    return {"lessons": ctx.word("model.lessons.all", lessons=shown.strip())} if shown.strip() else {}


def invite_lessons(ctx: ActivityContext) -> list[Message]:
    """Says how to propose a lesson, if the inbox holds a writer's review or rejection."""
    feedback = [] if ctx.task.conversation.side else [item for item in ctx.task.inbox if _is_feedback(ctx, item)]
    text = ctx.word("model.lessons.invitation", limit=LESSON_CHARACTERS)
    return [Message(id=INVITATION + item.id, text=text) for item in feedback[-1:]]


def take_proposals(ctx: ActivityContext, entries: Sequence[Entry]) -> None:
    """Records what the model has proposed since it was last invited to. No fault in that stops the task."""
    texts: list[str] = []
    for entry in reversed(entries):
        if isinstance(entry, Reply):
            texts[:0] = proposed_in(entry.text)
        elif isinstance(entry, Message) and entry.id.startswith(INVITATION):
            for text in list(dict.fromkeys(texts))[:PROPOSALS_PER_INVITATION]:
                _propose(ctx, text)
            return


def _propose(ctx: ActivityContext, text: str) -> None:
    issue, pull = ctx.assignment.ref, ctx.task.open_pull
    try:
        ctx.lessons.propose(text, issue, pull.number if pull else issue.number)
    except Problem as problem:
        logger.warning("A lesson that the model proposed in %s is not taken: %s", issue, problem)


def _is_feedback(ctx: ActivityContext, item: Input) -> bool:
    return item.topic == "rejection" or any(is_writers_review(ctx, name) for name in _stored_in(item.lazy_text))


def _stored_in(value: Filler) -> Iterator[Stored]:
    if isinstance(value, Stored):
        yield value
    elif isinstance(value, LazyText | tuple):
        for part in value.values.values() if isinstance(value, LazyText) else value:
            yield from _stored_in(part)
