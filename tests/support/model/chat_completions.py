"""OpenAI's Chat Completions, with reasoning as DeepSeek and llama.cpp send it, or OpenRouter if asked in its way."""

from collections.abc import Iterator

from tests.support.model.answers import Completion, Refusal
from tests.support.model.images import pictures_in
from tests.support.model.request import Call, Message, Usage, Violation, text_of
from tests.support.model.wire import event, openai_error, pieces, seal

API = "openai"
PATH = "/v1/chat/completions"
EARLY_STOPS = {"truncated": "length", "filtered": "content_filter"}
error = openai_error
# DeepSeek and OpenRouter send a comment, and some gateways an empty delta.
KEEP_ALIVE = ": keep-alive\n\n" + event(
    {"id": "chatcmpl-0", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {"content": ""}}]}
)


def read(body: dict) -> tuple[str, list[str], list[Message]]:
    system, messages = [], []
    for each in body["messages"]:
        text = text_of(each.get("content"))
        if each["role"] in ("system", "developer"):
            if messages:
                raise Violation("A system message must be at the beginning.")
            system.append(text)
            continue
        calls = tuple(
            Call(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in each.get("tool_calls", ())
        )
        images = pictures_in(each["role"], each.get("content"))
        messages.append(Message(each["role"], text, calls, each.get("tool_call_id"), _reasoning(each), images))
    return "\n".join(system), [tool["function"]["name"] for tool in body.get("tools", ())], messages


def _reasoning(message: dict) -> str:
    details = message.get("reasoning_details", ())
    if any(detail.get("signature") != seal(detail["text"]) for detail in details):
        raise Violation("Invalid `signature` in `thinking` block")
    signed = "".join(detail["text"] for detail in details)
    return signed or message.get("reasoning_content") or message.get("reasoning") or ""


def overflow(size: int, window: int) -> Refusal:
    message = f"This model's maximum context length is {window} tokens. Your messages resulted in {size} tokens."
    return Refusal(400, message, "context_length_exceeded")


def stream(body: dict, answer: Completion, usage: Usage, number: int) -> Iterator[str]:
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}

    def chunk(delta: dict, finish_reason: str | None = None) -> str:
        return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    yield from map(chunk, _deltas(answer, signed="reasoning" in body))
    if answer.ending == "error":
        yield event(error(Refusal(503, "The server is overloaded.", "server_is_overloaded")))
    if not answer.closes:
        return
    yield chunk({}, EARLY_STOPS.get(answer.ending, "tool_calls" if answer.calls else "stop"))
    if answer.reports_usage and body.get("stream_options", {}).get("include_usage"):
        counts = {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.output,
            "total_tokens": usage.prompt + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
        }
        yield event(head | {"choices": [], "usage": counts})
    yield "data: [DONE]\n\n"


def _deltas(answer: Completion, *, signed: bool) -> Iterator[dict]:
    yield {"role": "assistant", "content": ""}
    detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    for piece in pieces(answer.reasoning):
        yield (
            {"reasoning": piece, "reasoning_details": [detail | {"text": piece}]}
            if signed
            else {"reasoning_content": piece}
        )
    if signed and answer.reasoning:
        yield {"reasoning_details": [detail | {"signature": seal(answer.reasoning)}]}
    for piece in pieces(answer.text):
        yield {"content": piece}
    for piece in pieces(answer.refusal):
        yield {"refusal": piece}
    for place, call in enumerate(answer.calls):
        index = 0 if answer.one_index else place
        function = {"name": call.name, "arguments": ""}
        yield {"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]}
        for piece in pieces(call.arguments):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
