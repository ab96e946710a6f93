"""Serves the script on loopback as streamed Chat Completions, so that a2d2 reaches it as it does any provider."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from a2d2.domain.value import Value
from a2d2.interfaces.demo.script import Line, Message, next_line

ROUTE = "scripted/demo"
CHARACTERS_PER_TOKEN = 4

# Gives a person time to read along.
THINKING_SECONDS = 0.5


class Request(Value):
    model: str
    messages: tuple[Message, ...]


@contextmanager
def scripted_provider() -> Iterator[dict[str, Any]]:
    """Serves the script, and yields the settings that point to it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "providers": {"scripted": {"api": "openai", "base_url": f"http://127.0.0.1:{server.server_port}/v1"}},
                "models": {ROUTE: {"context_window": 200_000, "price": {"input": 3.0, "output": 15.0}}},
                "model": ROUTE,
            }
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def handle(self) -> None:
        with suppress(ConnectionError):  # the worker may be stopped in mid-request
            super().handle()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request.model_validate_json(body)
        time.sleep(THINKING_SECONDS)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for chunk in _chunks(request, next_line(request.messages), len(body) // CHARACTERS_PER_TOKEN):
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, to keep the demo's output clean."""


def _chunks(request: Request, line: Line, input_tokens: int) -> Iterator[dict[str, Any]]:
    number = len(request.messages)
    head = {"id": f"reply-{number}", "object": "chat.completion.chunk", "created": 1, "model": request.model}
    delta: dict[str, Any] = {"role": "assistant", "content": line.say}
    if line.tool:
        function = {"name": line.tool, "arguments": json.dumps(line.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": f"call-{number}", "type": "function", "function": function}]
    output_tokens = len(json.dumps(delta)) // CHARACTERS_PER_TOKEN
    usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
    yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if line.tool else "stop"}]}
    yield head | {"choices": [], "usage": usage | {"total_tokens": input_tokens + output_tokens}}
