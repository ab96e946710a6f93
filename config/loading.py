"""Settings in layers: the packaged defaults, then the user's file, then the project's."""

import json
import os
import time
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from a2d2.config.files import blaming, project_file, read_if_present, read_optional, read_text, write_text
from a2d2.config.home import Home
from a2d2.config.projects import is_home, local_settings_file, project_folder
from a2d2.config.settings import USER_ONLY, Settings
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import Repository
from a2d2.domain.text.yaml_io import Invalid, Key, fill, parse_yaml

SAVE_SECONDS = 5
DEFAULTS_FILE = Path(__file__).with_name("defaults.yaml")
STARTER_FILE = Path(__file__).with_name("project.yaml")
"""What `a2d2 init` begins a project's settings with."""
LIMIT_BYTES = 256 * 1024

Layer = dict[str, Any]


def load_settings(home: Home, project: Path | None = None) -> Settings:
    """Loads the settings from the files. `project` is the project folder, which holds `.a2d2/`."""
    return _combine(home, _read(home, project))


def settings_from(home: Home, text: str) -> Settings:
    """The settings as they would be if the user's file held this text."""
    return _combine(home, {home.settings_file: text})


def current_settings(home: Home, project: Path | None) -> tuple[Settings, str | None]:
    """Returns the current settings; or after a broken edit, the last good ones and the error."""
    copy = _last_good_file(home, project)
    last_good = read_if_present(copy, limit_bytes=16 * LIMIT_BYTES)
    try:
        texts = _read(home, project)
        settings = _combine(home, texts)
    except Problem as problem:
        if last_good is None:
            raise
        return _combine(home, dict(zip(_candidates(home, project), json.loads(last_good), strict=False))), str(problem)
    # The texts are kept, not the result, so that the copy still works over a later version's defaults.
    being_saved = any(_just_written(path) for path, text in texts.items() if not text)  # editors empty a file first
    if (good := json.dumps(list(texts.values()))) != last_good and not being_saved:
        with suppress(Problem, OSError):  # a full disk must not stop `status` from saying so
            home.create()
            write_text(copy, good)
    return settings, None


def settings_of(home: Home, repository: Repository) -> Settings:
    """A repository's settings, or after a broken edit its last good ones."""
    return current_settings(home, project_folder(home, repository))[0]


def settings_files(home: Home, project: Path | None) -> list[Path]:
    """The settings files in use besides the packaged defaults, lowest priority first."""
    return [path for path in _candidates(home, project) if path.exists()]


def _candidates(home: Home, project: Path | None) -> list[Path]:
    if project is None or is_home(home, project):
        return [home.settings_file]
    files = [home.settings_file, project / ".a2d2" / "config.yaml"]
    return [*files, local_settings_file(project)] if project.is_relative_to(home.projects) else files


def _read(home: Home, project: Path | None) -> dict[Path, str]:
    if project is not None:
        project_file(project, "config.yaml")
    return {path: read_optional(path, LIMIT_BYTES) for path in _candidates(home, project)}


def _just_written(path: Path) -> bool:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime < SAVE_SECONDS
    return False


def _last_good_file(home: Home, project: Path | None) -> Path:
    name = "" if project is None else str(project.resolve()).removeprefix(str(home.path))
    return home.path / "last-good-settings" / f"{sha256(os.fsencode(name)).hexdigest()[:16]}.json"


def _combine(home: Home, texts: dict[Path, str]) -> Settings:
    return _combine_once(home, tuple(texts.items()))


@lru_cache(maxsize=64)  # every activity asks, and the files seldom change
def _combine_once(home: Home, texts: tuple[tuple[Path, str], ...]) -> Settings:
    layers = {path: _parse(home, path, text) for path, text in texts}
    merged = _defaults()
    for layer in layers.values():
        if layer.get("model"):
            merged = merged | {"roles": {}}
        if layer.get("stages"):
            merged = merged | {"stage_roles": {}}
        merged = _merge(_without_replaced_agents(merged, layer), layer)
    try:
        return fill(Settings, merged)
    except Invalid as fault:
        raise Problem(f"{_file_that_sets(layers, fault.key)}: {fault}") from fault


def _parse(home: Home, path: Path, text: str) -> Layer:
    with blaming(path):
        layer = parse_yaml(text)
        for key in USER_ONLY:
            if key in layer and path != home.settings_file:
                raise Invalid(f"is not for a repository to choose. Move it to {home.settings_file}.", (key,))
    return layer


@cache
def _defaults() -> Layer:
    defaults = parse_yaml(read_text(DEFAULTS_FILE))
    for stage in defaults["stages"]:
        stage["instruction"] = read_text(DEFAULTS_FILE.with_name("stages") / f"{stage['name']}.md").strip()
    return defaults


def _without_replaced_agents(earlier: Layer, later: Layer) -> Layer:
    """A provider with an `api` of its own takes nothing from the packaged agent of its name, such as `gemini`."""
    providers = later.get("providers")
    if not isinstance(providers, dict):
        return earlier
    whole = {name for name, provider in providers.items() if isinstance(provider, dict) and "api" in provider}
    kept = {name: it for name, it in earlier["providers"].items() if not (name in whole and it["api"] == "acp")}
    return earlier | {"providers": kept}


def _merge(earlier: Any, later: Any) -> Any:
    if later is None and isinstance(earlier, dict | list):
        return earlier  # a section whose lines are all commented out
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merge(earlier.get(key), value) for key, value in later.items()}
    return later


def _file_that_sets(layers: dict[Path, Layer], key: Key) -> Path:
    """The file to name in an error about the key: the last of those that hold most of the key's path."""
    return max(reversed(layers), key=lambda path: _depth_held(layers[path], key))


def _depth_held(data: Any, key: Key) -> int:
    """Counts how many parts of the key's path this layer holds."""
    if key and isinstance(data, dict) and key[0] in data:
        return 1 + _depth_held(data[key[0]], key[1:])
    return 0
