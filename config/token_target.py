"""Reading and changing one project's `runtime.rotate_tokens`, in the file that holds it on this machine."""

from pathlib import Path

from a2d2.config.editing import rewrite, with_token_target
from a2d2.config.files import blaming, locked, project_file, read_optional
from a2d2.config.home import Home
from a2d2.config.loading import LIMIT_BYTES, load_settings
from a2d2.config.projects import has_checkout, local_settings_file, project_folder
from a2d2.domain.forge.refs import Repository
from a2d2.domain.text.yaml_io import parse_yaml


def target_file(home: Home, repository: Repository) -> Path:
    folder = project_folder(home, repository)
    return project_file(folder, "config.yaml") if has_checkout(home, repository) else local_settings_file(folder)


def own_target(file: Path) -> int | None:
    """The number that the file itself gives."""
    with blaming(file):
        runtime = parse_yaml(read_optional(file, LIMIT_BYTES)).get("runtime")
    tokens = runtime.get("rotate_tokens") if isinstance(runtime, dict) else None
    return tokens if isinstance(tokens, int) else None


def save_target(home: Home, repository: Repository, tokens: int | None) -> None:
    """None takes the number out, so that the project follows the other settings again."""
    load_settings(home, project_folder(home, repository))  # a file with a mistake is left alone
    file = target_file(home, repository).resolve()
    if tokens == own_target(file):
        return
    with locked(file):
        rewrite(file, with_token_target(read_optional(file, LIMIT_BYTES), tokens))
