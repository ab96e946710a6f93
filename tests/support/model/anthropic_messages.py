"""Anthropic's Messages."""

import json
from collections.abc import Iterator

from tests.support.model.answers import Completion, Refusal
from tests.support.model.images import pictures_in
from tests.support.model.request import Call, Message, Usage, Violation, text_of
from tests.support.model.wire import event, pieces, seal

API = "anthropic"
PATH = "/v1/messages"
EARLY_STOPS = {"truncated": "max_tokens", "filtered": "refusal", "declined": "refusal"}
KEEP_ALIVE = event({"type": "ping"})
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(body: dict) -> tuple[str, list[str], list[Message]]:
    if "max_tokens" not in body:
        raise Violation("max_tokens: Field required")
    system = body.get("system") if isinstance(body.get("system"), list) else ()
    marks = [each.get("cache_control") for each in (*body.get("tools", ()), *system, body)]
    lifetimes = [mark.get("ttl", "5m") for mark in marks if mark]
    if lifetimes != sorted(lifetimes):
        raise Violation("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.")
    messages, previous_role = [], None
    for index, each in enumerate(body["messages"]):
        blocks = each["content"] if isinstance(each["content"], list) else [{"type": "text", "text": each["content"]}]
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            raise Violation(f"messages.{index}: content must be non-empty.")
        if previous_role != "assistant" and any(block["type"] == "tool_result" for block in blocks):
            raise Violation(f"messages.{index}: each tool_result needs its tool_use in the previous message.")
        messages += [_assistant(blocks)] if each["role"] == "assistant" else map(_user, blocks)
        previous_role = each["role"]
    return text_of(body.get("system")), [tool["name"] for tool in body.get("tools", ())], messages


def _user(block: dict) -> Message:
    if block["type"] == "tool_result":
        return Message("tool", text_of(block.get("content")), call_id=block["tool_use_id"])
    return Message("user", text_of([block]), images=pictures_in("user", [block]))


def _assistant(blocks: list[dict]) -> Message:
    text, reasoning, calls = "", "", []
    for block in blocks:
        if block["type"] == "tool_use":
            calls.append(Call(block["id"], block["name"], json.dumps(block["input"], ensure_ascii=False)))
        elif block["type"] == "thinking":
            if block["signature"] != seal(block["thinking"]):
                raise Violation("Invalid `signature` in `thinking` block")
            reasoning += block["thinking"]
        else:
            text += block["text"]
    return Message("assistant", text, tuple(calls), reasoning=reasoning)


def overflow(size: int, window: int) -> Refusal:
    return Refusal(400, f"prompt is too long: {size} tokens > {window} maximum")


def error(refusal: Refusal) -> dict:
    if refusal.code == "insufficient_quota":
        # Anthropic has no error codes, and tells of a spent balance in words.
        refusal = Refusal(400, "Your credit balance is too low to access the Anthropic API.")
    kind = ERROR_TYPES.get(refusal.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": refusal.message}}


def stream(body: dict, answer: Completion, usage: Usage, number: int) -> Iterator[str]:
    if not answer.reports_usage:
        usage = Usage(0, 0, 0, 0)
    counts = {
        "input_tokens": usage.prompt - usage.cached - usage.written,
        "cache_read_input_tokens": usage.cached,
        "cache_creation_input_tokens": usage.written,
        "output_tokens": 0,
    }
    if body.get("cache_control", {}).get("ttl") == "1h":
        counts["cache_creation"] = {"ephemeral_1h_input_tokens": usage.written, "ephemeral_5m_input_tokens": 0}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield event({"type": "message_start", "message": message | {"stop_reason": None, "usage": counts}})
    yield event({"type": "ping"})
    for index, (block, deltas) in enumerate(_blocks(answer)):
        yield event({"type": "content_block_start", "index": index, "content_block": block})
        if answer.ending == "stalled" and block["type"] == "thinking":
            return
        for delta in deltas:
            yield event({"type": "content_block_delta", "index": index, "delta": delta})
        yield event({"type": "content_block_stop", "index": index})
    if answer.ending == "error":
        yield event(error(Refusal(529, "Overloaded")))
    if not answer.closes:
        return
    reason = EARLY_STOPS.get(answer.ending, "tool_use" if answer.calls else "end_turn")
    delta = {"stop_reason": reason}
    if answer.refusal:
        delta["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": answer.refusal}
    yield event({"type": "message_delta", "delta": delta, "usage": {"output_tokens": usage.output}})
    yield event({"type": "message_stop"})


def _blocks(answer: Completion) -> Iterator[tuple[dict, list[dict]]]:
    if answer.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(answer.reasoning)]
        signature = {"type": "signature_delta", "signature": seal(answer.reasoning)}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]
    if answer.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(answer.text)]
    for call in answer.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(call.arguments)]
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas
