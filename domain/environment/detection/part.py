"""The share of a recipe that one project in a repository needs."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from a2d2.domain.environment.recipe import REPORTS_VARIABLE


@dataclass(frozen=True)
class Part:
    """Its commands start at the root of the clone."""

    packages: Sequence[str] = ()
    setup: Sequence[str] = ()
    check: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    path: Sequence[str] = ()
    """Folders to put on PATH."""


def setup_in(folder: str, *steps: str) -> list[str]:
    """Set-up steps that run in a folder, and leave the next step at the root."""
    return [f"({check_in(folder, *steps)})"] if folder and steps else list(steps)


def check_in(folder: str, *steps: str) -> str:
    target = f"./{folder}" if folder.startswith("-") else folder
    return " && ".join([f"cd {shlex.quote(target)}", *steps] if folder else steps)


def report_file(runner: str, folder: str) -> str:
    """A shell word for the JUnit file of one runner in one folder."""
    name = "".join(letter if letter.isalnum() else "-" for letter in f"{folder}/{runner}".lstrip("/"))
    return f'"${{{REPORTS_VARIABLE}:-/tmp}}/{name}.xml"'


def path_entry(folder: str, programs: str) -> list[str]:
    """The entry of PATH for a subfolder's programs. The root's are on PATH already."""
    return [f"$PWD/{folder}/{programs}"] if folder and not set(folder) & set('$:`"\\') else []
