"""OpenAI's Responses, keeping nothing between requests."""

import json
from collections.abc import Iterator

from tests.support.model.answers import Completion, Refusal
from tests.support.model.images import pictures_in
from tests.support.model.request import Call, Message, Usage, Violation, text_of
from tests.support.model.wire import event, openai_error, pieces, seal, unseal

API = "openai-responses"
PATH = "/v1/responses"
EARLY_STOPS = {"truncated": "max_output_tokens", "filtered": "content_filter"}
FREE_TEXT_TOOL = "exec"
"""Codex's tool, which takes JavaScript in place of JSON. A script gives that as the argument `input`."""
error = openai_error
KEEP_ALIVE = event({"type": "keepalive", "sequence_number": 0})


def read(body: dict) -> tuple[str, list[str], list[Message]]:
    system, messages, tools = body.get("instructions") or "", [], list(body.get("tools", ()))
    for item in body["input"]:
        if item.get("type") in ("additional_tools", "configuration_update"):
            tools += [tool for group in item.get("tools", ()) for tool in group["tools"]]
            continue
        if item.get("role") in ("system", "developer"):
            system += text_of(item["content"])
            continue
        message = _message(item)
        if message.role == "assistant" and messages and messages[-1].role == "assistant":
            start = messages.pop()
            message = start._replace(
                text=start.text + message.text,
                calls=start.calls + message.calls,
                reasoning=start.reasoning + message.reasoning,
            )
        messages.append(message)
    return system, [tool["name"] for tool in tools], messages


def _message(item: dict) -> Message:
    match item.get("type", "message"):
        case "function_call":
            return Message("assistant", calls=(Call(item["call_id"], item["name"], item["arguments"]),))
        case "custom_tool_call":
            written = json.dumps({"input": item["input"]})
            return Message("assistant", calls=(Call(item["call_id"], item["name"], written),))
        case "function_call_output" | "custom_tool_call_output":
            return Message("tool", text_of(item["output"]), call_id=item["call_id"])
        case "reasoning":
            if not item.get("encrypted_content"):
                raise Violation(f"Item with id '{item.get('id')}' not found. Items are not persisted.")
            return Message("assistant", reasoning=unseal(item["encrypted_content"]))
        case _:
            return Message(item["role"], text_of(item["content"]), images=pictures_in(item["role"], item["content"]))


def overflow(size: int, window: int) -> Refusal:
    return Refusal(400, "Your input exceeds the context window of this model.", "context_length_exceeded")


def stream(body: dict, answer: Completion, usage: Usage, number: int) -> Iterator[str]:
    for sequence_number, data in enumerate(_events(body, answer, usage, number)):
        yield event(data | {"sequence_number": sequence_number})


def _events(body: dict, answer: Completion, usage: Usage, number: int) -> Iterator[dict]:
    response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": body["model"], "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    items = list(_items(answer, number))
    for index, item in enumerate(items):
        events = _item_events(item, index)
        if answer.ending == "stalled" and item["type"] == "reasoning":
            yield next(events)
            return
        yield from events
    if answer.ending == "error":
        failure = {"code": "server_is_overloaded", "message": "The server is overloaded."}
        yield {"type": "response.failed", "response": response | {"status": "failed", "error": failure}}
    if not answer.closes:
        return
    response["output"] = items
    if answer.reports_usage:
        response["usage"] = {
            "input_tokens": usage.prompt,
            "input_tokens_details": {"cached_tokens": usage.cached},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.prompt + usage.output,
        }
    if answer.ending in EARLY_STOPS:
        response |= {"status": "incomplete", "incomplete_details": {"reason": EARLY_STOPS[answer.ending]}}
        yield {"type": "response.incomplete", "response": response}
    else:
        yield {"type": "response.completed", "response": response | {"status": "completed"}}


def _items(answer: Completion, number: int) -> Iterator[dict]:
    if answer.reasoning:
        yield {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": seal(answer.reasoning)}
    if answer.text or answer.refusal:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        if answer.refusal:
            content = [{"type": "refusal", "refusal": answer.refusal}]
        yield {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": content}
    for index, call in enumerate(answer.calls):
        identity = {"type": "function_call", "id": f"fc_{number}_{index}", "call_id": call.id}
        if call.name == FREE_TEXT_TOOL:
            yield identity | {"type": "custom_tool_call", "name": call.name, **json.loads(call.arguments)}
        else:
            yield identity | {"name": call.name, "arguments": call.arguments, "status": "completed"}


def _item_events(item: dict, index: int) -> Iterator[dict]:
    place = {"item_id": item["id"], "output_index": index}
    added = {"type": "response.output_item.added", "output_index": index}
    if item["type"] == "message" and (refusal := item["content"][0].get("refusal")):
        place["content_index"] = 0
        yield added | {"item": item | {"status": "in_progress", "content": []}}
        yield place | {"type": "response.refusal.delta", "delta": refusal}
        yield place | {"type": "response.refusal.done", "refusal": refusal}
    elif item["type"] == "message":
        [part] = item["content"]
        place["content_index"] = 0
        yield added | {"item": item | {"status": "in_progress", "content": []}}
        yield place | {"type": "response.content_part.added", "part": part | {"text": ""}}
        for piece in pieces(part["text"]):
            yield place | {"type": "response.output_text.delta", "delta": piece, "logprobs": []}
        yield place | {"type": "response.output_text.done", "text": part["text"], "logprobs": []}
        yield place | {"type": "response.content_part.done", "part": part}
    elif item["type"] == "function_call":
        yield added | {"item": item | {"status": "in_progress", "arguments": ""}}
        for piece in pieces(item["arguments"]):
            yield place | {"type": "response.function_call_arguments.delta", "delta": piece}
        yield place | {"type": "response.function_call_arguments.done", "arguments": item["arguments"]}
    else:
        yield added | {"item": item | {"encrypted_content": None}}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}
