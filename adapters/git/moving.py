"""Moves a clone to a commit: its work tree, submodules and .git. Work that is in the way is stashed, never lost."""

import re
from functools import partial
from hashlib import sha256

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.clone import update_clone
from a2d2.adapters.git.gitmodules import SubmoduleCheckout, checkouts
from a2d2.adapters.git.messages import STASH_MESSAGE
from a2d2.adapters.git.shadow_repo import Change, ShadowRepo, changed_paths
from a2d2.adapters.git.state import STATE_FILE, OpenMerge, WorkspaceState
from a2d2.adapters.git.submodules import Submodules
from a2d2.adapters.git.work_tree import WorkTree
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.domain.errors import Fault

MAX_RESETS = 10


class Mover:
    def __init__(self, sandbox: Sandbox, bare: Bare, branch: Branch) -> None:
        self._sandbox = sandbox
        self._bare = bare
        self._branch = branch
        self._shadow_repo = ShadowRepo(sandbox)
        self._work_tree = WorkTree(sandbox)
        self._submodules = Submodules(sandbox, branch)
        self._state_file = sandbox.folder / STATE_FILE

    async def apply_state(self, state: WorkspaceState) -> None:
        """Brings the submodules, the tags and the model's .git up to date with the state, and saves the state."""
        clone, *submodules = await self.remove_stale_submodules(state, state.checked_out)
        for submodule in submodules:
            await self._submodules.check_out(state, submodule, partial(self._stash_submodule, state))
        await self._shadow_repo.receive_tags(self._bare, state.bases)
        await update_clone(Shell(self._sandbox), self._shadow_repo, self._branch, state, clone)
        state.git_is_outdated = False
        state.write(self._state_file)

    async def remove_stale_submodules(self, state: WorkspaceState, commit: str) -> list[SubmoduleCheckout]:
        """Empties the submodules that the commit lacks. Returns the commit's checkouts."""
        wanted = await checkouts(self._bare, commit)
        for folder in sorted(state.submodules.keys() - {each.folder for each in wanted}, reverse=True):
            await self._submodules.remove(state, folder, partial(self._stash_submodule, state))
            state.write(self._state_file)
        return wanted

    async def check_out_synced(self, state: WorkspaceState, commit: str, merge: OpenMerge | None) -> None:
        """Moves the work tree to where a sync has ended."""
        target = merge.draft if merge else commit
        await self._shadow_repo.receive(self._bare, target, beyond=state.head)
        await self.move(state, target)
        state.head, state.merge = commit, merge
        if merge:
            state.marker_labels = sorted({*state.marker_labels, merge.ours, merge.theirs})
            # People may have committed the very edit that set-up makes, and it is then no longer set-up's.
            for change in await self._shadow_repo.changes(commit, target):
                state.left_edits.pop(change.path, None)
        state.write(self._state_file)

    async def move(self, state: WorkspaceState, commit: str) -> None:
        previous = state.head
        await self._reset_tracked_files(state, previous)
        await self.remove_stale_submodules(state, commit)
        await self._shadow_repo.check_out(previous, commit)
        state.move_to(commit)
        state.unknown_links = {}

    async def stash(self, state: WorkspaceState, kept: str, label: str) -> str | None:
        """Stashes what differs from `kept`, and resets to it. Returns the ref of the last stash with that label."""
        finished = state.finished_stashes.setdefault(label, [])
        ref = stash_ref(label) + (f".{len(finished) + 1}" if finished else "")
        await self._reset(state, kept, ref)
        for folder, edits in (await self._submodules.edits(state)).items():
            await self._add_to_stash(state, kept, ref, edits)
            await self._submodules.undo(state, folder, edits)
        state.merge = None
        if ref in state.stashes:
            finished.append(ref)
        await self.apply_state(state)
        return finished[-1] if finished else None

    async def _reset_tracked_files(self, state: WorkspaceState, commit: str) -> None:
        """Leaves every tracked file as the commit has it, whatever set-up made of it."""
        scan = await self._work_tree.compare(state, commit)
        if scan.work:
            await self._reset(state, commit, stash_ref(f"loose-{scan.tree[:12]}"))
        if scan.set_up_edits:
            await self._shadow_repo.check_out(commit, commit)
        state.merge = None

    async def _reset(self, state: WorkspaceState, commit: str, ref: str) -> None:
        # Restoring a .gitignore can stop more files from being ignored.
        for _ in range(MAX_RESETS):
            scan = await self._work_tree.compare(state, commit)
            state.move_to(commit)
            state.unknown_links = {}
            if not scan.work:
                return
            await self._add_to_stash(state, commit, ref, scan.work)
            wanted = await self._shadow_repo.overlay(commit, {change.path: change.new for change in scan.set_up_edits})
            await self._shadow_repo.check_out(scan.tree, wanted)
            state.merge = None
        raise Fault(
            f"These files in {self._sandbox.clone} change again after each reset: {', '.join(changed_paths(scan.work))}"
        )

    async def _add_to_stash(self, state: WorkspaceState, commit: str, ref: str, work: list[Change]) -> None:
        """Adds changes to a stash. A path that is in it already stays: a killed reset may have left half a file."""
        earlier = state.stashes.get(ref, commit)
        saved = {change.path for change in await self._shadow_repo.changes(commit, earlier)}
        if entries := {change.path: change.new for change in work if change.path not in saved}:
            tree = await self._shadow_repo.overlay(earlier, entries)
            state.stashes[ref] = await self._shadow_repo.commit(
                tree, [commit], f"{STASH_MESSAGE}\n", self._branch.author
            )
            state.write(self._state_file)

    async def _stash_submodule(self, state: WorkspaceState, edits: list[Change]) -> None:
        digest = sha256(repr(edits).encode()).hexdigest()[:12]
        await self._add_to_stash(state, state.head, stash_ref(f"submodule-{digest}"), edits)


def stash_ref(label: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", label)[:80]
    digest = "" if name and name == label else f"-{sha256(label.encode()).hexdigest()[:6]}"
    return f"refs/aside/{name}{digest}"
