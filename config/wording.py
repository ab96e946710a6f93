"""Renders a LazyText from wording.yaml, as overridden by the language's, the user's and the project's files."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from a2d2.config.files import blaming, project_file, read_optional, read_text
from a2d2.config.home import Home
from a2d2.config.projects import is_home
from a2d2.domain.errors import Problem
from a2d2.domain.text.disguises import without_maintainer_tags
from a2d2.domain.text.lazy_text import Filler, LazyText, Stored
from a2d2.domain.text.yaml_io import Invalid, parse_yaml, suggest

WORDING_FILE = Path(__file__).with_name("wording.yaml")
LOCAL = "local."
LIMIT_BYTES = 256 * 1024
PLACEHOLDER = re.compile(r"\{(\w+)\}")

# Stage instructions, skills and people's scripts recognize these messages by their first words.
OPENINGS = {
    "model.stage": "Current stage: {stage}",
    "model.switched": "Stage switched to {stage}",
    "model.handed_over": "Stage switched to {stage}",
    "model.write_handoff": "Write the handoff",
    "model.write_handoff_again": "Write the handoff",
}

FOR_THE_MODEL = ("model.", "agent.you_")
MAINTAINERS_WORDS = {
    *(("model.issue", "thread"), ("model.other_issue", "thread"), ("model.said.all", "messages")),
    ("model.adopted.opening", "thread"),
    *((f"model.{key}", "text") for key in ("comment", "comment_for_others", "message", "answer")),
}
"""The only places in a message that may hold `<maintainer>` tags. Elsewhere a model or a stranger wrote them."""


@dataclass(frozen=True)
class Wording:
    templates: Mapping[str, str]
    common: Mapping[str, Filler]
    """What any template may use, such as the task's `ref`."""
    read: Callable[[Stored], str]
    fault: str | None = None
    """What is wrong with a file that was left out."""

    def __call__(self, key: str, /, **values: Filler) -> str:
        """Renders the template of that key. It is filled in one pass, so that braces in a value stay text."""
        known = {**self.common, **values}
        return PLACEHOLDER.sub(lambda place: self._placed(key, place[1], known[place[1]]), self.templates[key]).strip()

    def _placed(self, key: str, name: str, value: Filler) -> str:
        is_data = key.startswith(FOR_THE_MODEL) and (key, name) not in MAINTAINERS_WORDS
        return without_maintainer_tags(self.fill(value)) if is_data else self.fill(value)

    def fill(self, value: Filler) -> str:
        match value:
            case LazyText():
                return self(value.key, **value.values)
            case Stored():
                return self.read(value)
            case tuple():
                return ", ".join(map(self.fill, value))
        return str(value)


def load_wording(
    home: Home,
    project: Path,
    language: str,
    *,
    ref: str,
    read: Callable[[Stored], str] = str,
    local: Mapping[str, str] | None = None,
) -> Wording:
    """Loads the wording. A broken file is skipped, not raised: a task needs wording even to report an error.

    `local` is for a task with no forge: its `branch` and `base`. Each file's section `local` then replaces its keys.
    """
    layer = _with_local if local else dict
    templates, fault = layer(packaged_templates()) | layer(translation(language)), None
    for folder in home.path, project:
        try:
            users = folder == home.path or is_home(home, folder)
            path = home.path / WORDING_FILE.name if users else project_file(folder, WORDING_FILE.name)
            with blaming(path):
                templates |= layer(_overrides(read_optional(path, LIMIT_BYTES)))
        except Problem as problem:
            fault = fault or str(problem)
    return Wording(templates, {"ref": ref, **(local or {})}, read, fault)


def _with_local(templates: Mapping[str, str]) -> dict[str, str]:
    return {**templates, **{key.removeprefix(LOCAL): text for key, text in templates.items() if key.startswith(LOCAL)}}


@cache
def packaged_templates() -> dict[str, str]:
    return dict(_flatten(parse_yaml(read_text(WORDING_FILE))))


@cache
def translation(language: str) -> dict[str, str]:
    """The language's templates, by key. Keys that it lacks stay in English."""
    if language == "en":
        return {}
    return dict(_flatten(parse_yaml(read_text(WORDING_FILE.with_name(f"wording.{language}.yaml")))))


@lru_cache(maxsize=64)
def _overrides(text: str) -> dict[str, str]:
    overrides = {}
    for key, template in _flatten(parse_yaml(text)):
        if template is None and _keys_under(key):
            continue  # a section whose lines are all commented out
        _check_key(key)
        _check_template(key, template)
        overrides[key] = template
    return overrides


def _check_key(key: str) -> None:
    known = packaged_templates()
    if key in known:
        return
    if (parent := key.rpartition(".")[0]) in known:  # to YAML, a bare {name} is a mapping
        raise Invalid("should be text (put it in quotes).", (parent,))
    if under := _keys_under(key):
        raise Invalid(f"is a section. Set a key in it, such as `{under[0]}`.", (key,))
    misplaced = [each for each in known if each.endswith(f".{key}")]
    nearest = misplaced or get_close_matches(key.lower(), known, n=1, cutoff=0)
    raise Invalid(f"is not a known key. Did you mean `{nearest[0]}`? All are in {WORDING_FILE}.", (key,))


def _check_template(key: str, template: object) -> None:
    if template is None or not str(template).strip():
        raise Invalid("should not be empty. Remove it to keep the packaged words.", (key,))
    if not isinstance(template, str):
        raise Invalid("should be text (put it in quotes).", (key,))
    allowed = sorted({"{ref}", *(place[0] for place in PLACEHOLDER.finditer(packaged_templates()[key]))})
    for place in PLACEHOLDER.finditer(template):
        if place[0] not in allowed:
            raise Invalid(f"has no placeholder `{place[0]}`. {suggest(place[0], allowed)}", (key,))
    if not template.lstrip().startswith(OPENINGS.get(key, "")):
        raise Invalid(f"must begin with `{OPENINGS[key]}`. Put your own words after that.", (key,))


def _keys_under(section: str) -> list[str]:
    return [key for key in packaged_templates() if key.startswith(f"{section}.")]


def _flatten(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
