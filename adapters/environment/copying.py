"""Copies a built environment into a workspace. The copying runs in that workspace's sandbox, where no link that
set-up or the model has made can lead anywhere else.
"""

import asyncio
import os
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from a2d2.adapters.environment.cache import CacheEntry
from a2d2.adapters.git.shadow_repo import TIMEOUT_SECONDS
from a2d2.adapters.git.workspace import Workspace, remove_workspace
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.files import write_bytes
from a2d2.domain.errors import Fault

DOWNLOAD_CACHES = (
    *("~/.cache/pip", "~/.cache/uv", "~/.cache/pypoetry/cache", "~/.cache/pypoetry/artifacts", "~/.cache/pdm"),
    *("~/.npm/_cacache", "~/.cache/yarn", "~/.cache/pnpm", "~/.local/share/pnpm/store", ".pnpm-store"),
    "~/.bun/install/cache",
)
"""They hold second copies of what was installed, and are of no use without network."""

# The hooks that git-lfs installs fail where it is not on PATH, and the clone has no need of them.
KEEP_ONLY_HOOKS = r"""
set -e
mkdir -p .git/hooks
hooks_path=$(git config --file .git/config core.hooksPath || true)
find .git/ -mindepth 1 -maxdepth 1 ! -name hooks -exec rm -rf {} +
for hook in pre-push post-checkout post-commit post-merge; do
    ! grep -qs "^git lfs $hook" .git/hooks/$hook || rm .git/hooks/$hook
done
printf %s "$hooks_path" >.git/hooks-path
"""

SCRIPT = r"""
set -e
chmod -R u+w ~
cp -a --reflink=auto --remove-destination "$build/home/." ~
while IFS= read -rd '' path; do
    [ ! -d "./$path" ] || [ -L "./$path" ] || chmod -R u+w "./$path"
    rm -rf "./$path"
done <"$lists/environment-replaced"
while IFS= read -rd '' path; do
    if [ -d "./$path" ]; then
        [ ! -d "$build/clone/$path" ] || cp -an "$build/clone/$path/." "./$path" || true
    elif [ ! -e "./$path" ] && [ ! -L "./$path" ] && [ -d "$(dirname "./$path")" ]; then
        cp -a --reflink=auto "$build/clone/$path" "./$path"
    fi
done <"$entry/made"
while IFS= read -rd '' original && IFS= read -rd '' path; do
    if [ -f "./$path" ] && [ "$(git --git-dir=/dev/null hash-object --no-filters "./$path")" = "$original" ]; then
        rm "./$path"
        [ ! -e "$build/clone/$path" ] || cp -a "$build/clone/$path" "./$path"
    fi
done <"$entry/edited"
if [ -f "$build/clone/.git/hooks-path" ] && git --git-dir=.git rev-parse 2>/dev/null; then
    rm -rf .git/hooks .git/config.lock
    cp -a "$build/clone/.git/hooks" .git
    git config --file .git/config --unset-all core.hooksPath || true
    hooks_path=$(cat "$build/clone/.git/hooks-path")
    [ -z "$hooks_path" ] || git config --file .git/config core.hooksPath "$hooks_path"
fi
xargs -0r touch -ch -- <"$lists/environment-touched"
"""


async def record(entry: CacheEntry, workspace: Workspace, originals: dict[str, str]) -> None:
    """Lists what set-up has made in the entry's own workspace, and drops what no copy needs."""
    await _run(workspace.shell, f"rm -rf {' '.join(DOWNLOAD_CACHES)}")
    made = [path.removesuffix("/") for path in await workspace.untracked() if not path.endswith("__pycache__/")]
    edited = [path for path in await workspace.edited_by_set_up() if path in originals]
    _write_list(entry.made_file, made)
    _write_list(entry.edited_file, (word for path in edited for word in (originals[path], path)))
    await _run(workspace.shell, KEEP_ONLY_HOOKS)
    for folder in set(workspace.sandbox.folder.glob("*/")) - {workspace.clone, workspace.sandbox.home}:
        await asyncio.to_thread(remove_workspace, folder)


async def copy_into(workspace: Workspace, entry: CacheEntry, *, changed: list[str] | None) -> None:
    """`changed` names the task's own work, which stays as it is. None says that the workspace is new."""
    folder, made = workspace.sandbox.folder, _read_list(entry.made_file)
    replaced: set[str] = set()
    if changed is not None:
        untracked = {path.removesuffix("/") for path in await workspace.untracked()}
        holds_work = {str(parent) for path in changed for parent in (Path(path), *Path(path).parents)}
        replaced = ({*made, *_read_list(folder / "environment-made")} & untracked) - holds_work
    _write_list(folder / "environment-replaced", replaced)
    # Or a build tool would take what was built from the base for newer than the task's own edits.
    _write_list(folder / "environment-touched", changed or ())
    places = {"entry": entry.folder, "build": entry.build_folder, "lists": folder}
    assignments = "".join(f"{name}={shlex.quote(str(path))}\n" for name, path in places.items())
    await _run(Shell(replace(workspace.sandbox, also_readable=(entry.folder,))), assignments + SCRIPT)
    if not entry.is_built:
        raise Fault("The cached environment was removed while it was being copied.")
    _write_list(folder / "environment-made", made)


async def _run(shell: Shell, script: str) -> None:
    output = await shell.run(script, timeout_seconds=TIMEOUT_SECONDS, long=True)
    if output.exit_code != 0:
        raise Fault(f"The environment could not be copied: {output.text.strip() or 'it was stopped'}")


def _write_list(file: Path, items: Iterable[str]) -> None:
    write_bytes(file, b"".join(os.fsencode(item) + b"\0" for item in items))


def _read_list(file: Path) -> list[str]:
    return os.fsdecode(file.read_bytes()).split("\0")[:-1] if file.exists() else []
