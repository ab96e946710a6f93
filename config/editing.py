"""Changes the text of a settings file, and leaves its comments and the rest as they are."""

from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from a2d2.config.files import write_text, writing
from a2d2.config.settings import Candidate
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.errors import Problem
from a2d2.domain.text.yaml_editing import Namer, with_value, without_value
from a2d2.domain.text.yaml_io import Invalid, parse_yaml


def with_roles(text: str, stage_roles: Mapping[str, str], candidates: Mapping[str, Sequence[Candidate]]) -> str:
    for stage, role in stage_roles.items():
        text = _with_setting(text, "stage_roles", stage, role)
    for role, listed in candidates.items():
        written = [each.model_dump() if each.reasoning_effort else each.route for each in listed]
        text = _with_setting(text, "roles", role, written, _route)
    return text


def with_recipe(text: str, recipe: Recipe) -> str:
    for key, value in reversed(recipe.as_settings().items()):
        text = _with_setting(text, "workspace", key, value)
    return text


def with_token_target(text: str, tokens: int | None) -> str:
    if tokens:
        return _with_setting(text, "runtime", "rotate_tokens", tokens)
    with suppress(Invalid):
        if _setting(edited := without_value(text, "runtime", "rotate_tokens"), "runtime", "rotate_tokens") is None:
            return edited
    raise Problem("`runtime.rotate_tokens` cannot be removed as the settings file has it. Edit the file by hand.")


def rewrite(file: Path, text: str) -> None:
    """Writes a settings file with the line endings and the byte-order mark that its editor gave it."""
    with writing(file):
        earlier = file.read_bytes() if file.exists() else b""
    mark = "\ufeff" if earlier.startswith(BOM_UTF8) else ""
    write_text(file, mark + (text.replace("\n", "\r\n") if b"\r\n" in earlier else text))


def _with_setting(text: str, section: str, key: str, value: object, name: Namer = str) -> str:
    # The result is read back, since YAML has forms that no local edit suits, such as an anchor on a removed item.
    with suppress(Invalid):
        if _setting(text, section, key) == value:
            return text
        if _setting(edited := with_value(text, (section, key), value, name), section, key) == value:
            return edited
    raise Problem(f"`{section}.{key}` cannot be rewritten as the settings file has it. Edit the file by hand.")


def _setting(text: str, section: str, key: str) -> object:
    entries = parse_yaml(text).get(section)
    return entries.get(key) if isinstance(entries, dict) else None


def _route(candidate: object) -> object:
    return candidate.get("route") if isinstance(candidate, dict) else candidate
