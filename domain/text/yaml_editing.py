"""Sets one value in a YAML text by replacing only its characters, so every comment and all other lines stay."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from textwrap import indent
from typing import Any

import yaml
from yaml import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

from a2d2.domain.text.yaml_io import Dumper

Namer = Callable[[Any], object]

COMMENT = re.compile(r"#.*")
COMMA = re.compile(r"\s*, *")
BEFORE_VALUE = re.compile(r"\s*:(?:[ \t]+&\S+)?")
"""What stands between a key and its value, with the value's anchor if it has one."""


def with_value(text: str, path: Sequence[str], value: object, name: Namer = str) -> str:
    """Sets the value under a path of keys. In a list, a comment moves with the item that has the same `name`."""
    source = _Source(text if text.endswith("\n") or not text else f"{text}\n")
    mapping = yaml.compose(source.text, _Composer)
    if not (isinstance(mapping, MappingNode) and mapping.value):
        start, end = (_start(mapping), _end(mapping)) if mapping else (0, 0)
        return source.spliced(start, end, "") + _block(_nested(path, value))
    for depth, wanted in enumerate(path, 1):
        rest = _nested(path[depth:], value)
        key, node = next(((key, node) for key, node in mapping.value if key.value == wanted), (None, None))
        if key is None or node is None:
            return source.with_entry(mapping, {wanted: rest}, at_end=depth == 1)
        if isinstance(node, SequenceNode) and isinstance(rest, list) and source.has_item_lines(node):
            return source.relisted(key, node, rest, name)
        if depth == len(path) or not (isinstance(node, MappingNode) and node.value):
            return source.replaced(key, node, rest, in_flow=bool(mapping.flow_style))
        mapping = node
    raise ValueError("The path has no key.")


def without_value(text: str, section: str, key: str) -> str:
    """Removes a key with a plain value from a section. One that has a comment beside it is commented out."""
    source = _Source(text if text.endswith("\n") else f"{text}\n")
    for name, mapping in getattr(yaml.compose(source.text, _Composer), "value", ()):
        if name.value == section and isinstance(mapping, MappingNode):
            for found, node in mapping.value:
                if found.value == key:
                    return source.without(found, node, in_flow=bool(mapping.flow_style))
    return text


