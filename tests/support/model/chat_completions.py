"""OpenAI's Chat Completions, with reasoning in the field that DeepSeek and llama.cpp use."""

from collections.abc import Iterator

from tests.support.model.answers import Completion, Refusal
from tests.support.model.request import Call, Message, Usage, Violation, text_of
from tests.support.model.wire import event, openai_error, pieces

API = "openai"
PATH = "/v1/chat/completions"
error = openai_error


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
        reasoning = each.get("reasoning_content") or each.get("reasoning") or ""
        messages.append(Message(each["role"], text, calls, each.get("tool_call_id"), reasoning))
    return "\n".join(system), [tool["function"]["name"] for tool in body.get("tools", ())], messages


def overflow(size: int, window: int) -> Refusal:
    message = f"This model's maximum context length is {window} tokens. Your messages resulted in {size} tokens."
    return Refusal(400, message, "context_length_exceeded")


def stream(body: dict, answer: Completion, usage: Usage, number: int) -> Iterator[str]:
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}

    def chunk(delta: dict, finish_reason: str | None = None) -> str:
        return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    yield from map(chunk, _deltas(answer))
    if answer.ending == "error":
        yield event(error(Refusal(503, "The server is overloaded.", "server_is_overloaded")))
    if answer.ending not in ("whole", "truncated"):
        return
    yield chunk({}, "length" if answer.ending == "truncated" else "tool_calls" if answer.calls else "stop")
    if answer.reports_usage and body.get("stream_options", {}).get("include_usage"):
        counts = {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.output,
            "total_tokens": usage.prompt + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
        }
        yield event(head | {"choices": [], "usage": counts})
    yield "data: [DONE]\n\n"


def _deltas(answer: Completion) -> Iterator[dict]:
    yield {"role": "assistant", "content": ""}
    for piece in pieces(answer.reasoning):
        yield {"reasoning_content": piece}
    for piece in pieces(answer.text):
        yield {"content": piece}
    for index, call in enumerate(answer.calls):
        function = {"name": call.name, "arguments": ""}
        yield {"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]}
        for piece in pieces(call.arguments):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
