"""Brings the clone's own .git up to date, so that the model's `git status` and `git log` are accurate.

The commands used here run no hook or filter.
"""

import shlex

from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.gitmodules import SubmoduleCheckout
from a2d2.adapters.git.ignores import patterns_within
from a2d2.adapters.git.lfs import filter_config
from a2d2.adapters.git.lfs_files import uses_lfs
from a2d2.adapters.git.shadow_repo import ABSENT, GIT, TIMEOUT_SECONDS, ShadowRepo
from a2d2.adapters.git.state import WorkspaceState
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.files import write_atomically
from a2d2.domain.errors import Fault

UNFINISHED = "MERGE_HEAD MERGE_MSG CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer"
# git-lfs is given an unused folder for hooks, since the ones that it installs fail where it is not on PATH.
LFS_ALIAS = (
    '!cd "./$GIT_PREFIX" && folder=$(git rev-parse --git-common-dir) && '
    'GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0="$folder/lfs/hooks" "$folder/git-lfs"'
)
MAX_STAGES_CHARACTERS = 20_000  # they travel in the command


async def update_clone(
    shell: Shell, shadow_repo: ShadowRepo, branch: Branch, state: WorkspaceState, clone: SubmoduleCheckout
) -> None:
    refs = {
        f"refs/remotes/origin/{branch.base}": state.base_tip or state.base,
        f"refs/heads/{branch.name}": state.unkept or state.head,
        **state.stashes,
    }
    remote_refs = _git("for-each-ref", "--format=delete %(refname)", "refs/remotes/origin")
    point = [
        f"{remote_refs} | {_git('update-ref', '--no-deref', '--stdin')}",  # the base may have had another name
        f"{_lines([f'update {ref} {commit}' for ref, commit in refs.items()])} | {_git('update-ref', '--stdin')}",
        _git("symbolic-ref", "HEAD", f"refs/heads/{branch.name}"),
        *_fill_index(state),
        *_stage([f"{entry}\t{path}" for path, entry in state.unknown_links.items()]),
    ]
    tips = [state.base, state.checked_out, *refs.values()]
    await _update(shell, shadow_repo, branch, clone, tips, [*point, _exclude(shadow_repo, state)])


async def update_base(shell: Shell, shadow_repo: ShadowRepo, branch: Branch, state: WorkspaceState) -> None:
    """Updates only the base's ref. A .git too broken for that is left for `update_clone` to repair."""
    start, tip = state.bases
    steps = [
        _copy(shadow_repo, _lines([tip, f"^{start}"])),
        _git("update-ref", f"refs/remotes/origin/{branch.base}", tip),
    ]
    await shell.run("\n".join(["set -eo pipefail", "test ! -L .git", *steps]), timeout_seconds=TIMEOUT_SECONDS)


async def update_submodule(
    shell: Shell, shadow_repo: ShadowRepo, branch: Branch, state: WorkspaceState, submodule: SubmoduleCheckout
) -> None:
    """Updates a submodule's .git: a folder in its work tree, so it names no path and outlives the clone's .git."""
    point = [_git("update-ref", "--no-deref", "HEAD", submodule.commit), _git("read-tree", submodule.commit)]
    await _update(shell, shadow_repo, branch, submodule, [submodule.commit], [*point, _exclude(shadow_repo, state)])


async def _update(
    shell: Shell,
    shadow_repo: ShadowRepo,
    branch: Branch,
    checkout: SubmoduleCheckout,
    tips: list[str],
    point: list[str],
) -> None:
    """Repairs the .git if it has the first of the tips. Otherwise, or if that fails, makes a new .git."""
    repair = ["test ! -L .git", _git("cat-file", "-e", tips[0]), _copy(shadow_repo, _lines([*tips, f"^{tips[0]}"]))]
    rebuild = [*_initialise(branch, checkout), _copy(shadow_repo, _lines(tips))]
    unlock = f"(cd .git && rm -rf {UNFINISHED} *.lock && find refs -name '*.lock' -delete)"
    rest = [unlock, *point, *_tags(shadow_repo, tips), *_register_submodules(checkout)]
    if shadow_repo.lfs_program.exists() and await uses_lfs(checkout.bare, checkout.commit):
        rest += _lfs(shadow_repo)
    for steps in (repair, rebuild):
        script = "\n".join(["set -eo pipefail", shlex.join(["cd", f"./{shadow_repo.folder}"]), *steps, *rest])
        output = await shell.run(script, timeout_seconds=TIMEOUT_SECONDS)
        if output.exit_code == 0:
            return
    raise Fault(f"git failed in the task's clone: {output.text.strip() or 'it was stopped'}")


