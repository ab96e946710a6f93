"""A provider's response as a `Reply`, and back.

Signed reasoning must return in its place among the texts and calls. So `Reply.replay` lists the parts in order,
each with only what the reply does not hold already.
"""

from collections.abc import Container
from typing import Any, Literal

from pydantic import JsonValue
from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ThinkingPart, ToolCallPart
from pydantic_core import to_jsonable_python

from a2d2.domain.transcript import Call, Reply
from a2d2.domain.value import Value

BETWEEN_TEXTS = "\n\n"


class ReplaySlot(Value):
    """One part of a response. Journals keep these, so a new field needs a default."""

    kind: Literal["reasoning", "text", "call"]
    id: str | None = None
    details: dict[str, Any] | None = None
    length: int = 0
    reasoning: str = ""
    signature: str | None = None


def clean(text: str) -> str:
    """Cleans text of lone surrogates and NUL, which encoders, servers and databases refuse. Split pairs are joined."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def reply_from(response: ModelResponse, route: str) -> Reply:
    truncated = response.finish_reason == "length"
    texts: list[str] = []
    calls: dict[str, Call] = {}
    slots: list[ReplaySlot] = []
    for part in response.parts:
        if isinstance(part, ThinkingPart):
            slots.append(_slot("reasoning", part).but(reasoning=clean(part.content), signature=part.signature))
        elif isinstance(part, TextPart) and part.content.strip():
            texts.append(clean(part.content))
            slots.append(_slot("text", part).but(length=len(texts[-1])))
        elif isinstance(part, ToolCallPart) and not truncated:
            call_id = unused(clean(part.tool_call_id), calls)
            arguments = part.args if isinstance(part.args, str) and part.args else part.args_as_json_str()
            calls[call_id] = Call(id=call_id, name=clean(part.tool_name), arguments=clean(arguments))
            slots.append(_slot("call", part))
    reply = Reply(route=route, text=BETWEEN_TEXTS.join(texts), calls=tuple(calls.values()), truncated=truncated)
    # Reasoning is refused if it is half written, or comes without what it led to.
    if truncated or reply.empty or not any(slot.kind == "reasoning" or slot.details for slot in slots):
        return reply
    return reply.but(replay=[slot.model_dump(exclude_defaults=True) for slot in slots])


def replayed_parts(
    replay: list[JsonValue], text: str, calls: list[ToolCallPart], maker: str
) -> list[ModelResponsePart]:
    """The parts as their provider sent them. `maker` is the library's name for that provider."""
    parts: list[ModelResponsePart] = []
    remaining_calls = iter(calls)
    for slot in map(ReplaySlot.model_validate, replay):
        part: ThinkingPart | TextPart | ToolCallPart
        if slot.kind == "reasoning":
            part = ThinkingPart(slot.reasoning, signature=slot.signature)
        elif slot.kind == "text":
            part, text = TextPart(text[: slot.length]), text[slot.length + len(BETWEEN_TEXTS) :]
        else:
            part = next(remaining_calls)
        part.id, part.provider_name, part.provider_details = slot.id, maker, slot.details
        parts.append(part)
    return parts


def _slot(kind: Literal["reasoning", "text", "call"], part: ThinkingPart | TextPart | ToolCallPart) -> ReplaySlot:
    return ReplaySlot(kind=kind, id=part.id, details=to_jsonable_python(part.provider_details) or None)
