"""The summary in a handoff: the model's own, or failing that one built from the journal."""

from collections.abc import Iterator, Sequence
from contextlib import aclosing, suppress

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.model import Model
from a2d2.activities.agent.skills import with_skill
from a2d2.activities.agent.tools.offer import offer_for
from a2d2.activities.context import ActivityContext
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.errors import ContextOverflow, OverBudget
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import Call, Entry, Message, Reply, Result

ASKS = ("model.write_handoff", "model.write_handoff_again")
SKILL = "handoff"


async def ask_for_summary(ctx: ActivityContext, transcript: Transcript, focus: str) -> str | None:
    focus = ctx.word("model.focus", focus=focus) if focus else ""
    async with aclosing(Model(ctx, transcript)) as model:
        with suppress(ContextOverflow, OverBudget):
            while True:
                close_calls(transcript, ctx.word, "result.no_tools_now")
                replies = [entry for entry in transcript.entries[transcript.turn_start :] if isinstance(entry, Reply)]
                if replies and replies[-1].text.strip() and not (replies[-1].calls or replies[-1].truncated):
                    return replies[-1].text.strip()
                if len(replies) >= len(ASKS):
                    break
                text = ctx.word(ASKS[len(replies)], focus=focus)
                text = text if replies else with_skill(ctx, text, SKILL)
                # The tools stay on offer although none will run: taking them away would void the provider's cache.
                tools = offer_for(ctx, transcript.entries, model.route).tools
                await model.ask([Message(id=f"handoff-{len(transcript.entries)}", text=text)], tools)
    return None


def build_summary(ctx: ActivityContext, entries: Sequence[Entry]) -> str:
    """Every part is bounded, since this is what follows a context that was too large."""

    def brief(text: str, limit: int) -> str:
        return clip(ctx.redact(text).strip(), limit)  # in this order: half a key no longer looks like one

    messages = [entry for entry in entries if isinstance(entry, Message)]
    said = [entry.text for entry in entries if isinstance(entry, Reply) and entry.text.strip()]
    sections = {
        "earlier": [brief(message.text, 2000) for message in messages if message.id == "handoff"],
        "people": [brief(message.text, 600) for message in [each for each in messages if each.by][-5:]],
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
