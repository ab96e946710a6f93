"""YAML as people write it: parsed within limits, checked against a model, and its faults put in plain words."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from a2d2.domain.errors import Problem

MAX_DEPTH = 20
MAX_VALUES = 20_000
MAX_CHARACTERS = 2_000_000

Key = tuple[str | int, ...]
Form = TypeVar("Form", bound=BaseModel)

_TIMESTAMP = "tag:yaml.org,2002:timestamp"
_HINTS = {
    "\t": "Indent with spaces, not tabs",
    "\xa0": "Retype the no-break spaces in or before it, which come with text copied from a web page",
    "```": "Remove the ``` lines",
}
_KINDS = {
    "tuple_type": "should be a list",
    "dict_type": "should be a mapping of keys to values",
    "model_type": "should be a mapping of keys to values",
    "string_type": "should be text (put it in quotes)",
    "string_too_short": "should not be empty",
    "int_type": "should be a whole number",
    "int_parsing": "should be a whole number in plain digits",
    "too_short": "should not be empty",
}


class Invalid(Problem):
    """A fault in a document's content. The caller that knows the file's name puts it before the message."""

    def __init__(self, fault: str, key: Key = ()) -> None:
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")
        super().__init__(f"`{dotted}` {fault}" if key else fault)
        self.key = key


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # YAML libraries let the last of two equal keys win, which silently drops what a person wrote.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise Invalid(f"line {key.start_mark.line + 1}: `{key.value}` is given twice. Keep one.")
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_whole_number(self, node: yaml.ScalarNode) -> int | str:
        # Python refuses to print an enormous number, even in a message. So it stays text.
        digits = self.construct_scalar(node)
        return digits if len(digits) > 40 else self.construct_yaml_int(node)


# A date stays text, for the model to judge: a branch may be called 2026-01-01.
_Loader.add_constructor(_TIMESTAMP, lambda loader, node: node.value)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole_number)


class Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # a list is indented under its key, as people write it

    def represent_moment(self, moment: datetime) -> yaml.ScalarNode:
        return self.represent_scalar(_TIMESTAMP, moment.isoformat(timespec="milliseconds").replace("+00:00", "Z"))

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only double quotes keep every kind of line break, and the value on one line.
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


Dumper.add_representer(datetime, Dumper.represent_moment)
Dumper.add_representer(str, Dumper.represent_text)


def parse_yaml(text: str) -> dict[str, Any]:
    """The mapping that the text holds; an empty one if it holds only comments."""
    try:
        _check_size(text)
        data = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        nearby = "".join(text.split("\n")[max(line - 2, 0) : line])  # a fault often shows only on the next line
        hint = next((hint for sign, hint in _HINTS.items() if sign in nearby), "Correct it")
        raise Invalid(f"line {line} is not valid YAML: {error.problem}. {hint}.") from error
    except (yaml.YAMLError, ValueError, LookupError) as error:  # the last two come from values such as `!!int x`
        raise Invalid(f"it is not valid YAML: {str(error).splitlines()[0]}. Correct it.") from error
    if data is not None and not isinstance(data, dict):
        raise Invalid("it should be a mapping: lines of the form `key: value`.")
    return data or {}


def render_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=2**31)


@dataclass
class _Size:
    values: int = 1
    characters: int = 0
    depth: int = 0

    def take_in(self, part: "_Size") -> None:
        self.values += part.values
        self.characters += part.characters
        self.depth = max(self.depth, part.depth + 1)


def _check_size(text: str) -> None:
    """Measures the text as if every alias were written out, before anything is built."""
    anchored: dict[str | None, _Size] = {}
    open_collections: list[tuple[str | None, _Size]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            anchored[event.anchor] = _Size(values=MAX_VALUES)  # an alias inside its own anchor has no end
            open_collections.append((event.anchor, _Size()))
            _check_limits(_Size(depth=len(open_collections)))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, size = open_collections.pop()
            anchored[anchor] = size
        elif isinstance(event, yaml.ScalarEvent):
            size = anchored[event.anchor] = _Size(characters=len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            size = anchored.get(event.anchor, _Size())
        else:
            continue
        if open_collections:
            _, parent = open_collections[-1]
            parent.take_in(size)
            _check_limits(parent)


def _check_limits(size: _Size) -> None:
    if size.depth > MAX_DEPTH:
        raise Invalid(f"it is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    for count, limit, unit in (size.values, MAX_VALUES, "values"), (size.characters, MAX_CHARACTERS, "characters"):
        if count > limit:
            raise Invalid(f"it holds more than {limit:,} {unit}, counting what aliases repeat. Shorten it.")


def fill(form: type[Form], data: dict[str, Any]) -> Form:
    """Validates the data as that model, or raises `Invalid` for the most useful of its faults."""
    try:
        return form.model_validate(data, by_name=False, by_alias=True, extra="forbid")
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is what to report.
        raise _explain(form, min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")) from error


def suggest(word: str, valid: list[str]) -> str:
    """A sentence with the nearest of the valid words, or else all of them."""
    if nearest := get_close_matches(word.lower(), valid, n=1):
        return f"Did you mean `{nearest[0]}`?"
    return f"Use one of: {', '.join(valid)}."


def _explain(form: type[BaseModel], fault: ErrorDetails) -> Invalid:
    key, kind = fault["loc"], fault["type"]
    if kind in ("extra_forbidden", "invalid_key"):
        return Invalid(f"is not a known key. {_suggest_key(form, key)}", key)
    if kind == "missing":
        return Invalid("is missing. Add it.", key)
    if key[-1:] == ("[key]",):
        valid = re.findall(r"'(.*?)'", fault["msg"])
        advice = suggest(str(key[-2]), valid) if valid else "Put it in quotes."
        return Invalid(f"is not a known key. {advice}", key[:-1])
    rule = _KINDS.get(kind) or fault["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
    given = fault["input"]
    if given is None and kind == "string_type":
        return Invalid("should not be empty.", key)
    if given == "" or isinstance(given, dict | list):
        return Invalid(f"{rule}.", key)
    return Invalid(f"{rule}, but is {'empty' if given is None else repr(given)[:80]}.", key)


def _suggest_key(form: type[BaseModel], key: Key) -> str:
    word = str(key[-1])
    shape: Any = form
    for part in key[:-1]:
        if get_origin(shape) in (dict, tuple):
            shape = get_args(shape)[get_origin(shape) is dict]
        else:
            shape = _fields(shape)[str(part)]
    siblings = list(_fields(shape))
    if word not in siblings and (home := next(_sections_with(word, form), None)):
        return f"Did you mean `{home}`?"
    return suggest(word, siblings)


def _sections_with(word: str, form: type[BaseModel]) -> Iterator[str]:
    """Yields the sections that have this key, to say where a wrongly indented key belongs."""
    for name, shape in _fields(form).items():
        if name == word:
            yield name
        elif word in _fields(shape):
            yield f"{name}.{word}"


def _fields(shape: Any) -> dict[str, Any]:
    """The keys of a model, or of an optional one, with their types."""
    for option in (shape,) if get_origin(shape) in (dict, tuple) else (shape, *get_args(shape)):
        if get_origin(option) is None and isinstance(option, type) and issubclass(option, BaseModel):
            return {field.alias or name: field.annotation for name, field in option.model_fields.items()}
    return {}
