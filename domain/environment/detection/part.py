"""The share of a recipe that one project in a repository needs."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from a2d2.domain.environment.recipe import REPORTS_VARIABLE, Service


@dataclass(frozen=True)
class Part:
    """Its commands start at the root of the clone."""

    packages: Sequence[str] = ()
    setup: Sequence[str] = ()
    check: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    path: Sequence[str] = ()
    """Folders to put on PATH."""
    services: Mapping[str, Service] = field(default_factory=dict)
    essential: bool = False
    """Whether another part's set-up needs it, although it has no check of its own."""


def setup_in(folder: str, *steps: str) -> list[str]:
    """Set-up steps that run in a folder, and leave the next step at the root."""
    return [f"({check_in(folder, *steps)})"] if folder and steps else list(steps)


def check_in(folder: str, *steps: str) -> str:
    target = f"./{folder}" if folder.startswith("-") else folder
    return " && ".join([f"cd {shlex.quote(target)}", *steps] if folder else steps)


def report_file(runner: str, folder: str) -> str:
    """A shell word for the JUnit file of one runner in one folder."""
    return f'"${{{REPORTS_VARIABLE}:-/tmp}}/{slug(folder, runner)}.xml"'


def slug(folder: str, name: str) -> str:
    """A file name that differs from folder to folder and needs no quoting."""
    return "".join(letter if letter.isalnum() else "-" for letter in f"{folder}/{name}".lstrip("/"))


def path_entry(folder: str, programs: str) -> list[str]:
    """The entry of PATH for a subfolder's programs. The root's are on PATH already."""
    return [f"$PWD/{folder}/{programs}"] if folder and not set(folder) & set('$:`"\\') else []
