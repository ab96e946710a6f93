"""A task's clone, and a2d2's operations on it. Each operation can be killed halfway and run again."""

import asyncio
import os
import shlex
import shutil
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from a2d2.adapters.git.bare import Bare, open_bare
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.clone import update_base
from a2d2.adapters.git.keeping import Keeper
from a2d2.adapters.git.model_git import ModelGit
from a2d2.adapters.git.moving import Mover, stash_ref
from a2d2.adapters.git.packing import Packed, describes, pack, unpack
from a2d2.adapters.git.shadow_repo import ABSENT, TIMEOUT_SECONDS, ShadowRepo, changed_paths, readable
from a2d2.adapters.git.squashing import Sign, Unpushed
from a2d2.adapters.git.state import STATE_FILE, WorkspaceState
from a2d2.adapters.git.submodules import Submodules
from a2d2.adapters.git.syncing import Sync, Synced
from a2d2.adapters.git.work_tree import Undeliverable, WorkTree
from a2d2.adapters.sandbox.processes import kill_marked
from a2d2.adapters.sandbox.sandbox import WORKSPACE_VARIABLE, Sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound
from a2d2.domain.task.assignment import Assignment
from a2d2.domain.value import Value


class Stash(Value):
    ref: str
    files: tuple[str, ...]


def open_workspace(home: Home, settings: Settings, assignment: Assignment, *, copy: str | None = None) -> "Workspace":
    """Opens the task's workspace, or its throwaway copy of that name."""
    root = home.path.resolve()
    sandbox = Sandbox(settings.sandbox, Home(root).workspaces / assignment.id, assignment.path, hidden=root)
    if copy:
        sandbox = replace(sandbox, folder=sandbox.folder.with_name(f"{assignment.id}-{copy}"))
    return Workspace(sandbox, open_bare(home, assignment.ref.repository), Branch.of(assignment))


