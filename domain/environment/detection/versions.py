"""The version of an interpreter that a project pins in a version file."""

import re

from a2d2.domain.environment.detection.files import ProjectFiles, parents, string
from a2d2.domain.environment.detection.machine import Version, version_in

_OWN_FILES = {
    "python": (".python-version",),
    "node": (".nvmrc", ".node-version"),
    "ruby": (".ruby-version",),
    "java": (".java-version",),
}
_MISE_FILES = ("mise.toml", ".mise.toml")
VERSION_FILES = (".tool-versions", *_MISE_FILES, *(name for names in _OWN_FILES.values() for name in names))


def pinned_version(files: ProjectFiles, folder: str, tool: str) -> Version:
    """The version that the nearest file pins; empty if none does."""
    for place in (folder, *parents(folder)):
        pins = [
            *(line for name in _OWN_FILES[tool] for line in files.text(place, name).splitlines()),
            *re.findall(rf"(?m)^{tool}(?:js)?[ \t]+(\S+)", files.text(place, ".tool-versions")),
            *(string(files.toml(place, name), "tools", tool) for name in _MISE_FILES),
        ]
        if pin := next((pin for pin in pins if re.match(r"\s*(v|[a-z]+-)?[0-9]", pin)), None):
            return version_in(pin)
    return ()