class _Source:
    """A text that ends with a line break, and where its comments are."""

    def __init__(self, text: str) -> None:
        self.text = text
        tokens = list(yaml.scan(text, yaml.CSafeLoader))
        self._dashes = [_start(token) for token in tokens if isinstance(token, yaml.BlockEntryToken)]
        gaps = [(before.end_mark.index, _start(after)) for before, after in pairwise(tokens)]
        scripts = [_start(token) for token in tokens if getattr(token, "style", None) in ("|", ">")]
        gaps += [(start, self._line_end(start)) for start in scripts]
        self._comments = {found.start(): found[0] for gap in sorted(gaps) for found in COMMENT.finditer(text, *gap)}

    def spliced(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]

    def with_entry(self, mapping: MappingNode, entry: dict[str, object], *, at_end: bool) -> str:
        """Adds a key. At the end of a section, it would come below the comment that heads the next one."""
        first = mapping.value[0][0]
        if mapping.flow_style:
            return self.spliced(_start(first), _start(first), f"{_flow(entry)[1:-1]}, ")
        opening = self.text[: _start(first)].rstrip()
        while (above := opening.rpartition("\n"))[2].lstrip().startswith("#"):  # those describe the first key
            opening = above[0].rstrip()
        at = mapping.end_mark.index if at_end else self._line_end(len(opening)) + 1
        return self.spliced(at, at, indent(_block(entry), _margin(first)))

    def replaced(self, key: Node, node: Node, value: object, *, in_flow: bool) -> str:
        """Replaces a key's value. The comments inside the old one move above the key."""
        before = BEFORE_VALUE.match(self.text, key.end_mark.index)
        start, end = before.end() if before else _start(node), self._last(node)
        if in_flow or (isinstance(node, CollectionNode) and node.flow_style and node.value):
            edited = self.spliced(start, end, f" {_flow(value)}")
        else:
            head, _, body = _block({"_": value}).removeprefix("_:").partition("\n")
            line_end = self._line_end(end)
            edited = self.spliced(start, line_end + 1, f"{head}{self.text[end:line_end]}\n{indent(body, _margin(key))}")
        line = _start(key) - len(_margin(key))
        above = "".join(f"{_margin(key)}{comment}\n" for comment in self._comments_in(start, end).values())
        return edited[:line] + above + edited[line:]

    def without(self, key: Node, node: Node, *, in_flow: bool) -> str:
        start, end = _start(key), _end(node)
        if in_flow:
            comma = COMMA.match(self.text, end)
            return self.spliced(start, comma.end() if comma else end, "")
        if self._comments_in(end, self._line_end(end)):
            return self.spliced(start, start, "# ")
        return self.spliced(start - len(_margin(key)), self._line_end(end) + 1, "")

    def has_item_lines(self, node: SequenceNode) -> bool:
        return bool(node.value and (not node.flow_style or self._comments_in(_start(node), _end(node))))

    def relisted(self, key: Node, node: SequenceNode, values: list[object], name: Namer) -> str:
        if node.flow_style:
            start, end, margin = self.text.index("[", _start(node)), _end(node), f"\n{_margin(key)}"
            lines = self._item_lines(node.value, start, end, values, name, "{},")
            return self.spliced(start, end, "[" + "".join(f"{margin}  {line}" for line in lines) + f"{margin}]")
        start, end = next(dash for dash in self._dashes if dash >= _start(node)), self._line_end(self._last(node))
        margin = self.text[self.text.rindex("\n", 0, start) : start]
        return self.spliced(start, end, margin.join(self._item_lines(node.value, start, end, values, name, "- {}")))

    def _item_lines(
        self, items: list[Node], start: int, end: int, values: list[object], name: Namer, form: str
    ) -> list[str]:
        """Writes a list, an item to a line. A removed item that has a comment is commented out."""
        beside, above = defaultdict[int, str](str), defaultdict[int, list[str]](list)
        for at, comment in self._comments_in(start, end).items():
            begun = sum(_start(item) < at for item in items)
            if begun and at < self._line_end(self._last(items[begun - 1])):
                beside[begun - 1] += self.text[len(self.text[:at].rstrip(" \t")) : at] + comment
            else:
                above[begun].append(comment)
        earlier = [yaml.constructor.SafeConstructor().construct_document(item) for item in items]
        origins = _origins(list(map(name, earlier)), list(map(name, values)))
        lines = []
        for index in range(max(len(items) + 1, len(values))):
            lines += above[index]
            if beside.get(index) and index not in origins:
                lines.append(f"# {form.format(_flow(earlier[index]))}{beside[index]}")
            if index < len(values):
                origin = origins[index]
                lines.append(form.format(_flow(values[index])) + ("" if origin is None else beside[origin]))
        return lines

    def _comments_in(self, start: int, end: int) -> dict[int, str]:
        return {at: comment for at, comment in self._comments.items() if start <= at < end}

    def _line_end(self, at: int) -> int:
        return self.text.index("\n", at)

    def _last(self, node: Node) -> int:
        """Where a value's own text ends. A block's end mark lies beyond the comments that follow it."""
        while isinstance(node, CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
        return len(self.text[: _end(node)].rstrip())


def _origins(earlier: list[object], names: list[object]) -> list[int | None]:
    """For each item, the earlier one that it is: the one of its name, or else a vanished one in its place."""
    left = dict(enumerate(earlier))
    origins: list[int | None] = []
    for name in names:
        origins.append(origin := next((index for index in left if left[index] == name), None))
        left = {index: other for index, other in left.items() if index != origin}
    return [index if origin is None and index in left else origin for index, origin in enumerate(origins)]


class _Composer(yaml.composer.Composer, yaml.CSafeLoader):
    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)

    def compose_node(self, parent: Node | None, index: Node | int | None) -> Node:
        """Leaves an alias as text. Its anchor's node would give the place of the anchor."""
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        alias: Any = self.get_event()
        return ScalarNode("tag:yaml.org,2002:str", alias.anchor, alias.start_mark, alias.end_mark)


class _ScriptDumper(Dumper):
    def represent_script(self, text: str) -> ScalarNode:
        is_script = "\n" in text and text.replace("\n", "").isprintable() and not text.endswith("\n\n")
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|") if is_script else self.represent_text(text)

    def represent_items(self, items: list[object]) -> SequenceNode:
        node = self.represent_list(items)
        for item in node.value:
            item.flow_style = True
        return node


_ScriptDumper.add_representer(str, _ScriptDumper.represent_script)
_ScriptDumper.add_representer(list, _ScriptDumper.represent_items)


def _block(value: object) -> str:
    return yaml.dump(value, Dumper=_ScriptDumper, sort_keys=False, allow_unicode=True, width=2**31)


def _flow(value: object) -> str:
    text = yaml.dump([value], Dumper=Dumper, sort_keys=False, allow_unicode=True, width=2**31, default_flow_style=True)
    return text.strip()[1:-1]


def _nested(path: Sequence[str], value: object) -> object:
    return reduce(lambda inner, key: {key: inner}, reversed(path), value)


def _start(marked: Any) -> int:
    return int(marked.start_mark.index)


def _end(node: Node) -> int:
    return int(node.end_mark.index)


def _margin(node: Node) -> str:
    return " " * int(node.start_mark.column)
