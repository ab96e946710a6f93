"""Gives a command the project's PATH and variables.

They come from a repository, so a script sets them inside the sandbox. No process outside it ever has them.
"""

import re
import shlex
from collections.abc import Mapping, Sequence

from a2d2.adapters.sandbox.sandbox import Sandbox

PROJECT_PROGRAMS = (".venv/bin", "venv/bin", "node_modules/.bin")
EXPANDED = re.compile(r"\$(?:(PWD|HOME|PATH|CONDA_PREFIX)\b|\{(PWD|HOME|PATH|CONDA_PREFIX)\})")
RESERVED_PREFIX = "A2D2_"


def in_project_env(sandbox: Sandbox, command: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """Wraps the command. Its program is looked up first, so that the project cannot replace it. `variables` win."""
    exports = [*_recipe_exports(sandbox), {name: shlex.quote(value) for name, value in variables.items()}]
    lines = ["export " + " ".join(f"{name}={word}" for name, word in each.items()) for each in exports if each]
    if not lines:
        return list(command)
    script = ['program=$(command -v "$1") || program=$1', "shift", 'set -- "$program" "$@"', *lines, 'exec "$@"']
    return ["/bin/sh", "-c", "\n".join(script), "sh", *command]


def _recipe_exports(sandbox: Sandbox) -> list[dict[str, str]]:
    """The recipe's variables as shell words, in two groups. The second group can refer to the first."""
    if sandbox.recipe is None:
        return []
    folders = [sandbox.clone_inside / folder for folder in PROJECT_PROGRAMS]
    tools = {}
    if sandbox.packages:
        folders.append(sandbox.packages / "bin")
        tools["CONDA_PREFIX"] = shlex.quote(str(sandbox.packages))
    tools["PATH"] = shlex.quote(":".join(map(str, folders))) + ':"$PATH"'
    wanted = sandbox.recipe.env.items()
    return [tools, {name: _shell_word(value) for name, value in wanted if not name.startswith(RESERVED_PREFIX)}]


def _shell_word(value: str) -> str:
    """Quotes all of the value but the variables that a recipe may use."""
    word, position = "", 0
    for match in EXPANDED.finditer(value):
        word += shlex.quote(value[position : match.start()]) + f'"${match[1] or match[2]}"'
        position = match.end()
    return word + shlex.quote(value[position:])
