"""The programs that the user's machine has. What it lacks comes from conda-forge."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

WANTED_PROGRAMS: Mapping[str, tuple[str, ...] | None] = {
    "python3": ("--version",),
    "node": ("--version",),
    "java": ("-version",),
    "go": ("version",),
    "cargo": ("--version",),
    "ruby": ("--version",),
    "cmake": ("--version",),
    **dict.fromkeys(("uv", "npm", "bun", "cc", "c++", "make", "meson", "ninja", "pkg-config")),
    **dict.fromkeys(("javac", "mvn", "gradle", "bundle", "php", "autoconf", "automake", "libtool")),
}
"""Each program to look for, with the arguments that print its version where that matters."""

_PACKAGES = {"cc": "c-compiler", "c++": "cxx-compiler", "mvn": "maven"}

Version = tuple[int, ...]


@dataclass(frozen=True)
class Machine:
    programs: Mapping[str, str]
    """Those on PATH, each with its version or any text that holds it; "" if that is unknown."""

    def has(self, program: str) -> bool:
        return program in self.programs

    def version(self, program: str) -> Version:
        """Empty if the program is missing or its version unknown."""
        return version_in(self.programs.get(program, ""))

    def packages_for(self, *programs: str) -> tuple[str, ...]:
        return tuple(_PACKAGES.get(program, program) for program in programs if not self.has(program))


def version_in(text: str) -> Version:
    found = re.search(r"[0-9]{1,4}(\.[0-9]{1,4}){0,2}", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
