"""Changes the text of a settings file, and leaves its comments and the rest as they are."""

from collections.abc import Callable, Mapping, Sequence
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark, YAMLError
from ruamel.yaml.scalarstring import walk_tree
from ruamel.yaml.tokens import CommentToken

from a2d2.config.settings import Candidate
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.errors import Problem


def with_roles(text: str, stage_roles: Mapping[str, str], candidates: Mapping[str, Sequence[Candidate]]) -> str:
    def edit(document: CommentedMap) -> None:
        for stage, role in stage_roles.items():
            _put(_section(document, "stage_roles"), stage, role)
        for role, listed in candidates.items():
            roles = _section(document, "roles")
            if not roles.get(role):
                _put(roles, role, CommentedSeq())
            _relist(roles[role], listed)

    return _edited(text, edit)


def with_recipe(text: str, recipe: Recipe) -> str:
    def edit(document: CommentedMap) -> None:
        workspace, settings = _section(document, "workspace"), recipe.as_settings()
        walk_tree(settings)  # so that a script is written as a block
        for key, value in reversed(settings.items()):
            if workspace.get(key) != value:
                _put(workspace, key, value)

    return _edited(text, edit)


def _edited(text: str, edit: Callable[[CommentedMap], None]) -> str:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 2**31
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document = yaml.load(text)
    except YAMLError as error:
        raise Problem(f"The settings file cannot be rewritten, so edit it by hand. {error}") from error
    output = StringIO()
    if document is None:  # nothing but comments, which a load drops
        document = CommentedMap()
        output.write(text.rstrip() + "\n" if text.strip() else "")
    edit(document)
    yaml.dump(document, output)
    return output.getvalue()


def _section(document: CommentedMap, key: str) -> Any:
    if document.get(key) is None:
        document[key] = CommentedMap()
    return document[key]


def _put(mapping: CommentedMap, key: str, value: object) -> None:
    if key in mapping:
        mapping[key] = value
    else:
        mapping.insert(0, key, value)  # at the end it would come below the comment that heads the next section


def _relist(items: CommentedSeq, listed: Sequence[Candidate]) -> None:
    """Replaces a list of candidates. An inline comment moves with its candidate; other comments stay in place."""
    beside, below = {}, [""] * len(listed)
    for index, item in enumerate(items):
        remark, _, lines = _comment_after(items, index).partition("\n")
        beside[Candidate.model_validate(item).route] = remark
        below[-1 if index == len(items) - 1 else min(index, len(listed) - 1)] += lines
    items.ca.items.clear()
    items.clear()
    for index, candidate in enumerate(listed):
        items.append(_written(candidate))
        if (remark := beside.get(candidate.route, "")) or below[index]:
            items.ca.items[index] = [CommentToken(f"{remark}\n{below[index]}", CommentMark(0)), None, None, None]


def _comment_after(items: CommentedSeq, index: int) -> str:
    tokens = items.ca.items.get(index, [])[:1]
    if isinstance(item := items[index], CommentedMap):
        tokens += [slots[2] for slots in item.ca.items.values()] + (item.ca.comment or [])[:1]
    return "".join(token.value for token in tokens if token)


def _written(candidate: Candidate) -> object:
    if not candidate.reasoning_effort:
        return candidate.route
    entry = CommentedMap(candidate.model_dump())
    entry.fa.set_flow_style()
    return entry
