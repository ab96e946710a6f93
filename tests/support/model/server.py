"""A strict stand-in for model providers, on loopback. One server holds the models of many tests."""

import json
import secrets
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import ModuleType
from urllib.parse import urlsplit

from tests.support.model import anthropic_messages, chat_completions, gemini_content, responses
from tests.support.model.answers import Refusal, Script
from tests.support.model.scripted import ScriptedModel, Stream

PROTOCOLS = {protocol.PATH: protocol for protocol in (chat_completions, responses, anthropic_messages)}
PROVIDERS = {"chat": "openai", "responses": "openai-responses", "claude": "anthropic"}


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models: dict[str, ScriptedModel] = {}

    def __enter__(self) -> "ModelServer":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()

    def provider(self, api: str) -> dict:
        """An entry for the `providers` setting. It names no key variable."""
        return {"api": api, "base_url": f"{self.url}/v1"}

    @property
    def providers(self) -> dict[str, dict]:
        return {name: self.provider(api) for name, api in PROVIDERS.items()}

    def add(self, script: Script, window=200_000, key=None, *, keep=True, name=None, as_ollama=False) -> ScriptedModel:
        """Give a `name` only to be taken for a real model; it replaces an earlier model of that name."""
        model = ScriptedModel(
            name or f"scripted-{secrets.token_hex(4)}", script, window, key, keep, as_ollama=as_ollama
        )
        self.models[model.name] = model
        return model


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # tests kill clients in mid-request
            super().handle()

    def do_GET(self) -> None:
        if urlsplit(self.path).path == "/v1/models":
            served = [{"id": name, "object": "model"} for name in list(self.server.models)]
            self._send(200, "application/json", json.dumps({"object": "list", "data": served}).encode())
            return
        if self.path != "/api/ps":
            self._send(404, "text/plain", b"404 page not found")
            return
        loaded = [model for model in list(self.server.models.values()) if model.as_ollama and model.loaded]
        listed = [{"model": f"{model.name}:latest", "context_length": model.window} for model in loaded]
        self._send(200, "application/json", json.dumps({"models": listed}).encode())

    def _load(self, name: str) -> None:
        """Ollama's /api/generate, given no prompt."""
        if model := self.server.models.get(name):
            model.loaded = True
        answer = {"done": True, "done_reason": "load"} if model else {"error": f"model '{name}' not found"}
        self._send(200 if model else 404, "application/json", json.dumps(answer).encode())

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        raw, now = self.rfile.read(length), time.time()
        if len(raw) < length:
            raise ConnectionAbortedError
        if self.path == "/api/generate":
            self._load(json.loads(raw)["model"])
            return
        protocol, implied = PROTOCOLS.get(path := urlsplit(self.path).path), {}
        if found := gemini_content.PATH.fullmatch(path):
            protocol, implied = gemini_content, {"model": found[1], "stream": True}
        if protocol is None:
            self._send(404, "text/plain", b"404 page not found")
            return
        outcome = self._serve(protocol, json.loads(raw) | implied, raw, now)
        if isinstance(outcome, Refusal):
            self._send(
                outcome.status, "application/json", json.dumps(protocol.error(outcome)).encode(), outcome.headers
            )
        else:
            self._stream(outcome)

    def _serve(self, protocol: ModuleType, body: dict, raw: bytes, now: float) -> Stream | Refusal:
        if model := self.server.models.get(body["model"]):
            headers = {name.lower(): value for name, value in self.headers.items()}
            return model.serve(protocol, body, raw, headers, now)
        return Refusal(404, f"model: {body['model']} does not exist")

    def _send(self, status: int, content_type: str, content: bytes, headers=()) -> None:
        self._start(status, (("content-type", content_type), ("content-length", str(len(content))), *headers))
        self.wfile.write(content)

    def _stream(self, stream: Stream) -> None:
        self._start(200, (("content-type", "text/event-stream"), ("transfer-encoding", "chunked")))
        chunks = "".join(f"{len(event):x}\r\n{event}\r\n" for event in stream.events)
        self.wfile.write(chunks.encode("ascii"))
        for event in stream.keep_alives:
            self.wfile.write(f"{len(event):x}\r\n{event}\r\n".encode("ascii"))
        if not stream.dropped:
            self.wfile.write(b"0\r\n\r\n")
        self.close_connection |= stream.dropped

    def _start(self, status: int, headers) -> None:
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_) -> None:
        """Requests are recorded on their model instead."""
