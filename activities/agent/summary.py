"""Writes a handoff's summary. The model is asked first; failing that, it is built from the journal."""

from collections.abc import Iterator, Sequence
from contextlib import aclosing, suppress

from a2d2.activities.agent.asking import NoValidAnswer, ask_until_valid
from a2d2.activities.agent.model import Model
from a2d2.activities.agent.skills import with_skill
from a2d2.activities.context import ActivityContext
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.errors import ContextOverflow, Declined, OverBudget
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.text.yaml_io import Invalid
from a2d2.domain.transcript import Call, Entry, Message, Reply, Result

SKILL = "handoff"


async def ask_for_summary(ctx: ActivityContext, transcript: Transcript, focus: str) -> str | None:
    focus = ctx.word("model.focus", focus=focus) if focus else ""

    def question(fault: Invalid | None) -> str:
        if fault:
            return ctx.word("model.write_handoff_again", focus=focus)
        return with_skill(ctx, ctx.word("model.write_handoff", focus=focus), SKILL)

    async with aclosing(Model(ctx, transcript)) as model:
        with suppress(ContextOverflow, Declined, OverBudget, NoValidAnswer):
            return await ask_until_valid(model, "handoff", question, _summary_in, "result.no_tools_now")
    return None


def _summary_in(reply: Reply) -> str:
    if reply.calls or reply.truncated or not reply.text.strip():
        raise Invalid("The reply is not a complete summary.")
    return reply.text.strip()


def build_summary(ctx: ActivityContext, entries: Sequence[Entry]) -> str:
    """Builds a summary from the journal. Every part is clipped, since the context may have overflowed."""

    def brief(text: str, limit: int) -> str:
        return clip(ctx.redact(text).strip(), limit)  # in this order: half a key no longer looks like one

    messages = [entry for entry in entries if isinstance(entry, Message)]
    said = [entry.text for entry in entries if isinstance(entry, Reply) and entry.text.strip()]
    sections = {
        "earlier": [brief(message.text, 2000) for message in messages if message.id == "handoff"],
        "replies": [brief(text, 600) for text in said[-2:]],
        "calls": [
            " ".join(f"- {call.name} {brief(call.arguments, 120)} → {brief(result.text, 120)}".split())
            for call, result in list(_answered_calls(entries))[-8:]
        ],
    }
    parts = ("\n\n".join([ctx.word(f"handoff.{name}"), *items]) for name, items in sections.items() if items)
    return ctx.word("handoff.built", sections="\n\n".join(parts))


def _answered_calls(entries: Sequence[Entry]) -> Iterator[tuple[Call, Result]]:
    calls: dict[str, Call] = {}
    for entry in entries:
        if isinstance(entry, Reply):
            calls = {call.id: call for call in entry.calls}
        elif isinstance(entry, Result):
            yield calls[entry.call_id], entry
