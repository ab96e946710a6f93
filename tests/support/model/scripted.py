"""One scripted model: its script, its prompt cache, and the record of what it was sent."""

import json
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from types import ModuleType

from tests.support.model import images, rules
from tests.support.model.answers import Answer, Completion, Refusal, Script
from tests.support.model.request import Message, Request, Usage, Violation, tokens

_numbers = count(1)


@dataclass
class Stream:
    events: Iterator[str]
    dropped: bool
    keep_alives: Iterator[str]


@dataclass(eq=False)
class ScriptedModel:
    name: str
    script: Script
    window: int
    key: str | None
    """If set, any other key gets 401."""
    keep: bool
    """If false, `requests` holds only the latest."""
    requests: list[Request] = field(default_factory=list, repr=False)
    request_times: list[float] = field(default_factory=list, repr=False)
    """When each request came, kept or not."""
    usages: list[Usage] = field(default_factory=list, repr=False)
    violations: list[str] = field(default_factory=list)
    """Why each 400 that the script did not ask for was given."""
    keep_alives: int = 0
    """How many it has sent."""
    as_ollama: bool = False
    """It drops the oldest messages of a prompt that is too long, with no error, and /api/ps lists it once loaded."""
    loaded: bool = False
    _cached_prefixes: set[int] = field(default_factory=set, repr=False)
    _reasonings: set[str] = field(default_factory=set, repr=False)
    _reasoning_of_call: dict[tuple[str, str], str] = field(default_factory=dict, repr=False)

    def serve(self, protocol: ModuleType, body: dict, raw: bytes, headers: dict, now: float) -> Stream | Refusal:
        request = Request(protocol.API, "", [], [], raw, headers, now)
        try:
            try:
                request.system, request.tools, request.messages = protocol.read(body)
            finally:
                self._record(request)
            return self._answer(protocol, body, request)
        except Violation as violation:
            return self._violated(Refusal(400, str(violation)))
        except Exception as error:
            self.violations.append(traceback.format_exc())
            return Refusal(400, f"The scripted model failed: {error!r}")

    def _record(self, request: Request) -> None:
        self.request_times.append(request.received_at)
        if self.keep:
            self.requests.append(request)
        else:
            self.requests[:] = [request]

    def _violated(self, refusal: Refusal) -> Refusal:
        self.violations.append(refusal.message)
        return refusal

    def _answer(self, protocol: ModuleType, body: dict, request: Request) -> Stream | Refusal:
        offered = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key is not None and offered != self.key:
            return Refusal(401, f"Incorrect API key provided: {offered}.")
        if not body.get("stream"):
            raise Violation("This server only streams.")
        rules.check(request.messages)
        images.check(request)
        self._check_reasoning(request)
        prefixes = list(_prefixes(request, body))
        self.loaded = True
        while self.as_ollama and prefixes[-1][1] > self.window and len(request.messages) > 1:
            self.violations.append(f"The start of the prompt was cut: {request.messages.pop(0).content[:80]}")
            prefixes = list(_prefixes(request, body))
        if not self.as_ollama and (size := prefixes[-1][1]) > self.window:
            return self._violated(protocol.overflow(size, self.window))
        answer: Answer = self.script(request)
        if isinstance(answer, Refusal):
            return answer
        number = next(_numbers)
        answer = self._issue(answer, request.api, number)
        self.usages.append(usage := self._count(request, prefixes, answer))
        keep_alives = self._keep_alive(protocol) if answer.ending == "stalled" else iter(())
        return Stream(protocol.stream(body, answer, usage, number), answer.ending == "dropped", keep_alives)

    def _keep_alive(self, protocol: ModuleType) -> Iterator[str]:
        while True:
            yield protocol.KEEP_ALIVE
            self.keep_alives += 1
            time.sleep(0.05)

    def _check_reasoning(self, request: Request) -> None:
        for message in request.messages:
            if message.reasoning and message.reasoning not in self._reasonings:
                raise Violation("Reasoning was modified, or is another model's.")
            for call in message.calls:
                if self._reasoning_of_call.get((request.api, call.id), message.reasoning) != message.reasoning:
                    raise Violation(f"The reasoning that led to {call.id} must be passed back.")

    def _issue(self, answer: Completion, api: str, number: int) -> Completion:
        calls = tuple(
            replace(call, id=f"call_{number}x{index}") if call.id is None else call
            for index, call in enumerate(answer.calls)
        )
        if answer.reasoning:
            self._reasonings.add(answer.reasoning)
            self._reasoning_of_call.update({(api, call.id): answer.reasoning for call in calls})
        return replace(answer, calls=calls)

    def _count(self, request: Request, prefixes: list[tuple[int, int]], answer: Completion) -> Usage:
        prompt = prefixes[-1][1] if answer.input_tokens is None else answer.input_tokens
        calls = "".join(call.name + call.arguments for call in answer.calls)
        output = tokens(answer.reasoning + answer.text + answer.refusal + calls)
        # OpenAI caches unasked and for free. Anthropic caches only when asked, and bills the writing.
        bills_writes = request.api == "anthropic"
        if bills_writes and b'"cache_control"' not in request.raw:
            return Usage(prompt, 0, 0, output)
        cached = min(prompt, max((size for key, size in prefixes if key in self._cached_prefixes), default=0))
        self._cached_prefixes.update(key for key, _ in prefixes)
        return Usage(prompt, cached, prompt - cached if bills_writes else 0, output)


def _prefixes(request: Request, body: dict) -> Iterator[tuple[int, int]]:
    """A fingerprint of the prompt, and its size in tokens, up to the end of each message."""
    opening = Message("system", json.dumps(body.get("tools", "")) + request.system)
    key = size = 0
    for message in (opening, *request.messages):
        key, size = hash((key, message)), size + tokens(message.content)
        size += sum(width * height // 750 for (width, height), _ in message.images)
        yield key, size
