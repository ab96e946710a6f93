"""Puts phrases into the words of wording.yaml."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from a2d2.config.files import read_text
from a2d2.config.home import Home
from a2d2.domain.forms import parse_yaml
from a2d2.domain.phrases import Filler, Phrase, Stored

WORDING_FILE = Path(__file__).with_name("wording.yaml")
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Wording:
    templates: Mapping[str, str]
    common: Mapping[str, Filler]
    """What any template may use, such as the task's `ref`."""
    read: Callable[[Stored], str]

    def __call__(self, key: str, /, **values: Filler) -> str:
        """One pass, so that braces in a value stay text."""
        known = {**self.common, **values}
        return PLACEHOLDER.sub(lambda place: self.fill(known[place[1]]), self.templates[key]).strip()

    def fill(self, value: Filler) -> str:
        match value:
            case Phrase():
                return self(value.key, **value.values)
            case Stored():
                return self.read(value)
            case tuple():
                return ", ".join(map(self.fill, value))
        return str(value)


def load_wording(home: Home, project: Path, language: str, *, ref: str, read: Callable[[Stored], str] = str) -> Wording:
    return Wording(packaged_templates(), {"ref": ref}, read)


@cache
def packaged_templates() -> dict[str, str]:
    return dict(_flatten(parse_yaml(read_text(WORDING_FILE))))


def _flatten(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
