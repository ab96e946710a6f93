"""Finds the commits by which a change reached its base branch, and a later commit that undoes it.

It needs only git, so it is the same for every forge and every way of merging.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from a2d2.adapters.git.bare import Bare
from a2d2.domain.forge.revert_messages import reverts_commit
from a2d2.domain.value import Value

# Without context lines, a patch keeps its ID when the base has changed the lines beside it.
PATCH = ("diff-tree", "--stdin", "-p", "-U0", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv")


class Landing(Value):
    """A merged change, and how far its base branch has been searched for a revert."""

    commits: tuple[str, ...]
    """Its own commits, their rebased or squashed copies, and the merge commit."""
    path: str | None = None
    """One of the files that it changes. Only a commit that changes this can be its copy or its opposite."""
    opposite: str | None = None
    """The patch ID of the whole change in reverse."""
    searched: str


class Commit(NamedTuple):
    id: str
    parents: list[str]
    authorship: str
    """The author's address and time, which a rebase keeps."""
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


async def has_commit(bare: Bare, commit: str) -> bool:
    return not (await bare.ask("rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}")).exit_code


async def find_landing(bare: Bare, tip: str, *, head: str, start: str, pull: int | None) -> Landing:
    """`head` is what was merged, and `start` a commit of the base from before that."""
    fork = await _fork_point(bare, tip, head) or start
    own = await _log(bare, fork, head)
    path = next(iter(await bare.changed_files(fork, head)), None)
    whole = next(iter((await _patch_ids(bare, [f"{head} {fork}"])).values()), None)
    squashes = [commit for commit, patch in (await _patches_of(bare, fork, tip, path)).items() if patch == whole]
    originals, commits = {(each.authorship, each.subject) for each in own}, [each.id for each in own]
    for each in await _log(bare, fork, tip):
        is_squash = each.id in squashes or (pull is not None and each.subject.endswith(f" (#{pull})"))
        is_copy = is_squash or (each.authorship, each.subject) in originals
        if is_copy or set(each.parents[1:]).intersection(commits):
            commits.append(each.id)
    opposite = next(iter((await _patch_ids(bare, [f"{fork} {head}"])).values()), None)
    return Landing(commits=tuple(dict.fromkeys(commits)), path=path, opposite=opposite, searched=fork)


async def find_revert(bare: Bare, tip: str, landing: Landing, names_it: Callable[[str], bool]) -> str | None:
    """Returns the first new commit that says that it reverts the change, or that is its exact opposite."""
    patches = await _patches_of(bare, landing.searched, tip, landing.path)
    for each in await _log(bare, landing.searched, tip):
        if each.id in landing.commits:
            continue
        if reverts_commit(each.message, landing.commits) or names_it(each.message):
            return each.id
        # The change may itself restore something, whose removal came before it.
        is_opposite = landing.opposite is not None and patches.get(each.id) == landing.opposite
        if is_opposite and any([await bare.contains(each.id, commit) for commit in landing.commits]):
            return each.id
    return None


async def _fork_point(bare: Bare, tip: str, head: str) -> str | None:
    """The last commit that the branch and its base shared before the merge. A fast-forward leaves no trace of it."""
    if not await bare.contains(tip, head):
        return await bare.merge_base(tip, head)
    since = (await bare.git("rev-list", "--first-parent", "--reverse", "--parents", f"{head}..{tip}")).text
    for line in since.splitlines():
        commit, *parents = line.split()
        if await bare.contains(commit, head):
            return None if parents[0] == head else await bare.merge_base(parents[0], head)
    return None


async def _log(bare: Bare, old: str, new: str) -> list[Commit]:
    """The commits between two, parents first."""
    form = ("--no-commit-header", "--encoding=UTF-8", "--format=%x00%H %P%n%ae %at%n%B")
    entries = (await bare.git("rev-list", *form, "--topo-order", "--reverse", f"{old}..{new}")).text.split("\0")[1:]
    parts = (f"{entry}\n".split("\n", 2) for entry in entries)
    return [Commit(ids.split()[0], ids.split()[1:], authorship, message) for ids, authorship, message in parts]


async def _patches_of(bare: Bare, old: str, new: str, path: str | None) -> dict[str, str]:
    """The patch ID of each commit between two that changes the file."""
    if path is None:
        return {}
    touching = await bare.git("rev-list", "--full-history", "--no-merges", f"{old}..{new}", "--", f":(literal){path}")
    return await _patch_ids(bare, touching.text.split())


async def _patch_ids(bare: Bare, lines: Sequence[str]) -> dict[str, str]:
    """Each line is a commit, and optionally the one to compare it with in place of its parent."""
    if not lines:
        return {}
    patches = await bare.git(*PATCH, stdin="".join(f"{line}\n" for line in lines).encode())
    words = (await bare.git("patch-id", "--stable", stdin=patches.data)).text.split()
    return dict(zip(words[1::2], words[::2], strict=True))
