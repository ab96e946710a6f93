"""The demo's stand-in for a model. It keeps no state, so a request that is sent again gets the same answer."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from a2d2.config.files import read_text
from a2d2.domain.text.yaml_io import parse_yaml
from a2d2.domain.value import Value


class Message(Value):
    role: str
    content: str | None = None


class Line(Value):
    say: str
    tool: str | None = None
    arguments: dict[str, Any] = {}


class Scene(Value):
    cues: tuple[str, ...]
    lines: tuple[Line, ...]


class Script(Value):
    handoff: Line
    scenes: tuple[Scene, ...]


def next_line(history: Sequence[Message]) -> Line:
    told = [message.content or "" for message in history if message.role == "user"]
    if told[-1].startswith("Write the handoff"):
        return _script().handoff
    rows = [row for text in told for row in text.splitlines()]
    cued = [scene for scene in _script().scenes if all(any(row.startswith(cue) for row in rows) for cue in scene.cues)]
    lines = cued[-1].lines
    return lines[min(sum(message.role == "assistant" for message in history), len(lines) - 1)]


@cache
def _script() -> Script:
    return Script.model_validate(parse_yaml(read_text(Path(__file__).with_name("script.yaml"))))
