"""Runs a project's commit hooks in the sandbox, as `git commit --message` would.

The hooks get a throwaway git folder, in which the branch is at the first parent and the change is staged. So the
clone's own HEAD, index and stashes are never touched, and there is nothing to put back after a kill.
"""

import os
import shlex
import stat
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from a2d2.adapters.git.shadow_repo import ShadowRepo
from a2d2.adapters.sandbox.output import Output
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.domain.errors import Fault
from a2d2.domain.value import Value

MAX_MESSAGE_BYTES = 100_000

# The `git` on the hooks' PATH. lint-staged, for one, unsets GIT_DIR, and would find nothing staged in the clone's .git.
GIT_WRAPPER = r"""#!/usr/bin/env bash
arguments=("$@") options=()
while [[ $1 == -* ]]; do
    case $1 in -C | -c | --git-dir | --work-tree) options+=("$1") && shift ;; esac
    options+=("$1")
    shift
done
here=${BASH_SOURCE[0]%/*}
git=$(readlink "$here/real-git")
if [[ $1 && $1 != init && $1 != clone ]] &&
    [[ $("$git" "${options[@]}" rev-parse --absolute-git-dir 2>/dev/null) -ef $here/clone/.git ]]; then
    export GIT_DIR=${here%/*}/git GIT_WORK_TREE=$(cd -P "$here/clone" && pwd)
fi
exec "$git" "${arguments[@]}"
"""

# Leaves in $scratch `found` if there is a hook, `staged` once the hooks can run, and `result` if they all pass.
SCRIPT = r"""
set -e
hooks=$(git --git-dir=.git rev-parse --git-path hooks)
has() { [ -f "$hooks/$1" ] && [ -x "$hooks/$1" ]; }
has pre-commit || has prepare-commit-msg || has commit-msg || exit 0
: >"$scratch/found"

own=$scratch/git
mkdir -p "$own/objects/info"
printf '%s\n' "$PWD/.git/objects" "$shadow/objects" >"$own/objects/info/alternates"
for name in HEAD config refs packed-refs reftable shallow; do
    [ ! -e ".git/$name" ] || cp -RL ".git/$name" "$own"
done
find "$own" -name '*.lock' -delete
for name in hooks info lfs git-lfs; do
    [ ! -e ".git/$name" ] || ln -s "$PWD/.git/$name" "$own"
done
export GIT_DIR=$own GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$own/index GIT_EDITOR=:
quietly() { git -c core.hooksPath=/dev/null "$@"; }
quietly read-tree "$commit"
tree=$(quietly write-tree)
quietly update-index -q --refresh >/dev/null || true
quietly update-ref HEAD "$1"
shift
if [ $# -gt 0 ]; then
    printf '%s\n' "$@" >"$own/MERGE_HEAD"
    cp "$scratch/message" "$own/MERGE_MSG"
fi
# Where git puts it, since some hooks look there and not at their argument.
file=.git/COMMIT_EDITMSG
rm -rf $file
git stripspace <"$scratch/message" >$file
ln -s "$PWD/$file" "$own"
ln -s "$(command -v git)" "$scratch/bin/real-git"
ln -s "$PWD" "$scratch/bin/clone"
PATH=$scratch/bin:$PATH
: >"$scratch/staged"
trap 'quietly diff-index --cached --name-only --diff-filter=A -z $tree >"$scratch/added"' EXIT

run() {
    has "$1" || return 0
    "$hooks/$1" "${@:2}" || { code=$?; printf '\nThe %s hook failed.\n' "$1"; exit $code; }
}
run pre-commit
run prepare-commit-msg $file message
run commit-msg $file
git stripspace <$file >"$scratch/result"
[ -s "$scratch/result" ] || { echo "The hooks left an empty commit message."; exit 1; }
"""


class HookRun(Value):
    output: Output
    message: str
    """As the hooks left it, or as it was given if they did not pass."""
    added: tuple[str, ...] = ()
    """The new files that the hooks have staged."""

    @property
    def passed(self) -> bool:
        return self.output.exit_code == 0


async def run_commit_hooks(
    sandbox: Sandbox, *, parents: Sequence[str], message: str, timeout_seconds: float, commit: str = "HEAD"
) -> HookRun | None:
    """Runs pre-commit, prepare-commit-msg and commit-msg on the change from `parents` to the tree of `commit`.

    Returns None if the clone has none of them. The work tree must hold that tree, and keeps what a hook rewrites.
    The sandbox needs its recipe, for the hooks to find the project's programs.
    """
    with TemporaryDirectory(dir=sandbox.folder, prefix="hooks-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "message").write_bytes(message.replace("\0", "").encode(errors="replace"))
        (scratch / "bin").mkdir()
        (scratch / "bin/git").write_text(GIT_WRAPPER)
        (scratch / "bin/git").chmod(0o755)
        values = {"scratch": scratch, "shadow": ShadowRepo(sandbox).path, "commit": commit}
        lines = [f"{variable}={shlex.quote(str(value))}" for variable, value in values.items()]
        script = "\n".join([*lines, shlex.join(["set", "--", *parents]), SCRIPT])
        shell = Shell(replace(sandbox, also_writable=(*sandbox.also_writable, scratch)))
        output = await shell.run(script, timeout_seconds=timeout_seconds, long=True)
        if output.exit_code == 0 and not os.path.lexists(scratch / "found"):
            return None
        if output.exit_code and not os.path.lexists(scratch / "staged"):
            raise Fault(f"The change could not be staged for the project's hooks: {output.text.strip()}")
        added = tuple(_read(scratch / "added").decode(errors="replace").split("\0")[:-1])
        message = _read_message(scratch / "result") if output.exit_code == 0 else message
        return HookRun(output=output, message=message, added=added)


def _read(file: Path) -> bytes:
    """Reads up to one byte past the limit. A hook could have put a link or a pipe in the file's place."""
    try:
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            return stream.read(MAX_MESSAGE_BYTES + 1) if stat.S_ISREG(os.fstat(stream.fileno()).st_mode) else b""
    except OSError:
        return b""


def _read_message(file: Path) -> str:
    if not 0 < len(data := _read(file)) <= MAX_MESSAGE_BYTES:
        raise Fault(f"The project's hooks left no commit message of at most {MAX_MESSAGE_BYTES:,} bytes.")
    return data.decode(errors="replace").replace("\0", "")
