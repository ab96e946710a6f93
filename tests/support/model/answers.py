"""What a script can answer, in no protocol's terms."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from tests.support.model.request import Request


@dataclass(frozen=True)
class WrittenCall:
    name: str
    arguments: str
    id: str | None = None
    """None leaves it to the server."""


@dataclass(frozen=True)
class Completion:
    text: str = ""
    calls: tuple[WrittenCall, ...] = ()
    reasoning: str = ""
    input_tokens: int | None = None
    """Reported in place of the prompt's real size."""
    reports_usage: bool = True
    ending: Literal["whole", "truncated", "filtered", "declined", "cut off", "dropped", "error", "stalled"] = "whole"
    refusal: str = ""
    """Why it is declined."""
    one_index: bool = False
    """On Chat Completions, every call has index 0."""

    @property
    def closes(self) -> bool:
        """Whether its stream gets the closing events."""
        return self.ending in ("whole", "truncated", "filtered", "declined")


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str
    code: str | None = None
    headers: tuple[tuple[str, str], ...] = ()


Answer = Completion | Refusal
Script = Callable[[Request], Answer]


def say(text: str) -> Completion:
    return Completion(text)


def call(name: str, /, **arguments) -> Completion:
    return raw_call(name, json.dumps(arguments, ensure_ascii=False))


def raw_call(name: str, arguments: str, *, id: str | None = None) -> Completion:
    """A call as a careless model writes it: the arguments need not be JSON, nor the ID unique."""
    return Completion(calls=(WrittenCall(name, arguments, id),))


def reply(text: str, *calls: Completion, reasoning="", input_tokens=None, reports_usage=True) -> Completion:
    written = tuple(each for answer in calls for each in answer.calls)
    return Completion(text, written, reasoning, input_tokens, reports_usage)


def empty() -> Completion:
    return Completion()


def truncated(answer: Completion) -> Completion:
    """The output limit is reached, halfway through the last call if there is one."""
    halves = tuple(replace(last, arguments=last.arguments[: len(last.arguments) // 2]) for last in answer.calls[-1:])
    return replace(answer, calls=answer.calls[:-1] + halves, ending="truncated")


def filtered(answer: Completion) -> Completion:
    """The provider's content filter stops the reply halfway."""
    return replace(truncated(answer), ending="filtered")


def declined(reason: str) -> Completion:
    """The model itself refuses, with status 200."""
    return Completion(ending="declined", refusal=reason)


def stalled(text="", *, reasoning="") -> Completion:
    """After these, only keep-alives come, until the client hangs up. Reasoning is hidden and never ends."""
    return Completion(text, reasoning=reasoning, ending="stalled")


def cut_off(answer: Completion, *, dropped=False) -> Completion:
    """The stream stops before its closing events. HTTP ends cleanly, unless the connection is `dropped`."""
    return replace(truncated(answer), ending="dropped" if dropped else "cut off")


def error_in_stream() -> Completion:
    """Status 200 and a few words, then an overload error."""
    return Completion("Let me", ending="error")


def refuse(status: int, message="The request was refused.", *, retry_after=None, code=None, headers=None) -> Refusal:
    wait = {} if retry_after is None else {"retry-after": str(retry_after)}
    return Refusal(status, message, code, tuple((wait | (headers or {})).items()))


def in_order(*answers: Answer) -> Script:
    remaining = iter(answers)

    def script(request: Request) -> Answer:
        answer = next(remaining, None)
        assert answer is not None, f"The script has no answer left for: {request.last[:200]}"
        return answer

    return script