def _initialise(branch: Branch, checkout: SubmoduleCheckout) -> list[str]:
    shallow = checkout.bare.shallow_commits().decode().split()
    return [
        "rm -rf .git",
        shlex.join([*GIT, "init", "--quiet", "--template=", "."]),
        "mkdir .git/hooks",
        *([f"{_lines(shallow)} >.git/shallow"] if shallow else []),
        _git("config", "user.name", branch.author.name),
        _git("config", "user.email", branch.author.email),
        _git("config", "core.quotePath", "false"),
        _git("config", "core.editor", "true"),  # or `git rebase --continue` fails for want of a terminal
    ]


def _copy(shadow_repo: ShadowRepo, print_revisions: str) -> str:
    pack = shlex.join([*GIT, f"--git-dir={shadow_repo.path}", "pack-objects", "--quiet", "--revs", "--stdout"])
    return f"{print_revisions} | {pack} | {_git('index-pack', '--stdin')}"


def _tags(shadow_repo: ShadowRepo, tips: list[str]) -> list[str]:
    """Replaces the tags if they differ from the repository's. They come from a file, as there may be thousands."""
    if not shadow_repo.tags_file.exists():
        return []
    file, update = shlex.quote(str(shadow_repo.tags_file)), _git("update-ref", "--no-deref", "--stdin")
    listing = _git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    return [
        f'if test "$({listing})" != "$(cat {file})"; then',
        _copy(shadow_repo, f"(cut -d' ' -f1 {file}; {_lines([f'^{tip}' for tip in tips])})"),
        f"{_git('for-each-ref', '--format=delete %(refname)', 'refs/tags')} | {update}",
        rf"sed -E 's/^([^ ]+) (.*)/update \2 \1/' {file} | {update}",
        "fi",
    ]


def _register_submodules(checkout: SubmoduleCheckout) -> list[str]:
    """Does what `git submodule init` would, which with no remote turns a relative URL into this machine's path."""
    return [_git("config", "--replace-all", f"submodule.{each.name}.url", each.url) for each in checkout.submodules]


def _lfs(shadow_repo: ShadowRepo) -> list[str]:
    """Gives the .git its own git-lfs and objects, since the project's PATH may lack the one and has no network."""
    config = filter_config("git lfs") | {"alias.lfs": LFS_ALIAS}
    program, objects = shlex.quote(str(shadow_repo.lfs_program)), shlex.quote(str(shadow_repo.lfs.path / "objects"))
    return [
        f"cmp -s {program} .git/git-lfs || cp {program} .git/git-lfs",
        "mkdir -p .git/lfs",
        f"cp -Rn {objects} .git/lfs || true",  # some versions fail if they skip a file
        *(_git("config", "--replace-all", key, value) for key, value in config.items()),
    ]


def _exclude(shadow_repo: ShadowRepo, state: WorkspaceState) -> str:
    """Ignores caches and leftovers, so that `git add --all` does not stage them as if they were wanted."""
    patterns = "".join(f"{each}\n" for each in patterns_within(shadow_repo.folder, state.left_files))
    write_atomically(file := shadow_repo.excludes_file, patterns.encode(errors="surrogateescape"))
    return f"mkdir -p .git/info && rm -f .git/info/exclude && cat {shlex.quote(str(file))} >.git/info/exclude"


def _fill_index(state: WorkspaceState) -> list[str]:
    """Fills the index. An open merge gets no MERGE_HEAD, since `git merge --abort` would drop people's work."""
    steps = [_git("read-tree", state.shown)]
    merge = None if state.unkept else state.merge_on(state.head)
    if merge and sum(map(len, merge.stages)) <= MAX_STAGES_CHARACTERS:
        removals = [f"{ABSENT}\t{path}" for path in {entry.partition("\t")[2] for entry in merge.stages}]
        steps += _stage([*removals, *merge.stages])
    return steps


def _stage(entries: list[str]) -> list[str]:
    listing = shlex.join(["printf", r"%s\0", *entries])
    return [f"{listing} | {_git('update-index', '-z', '--index-info')}"] if entries else []


def _git(*arguments: str) -> str:
    return shlex.join([*GIT, "--git-dir=.git", *arguments])


def _lines(lines: list[str]) -> str:
    return shlex.join(["printf", r"%s\n", *lines])
