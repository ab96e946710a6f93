"""Google's streamGenerateContent, which only Gemini CLI speaks to us. The model's name is in the path."""

import json
import re
from collections.abc import Iterator

from tests.support.model.answers import Completion, Refusal
from tests.support.model.request import Call, Message, Usage, text_of
from tests.support.model.wire import event, pieces

API = "gemini"
PATH = re.compile(r"/v1beta/models/([^/:]+):streamGenerateContent")
EARLY_STOPS = {"truncated": "MAX_TOKENS", "filtered": "SAFETY"}
KEEP_ALIVE = "\n"
STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


def read(body: dict) -> tuple[str, list[str], list[Message]]:
    messages = []
    for content in body["contents"]:
        messages += [_model(content["parts"])] if content["role"] == "model" else map(_user, content["parts"])
    tools = [each["name"] for tool in body.get("tools", ()) for each in tool.get("functionDeclarations", ())]
    return text_of(body.get("systemInstruction", {}).get("parts")), tools, messages


def _user(part: dict) -> Message:
    if result := part.get("functionResponse"):
        return Message("tool", "\n".join(map(str, result["response"].values())), call_id=result["id"])
    return Message("user", part["text"])


def _model(parts: list[dict]) -> Message:
    asked = [part["functionCall"] for part in parts if "functionCall" in part]
    calls = tuple(Call(call["id"], call["name"], json.dumps(call["args"], ensure_ascii=False)) for call in asked)
    return Message("assistant", "".join(part.get("text", "") for part in parts), calls)


def overflow(size: int, window: int) -> Refusal:
    return Refusal(400, f"The input token count ({size}) exceeds the maximum number of tokens allowed ({window}).")


def error(refusal: Refusal) -> dict:
    status = STATUSES.get(refusal.status, "INTERNAL")
    return {"error": {"code": refusal.status, "message": refusal.message, "status": status}}


def stream(body: dict, answer: Completion, usage: Usage, number: int) -> Iterator[str]:
    def chunk(parts: list[dict], **ending) -> dict:
        candidate = {"content": {"role": "model", "parts": parts}, **ending}
        return {"candidates": [candidate], "modelVersion": body["model"], "responseId": f"response{number}"}

    for piece in pieces(answer.text):
        yield event(chunk([{"text": piece}]))
    if not answer.closes:
        return
    calls = [{"functionCall": {"id": it.id, "name": it.name, "args": json.loads(it.arguments)}} for it in answer.calls]
    counts = {
        "promptTokenCount": usage.prompt,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output,
        "totalTokenCount": usage.prompt + usage.output,
    }
    last = chunk(calls or [{"text": ""}], finishReason=EARLY_STOPS.get(answer.ending, "STOP"))
    yield event(last | ({"usageMetadata": counts} if answer.reports_usage else {}))