class Workspace:
    def __init__(self, sandbox: Sandbox, bare: Bare, branch: Branch) -> None:
        self.clone = sandbox.clone
        self.shell = Shell(sandbox)
        self.sandbox = sandbox
        self._bare = bare
        self._branch = branch
        self._author = branch.author
        self._shadow_repo = ShadowRepo(sandbox)
        self._work_tree = WorkTree(sandbox)
        self._keeper = Keeper(sandbox, bare, branch.author)
        self._mover = Mover(sandbox, bare, branch)
        self._submodules = Submodules(sandbox, branch)
        self._state_file = sandbox.folder / STATE_FILE

    async def create(self, base_commit: str) -> None:
        """Makes the clone at a commit that the bare repository has. A finished clone is left as it is."""
        if self._state_file.exists() and self.clone.exists():
            return
        await self.remove()
        self.sandbox.create()
        await self._shadow_repo.create()
        await self._shadow_repo.receive(self._bare, base_commit, beyond=None)
        await self._shadow_repo.check_out(base_commit, base_commit)
        await self._mover.apply_state(WorkspaceState(base=base_commit, head=base_commit))

    async def check_out(self, commit: str) -> None:
        """Moves a new clone on to another commit. What set-up has made stays."""
        await self._mover.move(state := await self._state(commit), commit)
        await self._mover.apply_state(state)

    async def copy(self, source: "Workspace", base_commit: str, kept: str) -> None:
        """Copies the source workspace into this one, or checks out the kept commit if the source has been removed."""
        if self._state_file.exists() or not source._state_file.exists():
            await self.create(base_commit)
            if not source._state_file.exists():
                await self.check_out(kept)
            return
        await self.remove()
        self.sandbox.create()
        folder, state = self.sandbox.folder, await source._state()
        # In the source's sandbox, where no link that its model swaps in meanwhile can lead anywhere else.
        shell = Shell(replace(source.sandbox, also_writable=(folder,)))
        parts = (source.clone, source.sandbox.home, source._shadow_repo.path)
        await shell.run(shlex.join(["cp", "-RPp", *map(str, parts), str(folder)]), timeout_seconds=TIMEOUT_SECONDS)
        state.write(self._state_file)

    async def pack(self, base_commit: str, *, unless: str | None, whole: bool) -> Packed:
        """Packs a checkpoint, with uncommitted work if `whole`. It has no bundle if `unless` still describes it."""
        state = await self._state()
        tree = await self.fingerprint() if whole else f"{state.head}^{{tree}}"
        state.submodule_edits = await self._submodule_edits(state) if whole else {}
        if whole:
            await self._keeper.carry(state, onto=state.head)
        else:
            state.unkept = None
        if unless and describes(unless, state, tree):
            return Packed(unless, None, "", whole)
        description, bundle = await pack(self._shadow_repo, state, tree, self._author, limited=whole)
        base = await self._bare.merge_base(state.head, state.base_tip) if state.base_tip else None
        return Packed(description, bundle, await self._shadow_repo.diff(base or base_commit, tree), whole)

    async def restore(self, description: str, bundle: bytes) -> None:
        """Rebuilds the workspace from a checkpoint, which lacks ignored files and all that set-up had made."""
        state, work = await unpack(self._bare, description, bundle)
        await self.create(state.base)
        for commit in filter(None, (state.base_tip, work, state.head, state.unkept, *state.stashes.values())):
            await self._shadow_repo.receive(self._bare, commit, beyond=state.base)
        edits, submodules = state.submodule_edits, (await self._state()).submodules
        state = replace(state, left_edits={}, before_set_up=None, submodules=submodules, submodule_edits={})
        await self._mover.remove_stale_submodules(state, work)
        await self._shadow_repo.check_out(state.base, work)
        await self._mover.apply_state(state)
        await self._submodules.apply(state, edits)

    @asynccontextmanager
    async def setting_up(self) -> AsyncIterator[None]:
        """Records the changes made to the work tree inside the block as set-up's, so they are never committed."""
        state = await self._state()
        await self._keeper.carry(state, onto=state.head)
        if state.before_set_up is None:
            state.before_set_up = await self._work_tree.scan(state, state.head)
            state.nested_before_set_up = sorted(await self._work_tree.nested_repositories(state, state.before_set_up))
            state.submodule_edits = await self._submodule_edits(state)
            state.write(self._state_file)
        yield
        await self._submodules.record_leftovers(state, before=state.submodule_edits)
        edits = await self._work_tree.record_leftovers(state, state.before_set_up)
        state.left_edits |= {change.path: change.new for change in edits}
        state.before_set_up, state.submodule_edits, state.nested_before_set_up = None, {}, []
        await self._mover.apply_state(state)

    async def untracked(self) -> list[str]:
        """Every path that the last commit lacks, ignored or not. A wholly untracked folder ends in a slash."""
        state = await self._state()
        return [*await self._shadow_repo.untracked(state.head), *await self._submodules.untracked(state)]

    async def undeliverable(self) -> Undeliverable:
        """The work that `keep` leaves out, because nobody else could check it out."""
        state = await self._state()
        found = await self._work_tree.undeliverable(state)
        return found.but(edited_submodules=readable(await self._submodules.edits(state)))

    async def edited_by_set_up(self) -> list[str]:
        return list((await self._state()).left_edits)

    async def keep(self, kept: str, message: str, *, signoff: bool) -> str:
        """Commits the work tree on top of `kept`, into the bare repository. Returns `kept` if nothing has changed.

        If a sync left conflicts, the commit finishes that merge, whatever the work tree holds. A base commit that the
        model has merged becomes a parent. The model's own messages are remembered, and `message` stands in for none.
        """
        state = await self._state(kept)
        head, parents = await self._keeper.keep(state, kept, self._author.message(message, signoff=signoff))
        state.move_to(head)
        state.write(self._state_file)
        if head != kept:
            await self._shadow_repo.send(self._bare, head, beyond=parents)
        await self._mover.apply_state(state)
        return head

    async def keep_amended_message(self, kept: str) -> None:
        """Takes the message with which the model has amended `kept`, in a stage whose files are not kept."""
        state = await self._state(kept)
        await self._keeper.keep_amended_message(state, kept)
        state.write(self._state_file)

    async def leave_out_new_files(self, *, except_for: Collection[str]) -> None:
        """Records the files that the head lacks as leftovers, so that they are never committed."""
        state = await self._state()
        await self._work_tree.record_leftovers(state, state.head, except_for=except_for)
        state.write(self._state_file)

    async def show_base(self, tip: str) -> None:
        """Moves the model's `origin/<base>` to that commit, as `git fetch` would, and changes nothing else."""
        state = await self._state()
        if tip != state.bases[-1]:
            await self._shadow_repo.receive(self._bare, tip, beyond=state.bases[-1])
            state.base_tip = tip
            state.write(self._state_file)
            await update_base(self.shell, self._shadow_repo, self._branch, state)

    async def commit_message(self, kept: str, *, pushed: str | None) -> str | None:
        """One message from those of the model's commits whose work is not pushed yet. None if it made no commit."""
        return await Unpushed(self._bare, await self._state(), kept, pushed).message()

    async def squash(
        self,
        kept: str,
        *,
        pushed: str | None,
        base_commit: str,
        message: str,
        is_models: bool,
        signoff: bool,
        sign: Sign | None = None,
    ) -> str:
        """Makes one commit of all that `kept` has and the forge lacks, and makes it the head.

        If there is nothing new, the head is `pushed`, or before the first push the base. `is_models` says that the
        message came from `commit_message`, which then gives it again until the commit is pushed.
        """
        state = await self._state(kept)
        unpushed = Unpushed(self._bare, state, kept, pushed)
        head = await unpushed.squash(base_commit, self._author.message(message, signoff=signoff), self._author, sign)
        await self._shadow_repo.receive(self._bare, head, beyond=kept)
        state.messages[head] = [message] if is_models else []
        if await self._shadow_repo.changes(state.head, head):
            await self._mover.move(state, head)
        else:
            await self._keeper.carry(state, onto=head)
        state.git_is_outdated = True
        state.write(self._state_file)
        await self._mover.apply_state(state)
        return head

    async def unpushed(self, pushed: str | None) -> list[str]:
        """The files whose work, kept or not, is not in `pushed`. What came from the base or from people is no work."""
        state = await self._state()
        published = await Unpushed(self._bare, state, state.head, pushed).without_work(self._author)
        left_out = await self.undeliverable()
        return [*await self.changed_files(published), *left_out.moved_submodules, *left_out.nested_repositories]

    async def unpushed_stashes(self) -> list[str]:
        """The refs of what a sync or the model has stashed, but not of what a stage that may not edit has left."""
        state = await self._state()
        refs = [ref for ref in state.stashes if ref not in chain(*state.finished_stashes.values())]
        return [*refs, *await ModelGit(self.sandbox).stashes()]

    async def sync(
        self,
        kept: str,
        *,
        base_commit: str,
        pushed: str | None,
        branch_tip: str | None,
        base_tip: str,
        take_base: bool,
        leave_conflicts: bool,
        signoff: bool,
    ) -> Synced:
        """Merges in people's commits and the base. `pushed` is the last tip of the branch that `kept` includes.

        An unfinished merge stays as it is if it is still the one to make. Otherwise it is stashed.
        """
        state = await self._state(kept)
        sync = Sync(self._bare, self._branch, kept, leave_conflicts, signoff)
        if branch_tip:
            await sync.take_branch(branch_tip, pushed=pushed, base_tip=base_tip)
        await sync.take_base(base_tip, even_if_clean=take_base)
        if stays := (state.head, state.merge_on(state.head)) == (sync.head, sync.open_merge):
            await self._keeper.carry(state, onto=state.head)
        if base_tip != state.bases[-1]:
            await self._shadow_repo.receive(self._bare, base_tip, beyond=state.bases[-1])
            state.base_tip = base_tip
        if branch_tip and await self._bare.contains(sync.head, branch_tip):
            state.branch_tip = branch_tip
        saved_as = None
        if sync.unpushed:
            state.stashes[saved_as := stash_ref(f"unpushed-{sync.unpushed[:12]}")] = sync.unpushed
        if not stays:
            await self._mover.check_out_synced(state, sync.head, sync.open_merge)
        await self._mover.apply_state(state)
        return sync.result(await self._bare.merge_base(sync.head, base_tip) or base_commit, saved_as)

    async def unresolved(self) -> list[str]:
        """The files that still hold conflict markers from a merge, whether or not they were kept since."""
        state = await self._state()
        paths = await self._work_tree.conflicted(state)
        if state.marker_labels:
            tree = await self._work_tree.scan(state, state.head)
            paths += [change.path for change in await self._shadow_repo.marked(state.base, tree, state.marker_labels)]
        return list(readable(sorted(set(paths))))

    async def stash(self, kept: str, label: str) -> Stash | None:
        """Saves what differs from `kept` under a ref in the clone, then resets to `kept`, giving up any merge.

        If nothing differs, returns the last stash with that label.
        """
        state = await self._state(kept)
        if not (ref := await self._mover.stash(state, kept, label)):
            return None
        return Stash(ref=ref, files=tuple(changed_paths(await self._shadow_repo.changes(kept, state.stashes[ref]))))

    async def stashes(self) -> list[str]:
        """The refs of all stashes, which only this workspace has."""
        return list((await self._state()).stashes)

    async def changes(self, kept: str) -> list[str]:
        """The files of `kept` that are changed or gone."""
        scan = await self._work_tree.compare(await self._state(kept), kept)
        return changed_paths([change for change in scan.work if change.old != ABSENT])

    async def changed_files(self, base: str) -> list[str]:
        """Every file that differs from `base`, new ones too."""
        state = await self._state(base)
        in_submodules = chain(*(await self._submodules.edits(state)).values())
        return changed_paths([*(await self._work_tree.compare(state, base)).work, *in_submodules])

    async def changed_blobs(self, base: str) -> dict[str, str]:
        """The ID of the content of every file that differs from `base`, by its path. A deleted one has none."""
        work = (await self._work_tree.compare(await self._state(base), base)).work
        return {change.path: "" if change.new == ABSENT else change.new.split()[1] for change in work}

    async def fingerprint(self) -> str:
        """The ID of the tree that `keep` would commit now."""
        state = await self._state()
        return await self._work_tree.tree_to_commit(await self._work_tree.compare(state, state.head))

    async def diff(self, base: str) -> str:
        await self._state(base)
        return await self._shadow_repo.diff(base, await self.fingerprint())

    async def stop(self) -> None:
        await self.shell.stop()

    async def remove(self) -> None:
        await asyncio.to_thread(remove_workspace, self.sandbox.folder)

    async def _state(self, commit: str | None = None) -> WorkspaceState:
        """Reads the workspace state, and makes sure that the shadow repository has the commit."""
        if not self._state_file.exists():
            raise NotFound(f"The task has no clone at {self.clone}: it is not made yet, or was removed.")
        state = WorkspaceState.read(self._state_file)
        if commit and commit not in (state.base, state.head):
            await self._shadow_repo.receive(self._bare, commit, beyond=state.base)
        return state

    async def _submodule_edits(self, state: WorkspaceState) -> dict[str, str]:
        return {change.path: change.new for change in chain(*(await self._submodules.edits(state)).values())}


def remove_workspace(folder: Path) -> None:
    """Also kills the commands that run in it."""
    kill_marked(WORKSPACE_VARIABLE, str(folder))
    if not folder.exists():
        return
    (folder / STATE_FILE).unlink(missing_ok=True)  # first, so that half a clone never passes for a complete one
    # Go, for one, leaves its cache read-only.
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(folder)
