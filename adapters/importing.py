"""Imports a project's `.dsh/` into its `.a2d2/`. It writes nothing in the first, and replaces nothing in the second."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from a2d2.config import prompts
from a2d2.config.files import locked, project_file, read_if_present, read_text, write_text
from a2d2.domain.documents.handoff_file import parse_handoff, render_handoff
from a2d2.domain.documents.task_document import parse_task
from a2d2.domain.errors import Problem
from a2d2.domain.task.stages import Role
from a2d2.domain.text.redaction import redact
from a2d2.domain.text.yaml_io import Invalid
from a2d2.domain.value import Value

SOURCE_NAME = ".dsh"
FOLDERS = ("a2d2", "a2d2/tasks", "a2d2/handoffs", "a2d2/agents", "task-stack")
PROMPTS = ("a2d2/SOUL.md", *(f"a2d2/agents/{role}.md" for role in get_args(Role)))


class SkippedFile(Value):
    path: str
    reason: str


class Imported(Value):
    """The result of an import. Paths are relative to the source."""

    source: Path
    target: Path
    copied: tuple[str, ...]
    present: tuple[str, ...]
    """The files that the target had already, with the same content."""
    left: tuple[SkippedFile, ...]


def find_source(path: Path) -> Path:
    """Finds the `.dsh/` folder, given the project's folder or `.dsh/` itself."""
    source = path.absolute() if path.absolute().name == SOURCE_NAME else path.resolve() / SOURCE_NAME
    if not source.is_dir():
        raise Problem(f"There is no folder {source}. Give the path of a project that has a {SOURCE_NAME} folder.")
    return source


def import_project(source: Path, project: Path) -> Imported:
    copied: list[str] = []
    present: list[str] = []
    left = []
    for relative in _entries(source, source):
        try:
            text = _checked_text(source, relative)
            is_new = _place(project_file(project, relative.removeprefix("a2d2/")), text)
        except Problem as problem:
            left.append(SkippedFile(path=relative, reason=str(problem)))
        else:
            (copied if is_new else present).append(relative)
    return Imported(
        source=source, target=project / ".a2d2", copied=tuple(copied), present=tuple(present), left=tuple(left)
    )


def _entries(source: Path, folder: Path) -> Iterator[str]:
    """Lists the source's entries. A folder with nothing to import is one entry, however large it is."""
    for path in sorted(folder.iterdir()):
        relative = path.relative_to(source).as_posix()
        if relative in FOLDERS and path.is_dir() and not path.is_symlink():
            yield from _entries(source, path)
        else:
            yield relative


def _checked_text(source: Path, relative: str) -> str:
    path = source / relative
    if path.is_symlink():
        raise Problem("it is a link, which may lead anywhere. Put the real thing in its place.")
    if relative in PROMPTS:
        return read_text(path, prompts.LIMIT_BYTES)
    match relative.rpartition("/")[0], path.suffix:
        case "a2d2/tasks", ".yaml":
            parse_task(text := read_text(path), path.stem)
            return text
        case "a2d2/handoffs", ".md":
            return _handoff(read_text(path), path.stem)
        case "task-stack", ".json":
            _check_stack(text := read_text(path))
            return text
    raise Problem("it is not a task document, a handoff, a focus stack or a role's prompt.")


def _handoff(text: str, source: str) -> str:
    """Converts a handoff file, and redacts it, since it goes to a folder that people commit."""
    handoff = parse_handoff(text)
    handoff.check(source)
    texts: dict[str, Any] = {
        name: redact(value, []) for name in ("focus", "facts", "summary") if (value := getattr(handoff, name))
    }
    return render_handoff(handoff.but(**texts))


def _check_stack(text: str) -> None:
    try:
        stack = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not valid JSON: {error}. Correct it.") from None
    version = stack.get("version") if isinstance(stack, dict) else None
    if type(version) is not int or version != 1:
        raise Invalid("should be 1. Correct it, or upgrade a2d2.", ("version",))


def _place(target: Path, text: str) -> bool:
    """Writes an imported file. Returns False if it was there already."""
    with locked(target):
        earlier = read_if_present(target)
        if earlier is None:
            write_text(target, text)
        elif earlier != text:
            raise Problem(f"{target} exists and differs. To replace it, remove it and import again.")
    return earlier is None
