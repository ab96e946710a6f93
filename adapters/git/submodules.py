"""The work trees of a clone's submodules. All paths in and out are relative to the clone."""

import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import replace

from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.clone import update_submodule
from a2d2.adapters.git.gitmodules import SubmoduleCheckout
from a2d2.adapters.git.ignores import leftover_patterns, patterns_within
from a2d2.adapters.git.scanning import scan
from a2d2.adapters.git.shadow_repo import ABSENT, EMPTY_TREE, TIMEOUT_SECONDS, Change, ShadowRepo
from a2d2.adapters.git.state import WorkspaceState
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.domain.errors import Fault

Save = Callable[[list[Change]], Awaitable[None]]
"""Stashes edits that are about to be overwritten."""


class Submodules:
    def __init__(self, sandbox: Sandbox, branch: Branch) -> None:
        self._sandbox = sandbox
        self._branch = branch
        self._shell = Shell(sandbox)

    async def check_out(self, state: WorkspaceState, submodule: SubmoduleCheckout, save: Save) -> None:
        """Moves a submodule to its commit. One that is there already keeps its edits."""
        folder, shadow_repo = submodule.folder, self._shadow_repo(submodule.folder)
        if not self._is_folder(folder):
            return
        if not submodule.is_fetched:
            await self._leave_empty(state, submodule, save)
            return
        if state.submodules.get(folder) != submodule.commit or not self._is_filled(folder):
            await shadow_repo.receive(submodule.bare, submodule.commit, beyond=None)
            await self._clear(state, submodule, save)
            await shadow_repo.check_out(state.submodules.get(folder, EMPTY_TREE), submodule.commit)
            state.submodules[folder] = submodule.commit
        await shadow_repo.receive_tags(submodule.bare, [submodule.commit])
        await update_submodule(self._shell, shadow_repo, self._branch, state, submodule)

    async def remove(self, state: WorkspaceState, folder: str, save: Save) -> None:
        """Removes a submodule's files and leaves an empty folder, as git does for one that is not checked out."""
        if self._is_filled(folder):
            if edits := await self._edits(state, folder, state.submodules[folder]):
                await save(edits)
            command = shlex.join(["find", f"./{folder}", "-mindepth", "1", "-delete"])
            if (output := await self._shell.run(command, timeout_seconds=TIMEOUT_SECONDS)).exit_code != 0:
                raise Fault(f"Cannot empty the submodule {folder}: {output.text.strip()}")
        del state.submodules[folder]

    async def edits(self, state: WorkspaceState) -> dict[str, list[Change]]:
        """The changes that are not set-up's, for each submodule that has some."""
        found = {folder: await self._edits(state, folder, commit) for folder, commit in self._filled(state)}
        return {folder: edits for folder, edits in found.items() if edits}

    async def undo(self, state: WorkspaceState, folder: str, edits: list[Change]) -> None:
        shadow_repo = self._shadow_repo(folder)
        tree = await scan(shadow_repo, state.submodules[folder], patterns_within(folder, state.left_files))
        originals = {change.path.removeprefix(f"{folder}/"): change.old for change in edits}
        await shadow_repo.check_out(tree, await shadow_repo.overlay(tree, originals))

    async def apply(self, state: WorkspaceState, edits: Mapping[str, str]) -> None:
        """Makes edits that were packed on another machine, each one side of a Change."""
        left = dict(edits)
        for folder, commit in sorted(self._filled(state), reverse=True):  # the innermost first
            prefix, shadow_repo = f"{folder}/", self._shadow_repo(folder)
            if own := {path.removeprefix(prefix): left.pop(path) for path in list(left) if path.startswith(prefix)}:
                await shadow_repo.check_out(commit, await shadow_repo.overlay(commit, own))

    async def untracked(self, state: WorkspaceState) -> list[str]:
        listings = {folder: await self._shadow_repo(folder).untracked(commit) for folder, commit in self._filled(state)}
        return [f"{folder}/{path}" for folder, paths in listings.items() for path in paths]

    async def record_leftovers(self, state: WorkspaceState, *, before: Mapping[str, str]) -> None:
        """Records all edits in submodules as set-up's, except those in `before`."""
        for folder, edits in (await self.edits(state)).items():
            made = [change for change in edits if before.get(change.path) != change.new]
            await self._note_new_files(state, folder, state.submodules[folder], made)
            state.left_edits |= {change.path: change.new for change in made if change.old != ABSENT}

    async def _leave_empty(self, state: WorkspaceState, submodule: SubmoduleCheckout, save: Save) -> None:
        """Tracks an unfetched submodule as empty, since files that the model puts there would otherwise be lost."""
        if submodule.folder not in state.submodules:
            await self._clear(state, submodule, save)
        elif state.submodules[submodule.folder] != EMPTY_TREE:
            await self.remove(state, submodule.folder, save)
        state.submodules[submodule.folder] = EMPTY_TREE

    async def _clear(self, state: WorkspaceState, submodule: SubmoduleCheckout, save: Save) -> None:
        """Saves what checking the submodule out would overwrite."""
        folder = submodule.folder
        if not self._is_filled(folder):
            return
        if folder in state.submodules:
            if edits := await self._edits(state, folder, state.submodules[folder]):
                await save(edits)
                await self.undo(state, folder, edits)
            return
        # A set-up command or the model has filled the folder, perhaps with a build.
        edits = await self._edits(state, folder, submodule.commit)
        await self._note_new_files(state, folder, submodule.commit, edits)
        if overwritten := [change for change in edits if ABSENT not in (change.old, change.new)]:
            await save(overwritten)

    async def _note_new_files(self, state: WorkspaceState, folder: str, commit: str, changes: list[Change]) -> None:
        if new := [change.path for change in changes if change.old == ABSENT]:
            own = {f"{folder}/{path}" for path in await self._shadow_repo(folder).folders(commit)}
            above = {folder.rsplit("/", depth)[0] for depth in range(folder.count("/") + 1)}
            state.left_files += leftover_patterns(new, own | above)

    async def _edits(self, state: WorkspaceState, folder: str, commit: str) -> list[Change]:
        shadow_repo = self._shadow_repo(folder)
        tree = await scan(shadow_repo, commit, patterns_within(folder, state.left_files))
        changes = (
            replace(change, path=f"{folder}/{change.path}") for change in await shadow_repo.changes(commit, tree)
        )
        return [change for change in changes if state.left_edits.get(change.path) != change.new]

    def _filled(self, state: WorkspaceState) -> Iterator[tuple[str, str]]:
        return ((folder, commit) for folder, commit in state.submodules.items() if self._is_filled(folder))

    def _is_filled(self, folder: str) -> bool:
        return self._is_folder(folder) and any((self._sandbox.clone / folder).iterdir())

    def _is_folder(self, folder: str) -> bool:
        """Whether the submodule is still a real folder. The model may have deleted it, or put a link in its path."""
        path = self._sandbox.clone.resolve() / folder
        return path.is_dir() and path.resolve() == path

    def _shadow_repo(self, folder: str) -> ShadowRepo:
        return ShadowRepo(self._sandbox, folder)
