"""Records what writers have told a task, and words it for the conversations that were not there to read it.

A message is recorded once a conversation has read it. Until then it is in the inbox, which a successor inherits.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from a2d2.activities.context import ActivityContext
from a2d2.activities.task.deferred_commands import first_route
from a2d2.domain.errors import Problem
from a2d2.domain.task.rules.handoffs import current, rotation_target
from a2d2.domain.task.said import Said, Saying
from a2d2.domain.task.state import Input
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.transcript import CHARACTERS_PER_TOKEN, Entry, Message

SAID = Stored(stored="said")
MESSAGE_PREFIX = "said/"

LIMIT_TOKENS = 25_000
CONTEXT_SHARE = 0.25
"""Every successor opens with these messages, so handing off would free no room if they could fill its context."""


def record_messages(ctx: ActivityContext, read: Iterable[Input]) -> None:
    if sayings := _sayings(ctx, read):
        _save(ctx, _recorded(ctx).including(sayings))


def record_approval(ctx: ActivityContext, stage: str) -> None:
    """Marks an approval. What is still in the inbox comes after it, since the text was written without it."""
    mark = Saying(id=f"approval/{stage}", text=ctx.word("model.said.approval", stage=stage), is_approval=True)
    _save(ctx, _recorded(ctx).without([mark.id]).including([mark]))


def record_focus(ctx: ActivityContext) -> None:
    """Records the text of a person's `rotate` or `recover`, which never passes through the inbox."""
    task, handoff = ctx.task, current(ctx.task)
    if handoff.cause in ("person", "recovery") and handoff.focus.strip():
        text = ctx.word("model.said.focus", text=handoff.focus)
        focus = Saying(id=f"focus/{handoff.source}/{task.conversation.turn}", text=text)
        _save(ctx, _recorded(ctx).including([*_sayings(ctx, task.inbox), focus]))


def said_so_far(ctx: ActivityContext) -> Said:
    """Returns all that has been said and will not reach this conversation through its inbox."""
    if not ctx.task.conversation.side:
        return _recorded(ctx).without(item.id for item in ctx.task.inbox)
    # The task first: a message leaves its inbox only after it is recorded.
    main = ctx.journal.last_task(ctx.assignment.ref.workflow_id)
    unread = main.inbox if main and main.assignment.id == ctx.assignment.id else ()
    return _recorded(ctx).including(_sayings(ctx, unread))


def word_said(ctx: ActivityContext, entries: Sequence[Entry] = ()) -> list[Message]:
    """Returns one message with what a conversation that has these entries has yet to be told, if anything."""
    said = _untold(said_so_far(ctx), {entry.id for entry in entries if isinstance(entry, Message)})
    if not said.messages:
        return []
    shown = said.within(limit_characters(ctx))
    left_out = len(said.messages) - len(shown.messages)
    note = [ctx.word("model.said.left_out", count=left_out)] if left_out else []
    text = ctx.word("model.said.all", messages="\n\n---\n\n".join([*note, *(each.text for each in shown.sayings)]))
    return [Message(id=MESSAGE_PREFIX + said.messages[-1].id, text=text)]


def _untold(said: Said, told: Collection[str]) -> Said:
    ends = (place for place, each in enumerate(said.sayings, start=1) if MESSAGE_PREFIX + each.id in told)
    return Said(sayings=said.sayings[max(ends, default=0) :])


def limit_characters(ctx: ActivityContext) -> int:
    """How much of a conversation may go to what people wrote in one place: their messages, or an issue's comments."""
    task, window = ctx.task, None
    with suppress(Problem):  # the turn will say what is wrong
        window = first_route(task.stage.role, task.choices, ctx.settings, ctx.secrets).context_window
    room = rotation_target(task.choices.rotate_tokens, ctx.settings.runtime.rotate_tokens, window) or window
    return CHARACTERS_PER_TOKEN * (min(LIMIT_TOKENS, int(room * CONTEXT_SHARE)) if room else LIMIT_TOKENS)


def _sayings(ctx: ActivityContext, inputs: Iterable[Input]) -> list[Saying]:
    return [
        Saying(id=item.id, text=ctx.word.fill(item.lazy_text), comment=item.comment)
        for item in inputs
        if item.by or item.topic == "writer"
    ]


def _recorded(ctx: ActivityContext) -> Said:
    return Said.model_validate_json(ctx.find(SAID) or "{}")


def _save(ctx: ActivityContext, said: Said) -> None:
    ctx.store(SAID, said.model_dump_json())
