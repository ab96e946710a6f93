"""Works out what `git add --all && git commit` would commit in the clone, and what of that cannot be delivered."""

from collections.abc import Collection
from dataclasses import dataclass

from a2d2.adapters.git.ignores import leftover_patterns, patterns_within
from a2d2.adapters.git.model_git import ModelGit
from a2d2.adapters.git.scanning import nested_repositories, scan
from a2d2.adapters.git.shadow_repo import ABSENT, Change, ShadowRepo, is_gitlink, readable
from a2d2.adapters.git.state import WorkspaceState
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.domain.value import Value


class Undeliverable(Value):
    """Work that no commit of the task can hold. It is false if there is none."""

    edited_submodules: tuple[str, ...] = ()
    """Submodules whose files differ from their commits."""
    moved_submodules: tuple[str, ...] = ()
    """Submodules that are staged at a commit which their own repository may lack."""
    nested_repositories: tuple[str, ...] = ()
    """New folders with a .git of their own."""

    def __bool__(self) -> bool:
        return bool(self.paths)

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.edited_submodules, *self.moved_submodules, *self.nested_repositories)


@dataclass(frozen=True)
class WorkTreeScan:
    """The work tree, compared with a commit."""

    tree: str
    work: list[Change]
    set_up_edits: list[Change]
    """Changes that set-up made to tracked files. They are never committed."""


class WorkTree:
    def __init__(self, sandbox: Sandbox) -> None:
        self._clone = sandbox.clone
        self._shadow_repo = ShadowRepo(sandbox)
        self._model_git = ModelGit(sandbox)

    async def scan(self, state: WorkspaceState, commit: str) -> str:
        """Stores the work tree as a tree, with the files that the model's index tracks, ignored or not."""
        start = state.files_on(commit)
        staged, _ = await self.staged(state, start)
        return await scan(self._shadow_repo, start, patterns_within("", state.left_files), staged)

    async def scan_unstaged(self, state: WorkspaceState, tree: str) -> str:
        """Stores the work tree as a tree, as if nothing were staged."""
        return await scan(self._shadow_repo, tree, patterns_within("", state.left_files))

    async def compare(self, state: WorkspaceState, commit: str) -> WorkTreeScan:
        found = WorkTreeScan(await self.scan(state, commit), [], [])
        for change in await self._shadow_repo.changes(commit, found.tree):
            (found.set_up_edits if state.left_edits.get(change.path) == change.new else found.work).append(change)
        return found

    async def tree_to_commit(self, found: WorkTreeScan) -> str:
        return await self._shadow_repo.overlay(found.tree, {change.path: change.old for change in found.set_up_edits})

    async def staged(self, state: WorkspaceState, commit: str) -> tuple[list[Change], list[Change]]:
        """The staged changes that can be delivered, and the links to commits that nobody else is known to have."""
        changes = await self._model_git.staged(state, commit)
        if not any(is_gitlink(change.new) for change in changes):
            return changes, []
        known = await self._shadow_repo.gitlinks([commit, state.shown, *state.bases])
        unknown = {change for change in changes if is_gitlink(change.new) and change.new not in known}
        return [each for each in changes if each not in unknown], list(filter(self._is_still_linked, unknown))

    async def nested_repositories(self, state: WorkspaceState, tree: str) -> set[str]:
        """The repositories in the work tree that are neither ignored nor submodules. `tree` is a scan of it."""
        found = await nested_repositories(self._shadow_repo, tree, patterns_within("", state.left_files))
        return found - state.submodules.keys()

    async def conflicted(self, state: WorkspaceState) -> list[str]:
        """The files that a merge or rebase of the model's own left in conflict, and that still hold markers."""
        if not (paths := {*state.conflicted, *await self._model_git.unmerged(state)}):
            return []
        marked = await self._shadow_repo.marked(state.base, await self.scan(state, state.head), ["."])
        return [change.path for change in marked if change.path in paths]

    async def undeliverable(self, state: WorkspaceState) -> Undeliverable:
        """The moved submodules and the nested repositories."""
        nested = await self.nested_repositories(state, await self.scan(state, state.head))
        _, links = await self.staged(state, state.checked_out)
        nested |= {link.path for link in links if not link.is_submodule and (self._clone / link.path / ".git").exists()}
        return Undeliverable(
            moved_submodules=readable(sorted({link.path for link in links} - nested)),
            nested_repositories=readable(sorted(nested)),
        )

    async def record_leftovers(
        self, state: WorkspaceState, before: str, *, except_for: Collection[str] = ()
    ) -> list[Change]:
        """Records the files that are new since `before` as leftovers, and returns the changes to the others."""
        after = await self.scan_unstaged(state, before)
        changes = await self._shadow_repo.changes(before, after)
        nested = await self.nested_repositories(state, after) - {*state.nested_before_set_up}
        added = [change.path for change in changes if change.old == ABSENT and change.path not in except_for]
        if new := added + sorted(nested):
            state.left_files += leftover_patterns(new, await self._shadow_repo.folders(before))
        return [change for change in changes if change.old != ABSENT]

    def _is_still_linked(self, link: Change) -> bool:
        """Whether the folder has not since been deleted, or made an ordinary one."""
        try:
            names = [each.name for each in (self._clone / link.path).iterdir()]
        except OSError:
            return False
        return is_gitlink(link.old) or not names or ".git" in names
