"""What the three protocols' streams share."""

import base64
import json

from tests.support.model.answers import Refusal
from tests.support.model.request import Violation


def event(data: dict) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def pieces(text: str) -> list[str]:
    """Text arrives in several deltas, so that a client has to join them."""
    middle = len(text) // 2
    return [piece for piece in (text[:middle], text[middle:]) if piece]


def seal(reasoning: str) -> str:
    """Stands for both a signature and encryption."""
    return base64.b64encode(reasoning.encode(errors="replace")).decode()


def unseal(sealed: str) -> str:
    try:
        return base64.b64decode(sealed, validate=True).decode()
    except ValueError:
        raise Violation("The signature of the reasoning could not be verified.") from None


def openai_error(refusal: Refusal) -> dict:
    usual = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
    code = refusal.code or usual.get(refusal.status)
    if code in ("insufficient_quota", "exceed_context_size_error"):
        kind = code
    else:
        kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    return {"error": {"message": refusal.message, "type": kind, "param": None, "code": code}}
