"""Brings the clone's own .git up to date, so that the model's `git status` and `git log` tell the truth.

Nothing is read back from it, and the commands used here run no hook or filter.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path

from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.ledger import ABSENT, GIT, TIMEOUT_SECONDS
from a2d2.adapters.git.leftovers import CACHES
from a2d2.adapters.git.notes import Notes
from a2d2.adapters.shell.shell import Shell
from a2d2.domain.errors import Fault

UNFINISHED = "MERGE_HEAD MERGE_MSG CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer"
MAX_EXCLUDES_CHARACTERS = 20_000  # they travel in the command
MAX_STAGES_CHARACTERS = 20_000


async def update_clone(shell: Shell, ledger: Path, branch: Branch, notes: Notes) -> None:
    refs = {
        f"refs/remotes/origin/{branch.base}": notes.base_tip or notes.base,
        f"refs/heads/{branch.name}": notes.head,
        **notes.asides,
    }
    merge = notes.merge_on(notes.head)
    tips = [*refs.values(), notes.base, *([merge.draft] if merge else [])]
    mend = ["test ! -L .git", _git("cat-file", "-e", notes.base), _copy(ledger, [*tips, f"^{notes.base}"])]
    # Whatever the model has broken, a new .git mends.
    rebuild = [*_initialise(ledger, branch), _copy(ledger, tips)]
    for steps in (mend, rebuild):
        script = "\n".join(["set -eo pipefail", *steps, *_point(branch, refs, notes)])
        output = await shell.run(script, timeout_seconds=TIMEOUT_SECONDS)
        if output.exit_code == 0:
            return
    raise Fault(f"git failed in the task's clone: {output.text.strip() or 'it was stopped'}")


def _initialise(ledger: Path, branch: Branch) -> list[str]:
    shallow = shlex.quote(str(ledger / "shallow"))
    return [
        "rm -rf .git",
        shlex.join([*GIT, "init", "--quiet", "--template=", "."]),
        "mkdir .git/hooks",
        f"if test -f {shallow}; then cp {shallow} .git; fi",
        _git("config", "user.name", branch.author.name),
        _git("config", "user.email", branch.author.email),
        _git("config", "core.quotePath", "false"),
    ]


def _copy(ledger: Path, revisions: list[str]) -> str:
    pack = shlex.join([*GIT, f"--git-dir={ledger}", "pack-objects", "--quiet", "--revs", "--stdout"])
    return f"{_lines(revisions)} | {pack} | {_git('index-pack', '--stdin')}"


def _point(branch: Branch, refs: Mapping[str, str], notes: Notes) -> list[str]:
    excludes = "\n".join([*CACHES, *notes.left_files, ""])[:MAX_EXCLUDES_CHARACTERS].rpartition("\n")[0]
    return [
        f"(cd .git && rm -rf {UNFINISHED} *.lock && find refs -name '*.lock' -delete)",
        f"{_lines([f'update {ref} {commit}' for ref, commit in refs.items()])} | {_git('update-ref', '--stdin')}",
        _git("symbolic-ref", "HEAD", f"refs/heads/{branch.name}"),
        *_fill_index(notes),
        f"mkdir -p .git/info && rm -f .git/info/exclude && {_lines([excludes])} >.git/info/exclude",
    ]


def _fill_index(notes: Notes) -> list[str]:
    """An open merge shows as unmerged files, but with no MERGE_HEAD: `git merge --abort` would drop people's work."""
    if not (merge := notes.merge_on(notes.head)):
        return [_git("read-tree", notes.head)]
    steps = [_git("read-tree", merge.draft)]
    if sum(map(len, merge.stages)) <= MAX_STAGES_CHARACTERS:
        removals = [f"{ABSENT}\t{path}" for path in {entry.partition("\t")[2] for entry in merge.stages}]
        entries = shlex.join(["printf", r"%s\0", *removals, *merge.stages])
        steps.append(f"{entries} | {_git('update-index', '-z', '--index-info')}")
    return steps


def _git(*arguments: str) -> str:
    return shlex.join([*GIT, "--git-dir=.git", *arguments])


def _lines(lines: list[str]) -> str:
    return shlex.join(["printf", r"%s\n", *lines])
