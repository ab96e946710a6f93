"""Asks a model for one answer in text, and asks again if the answer is invalid. No tool runs."""

from collections.abc import Callable
from typing import TypeVar

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.model import Model
from a2d2.activities.agent.tools.offer import offer_for
from a2d2.domain.text.yaml_io import Invalid
from a2d2.domain.transcript import Message, Reply

ASKS = 2

Answer = TypeVar("Answer")


class NoValidAnswer(Exception):
    """Every answer was invalid. The arguments are the last one's route and fault."""


async def ask_until_valid(
    model: Model, name: str, question: Callable[[Invalid | None], str], parse: Callable[[Reply], Answer], refusal: str
) -> Answer:
    """Returns the first answer that `parse` accepts. A retry resumes from the journal.

    `name` begins the message IDs, `question` is given the last answer's fault, and the wording key `refusal` answers
    any tool call.
    """
    ctx, transcript = model.ctx, model.transcript
    while True:
        close_calls(transcript, ctx.word, refusal)
        replies = [entry for entry in transcript.entries[transcript.turn_start :] if isinstance(entry, Reply)]
        fault = None
        if replies:
            try:
                return parse(replies[-1])
            except Invalid as invalid:
                if len(replies) >= ASKS:
                    raise NoValidAnswer(replies[-1].route, str(invalid)) from None
                fault = invalid
        message = Message(id=f"{name}-{len(transcript.entries)}", text=question(fault))
        # The tools stay on offer although none will run: taking them away would void the provider's cache.
        await model.ask([message], offer_for(ctx, transcript.entries, model.route).tools)
