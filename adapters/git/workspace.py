"""A task's clone, and what the product does with it. Each operation can be killed halfway and run again."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import chain
from pathlib import Path

from a2d2.adapters.git.bare import Bare, open_bare
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.clone import update_clone
from a2d2.adapters.git.gitmodules import Checkout, checkouts
from a2d2.adapters.git.ignores import CACHES, leftover_patterns
from a2d2.adapters.git.packing import Packed, describes, pack, unpack
from a2d2.adapters.git.shadow_repo import ABSENT, TIMEOUT_SECONDS, Change, Ledger
from a2d2.adapters.git.state import Notes, OpenMerge
from a2d2.adapters.git.submodules import Submodules
from a2d2.adapters.git.syncing import Sync, Synced
from a2d2.adapters.sandbox.processes import kill_marked
from a2d2.adapters.sandbox.sandbox import WORKSPACE_VARIABLE, Sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import Fault, NotFound
from a2d2.domain.task.assignment import Assignment
from a2d2.domain.value import Value

MAX_RESETS = 10
NOTES_FILE = "notes.json"


class Aside(Value):
    ref: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Snapshot:
    """The work tree, compared with a commit."""

    tree: str
    work: list[Change]
    residue: list[Change]
    """Tracked files that are as set-up left them."""


def open_workspace(home: Home, settings: Settings, assignment: Assignment, *, copy: str | None = None) -> "Workspace":
    """The task's own, or the throwaway copy of that name."""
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
        self._ledger = Ledger(sandbox)
        self._submodules = Submodules(sandbox, branch)
        self._notes_file = sandbox.folder / NOTES_FILE

    async def create(self, base_commit: str) -> None:
        """The commit must be in the bare repository. A finished clone is left as it is."""
        if self._notes_file.exists() and self.clone.exists():
            return
        await self.remove()
        self.sandbox.create()
        await self._ledger.create()
        await self._ledger.receive(self._bare, base_commit, beyond=None)
        await self._ledger.check_out(base_commit, base_commit)
        await self._settle(Notes(base=base_commit, head=base_commit))

    async def copy(self, source: "Workspace", base_commit: str, kept: str) -> None:
        """Becomes a copy of the source as it stands, or of the kept commit if the source has been removed."""
        if self._notes_file.exists() or not source._notes_file.exists():
            await self.create(base_commit)
            if not source._notes_file.exists():
                await self._move(notes := await self._notes(kept), kept)
                await self._settle(notes)
            return
        await self.remove()
        self.sandbox.create()
        folder, notes = self.sandbox.folder, await source._notes()
        # In the source's sandbox, where no link that its model swaps in meanwhile can lead anywhere else.
        shell = Shell(replace(source.sandbox, also_writable=(folder,)))
        parts = (source.clone, source.sandbox.home, source._ledger.path)
        await shell.run(shlex.join(["cp", "-RPp", *map(str, parts), str(folder)]), timeout_seconds=TIMEOUT_SECONDS)
        notes.write(self._notes_file)

    async def pack(self, base_commit: str, *, unless: str | None, whole: bool) -> Packed:
        """`unless` is the state of the last one."""
        notes = await self._notes()
        tree = await self.fingerprint() if whole else f"{notes.head}^{{tree}}"
        notes.submodule_edits = await self._submodule_edits(notes) if whole else {}
        if unless and describes(unless, notes, tree):
            return Packed(unless, None, "", whole)
        state, bundle = await pack(self._ledger, notes, tree, self._author, limited=whole)
        base = await self._bare.merge_base(notes.head, notes.base_tip) if notes.base_tip else None
        return Packed(state, bundle, await self._ledger.diff(base or base_commit, tree), whole)

    async def restore(self, state: str, bundle: bytes) -> None:
        """Becomes what was packed, but for ignored files and all that set-up had made."""
        notes, work = await unpack(self._bare, state, bundle)
        await self.create(notes.base)
        for commit in filter(None, (notes.base_tip, work, notes.head, *notes.asides.values())):
            await self._ledger.receive(self._bare, commit, beyond=notes.base)
        edits, submodules = notes.submodule_edits, (await self._notes()).submodules
        notes = replace(notes, left_edits={}, before_set_up=None, submodules=submodules, submodule_edits={})
        await self._leave_submodules(notes, work)
        await self._ledger.check_out(notes.base, work)
        await self._settle(notes)
        await self._submodules.apply(notes, edits)

    @asynccontextmanager
    async def setting_up(self) -> AsyncIterator[None]:
        """Whatever happens to the work tree inside is set-up's doing, and is never committed."""
        notes = await self._notes()
        if notes.before_set_up is None:
            notes.before_set_up = await self._scan(notes, notes.head)
            notes.submodule_edits = await self._submodule_edits(notes)
            notes.write(self._notes_file)
        yield
        await self._submodules.note_leftovers(notes, before=notes.submodule_edits)
        edits = await self._note_leftovers(notes, notes.before_set_up)
        notes.left_edits |= {change.path: change.new for change in edits}
        notes.before_set_up, notes.submodule_edits = None, {}
        await self._settle(notes)

    async def untracked(self) -> list[str]:
        """Every path that the last commit lacks, ignored or not. A folder of nothing else ends in a slash."""
        notes = await self._notes()
        return [*await self._ledger.untracked(notes.head), *await self._submodules.untracked(notes)]

    async def edited_submodules(self) -> list[str]:
        """The paths of the submodules whose files differ from their commits. No commit of the task can hold that."""
        return list(await self._submodules.edits(await self._notes()))

    async def edited_by_set_up(self) -> list[str]:
        return list((await self._notes()).left_edits)

    async def keep(self, kept: str, message: str, *, signoff: bool) -> str:
        """Commits the work tree on top of `kept`, into the bare repository. Returns `kept` if nothing has changed.

        If a sync left conflicts, the commit finishes that merge, whatever the work tree holds.
        """
        notes = await self._notes(kept)
        snapshot = await self._snapshot(notes, kept)
        notes.head = kept
        merge = notes.merge_on(kept)
        if snapshot.work or merge:
            tree, parents = await self._work_tree(snapshot), [kept, merge.theirs] if merge else [kept]
            if (key := " ".join([*parents, tree])) not in notes.commits:
                message = self._author.message(message, signoff=signoff)
                notes.commits[key] = await self._ledger.commit(tree, parents, message, self._author)
            notes.head = notes.commits[key]
            notes.write(self._notes_file)
            await self._ledger.send(self._bare, notes.head, beyond=parents)
        await self._settle(notes)
        return notes.head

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
        """Takes in people's commits and the base. `pushed` is the last tip of the branch that `kept` took in.

        An unfinished merge stays as it is if it is still the one to make. Otherwise it is set aside.
        """
        notes = await self._notes(kept)
        sync = Sync(self._bare, self._branch, kept, leave_conflicts, signoff)
        if branch_tip:
            await sync.take_branch(branch_tip, pushed=pushed, base_tip=base_tip)
        await sync.take_base(base_tip, even_if_clean=take_base)
        if base_tip != (notes.base_tip or notes.base):
            await self._ledger.receive(self._bare, base_tip, beyond=notes.base_tip or notes.base)
            notes.base_tip = base_tip
        saved_as = None
        if sync.unpushed:
            notes.asides[saved_as := _aside_ref(f"unpushed-{sync.unpushed[:12]}")] = sync.unpushed
        await self._follow(notes, sync.head, sync.open_merge)
        await self._settle(notes)
        return sync.result(await self._bare.merge_base(sync.head, base_tip) or base_commit, saved_as)

    async def unresolved(self) -> list[str]:
        """The files that still hold conflict markers from a sync, whether or not they were kept since."""
        notes = await self._notes()
        if not notes.marker_labels:
            return []
        return _names(await self._ledger.marked(notes.base, await self._scan(notes, notes.head), notes.marker_labels))

    async def set_aside(self, kept: str, label: str) -> Aside | None:
        """Saves what differs from `kept` under a ref in the clone, then resets to `kept`, giving up any merge.

        If nothing differs, the answer is whatever was last set aside with that label.
        """
        notes = await self._notes(kept)
        finished = notes.finished_asides.setdefault(label, [])
        ref = _aside_ref(label) + (f".{len(finished) + 1}" if finished else "")
        await self._reset(notes, kept, ref)
        for folder, edits in (await self._submodules.edits(notes)).items():
            await self._save(notes, kept, ref, edits)
            await self._submodules.undo(notes, folder, edits)
        notes.merge = None
        if ref in notes.asides:
            finished.append(ref)
        await self._settle(notes)
        if not finished:
            return None
        ref = finished[-1]
        return Aside(ref=ref, files=tuple(_names(await self._ledger.changes(kept, notes.asides[ref]))))

    async def asides(self) -> list[str]:
        """The refs of all that was set aside, which only this workspace has."""
        return list((await self._notes()).asides)

    async def changes(self, kept: str) -> list[str]:
        """The files of `kept` that are changed or gone."""
        snapshot = await self._snapshot(await self._notes(kept), kept)
        return _names([change for change in snapshot.work if change.old != ABSENT])

    async def changed_files(self, base: str) -> list[str]:
        """Every file that differs from `base`, new ones too."""
        notes = await self._notes(base)
        in_submodules = chain(*(await self._submodules.edits(notes)).values())
        return _names([*(await self._snapshot(notes, base)).work, *in_submodules])

    async def changed_blobs(self, base: str) -> dict[str, str]:
        """The ID of the content of every file that differs from `base`, by its path. A deleted one has none."""
        work = (await self._snapshot(await self._notes(base), base)).work
        return {change.path: "" if change.new == ABSENT else change.new.split()[1] for change in work}

    async def fingerprint(self) -> str:
        """Changes whenever what `keep` would commit does."""
        notes = await self._notes()
        return await self._work_tree(await self._snapshot(notes, notes.head))

    async def diff(self, base: str) -> str:
        await self._notes(base)
        return await self._ledger.diff(base, await self.fingerprint())

    async def stop(self) -> None:
        await self.shell.stop()

    async def remove(self) -> None:
        await asyncio.to_thread(remove_workspace, self.sandbox.folder)

    async def _notes(self, commit: str | None = None) -> Notes:
        """Also makes sure that the ledger has the commit."""
        if not self._notes_file.exists():
            raise NotFound(f"The task has no clone at {self.clone}: it is not made yet, or was removed.")
        notes = Notes.read(self._notes_file)
        if commit and commit not in (notes.base, notes.head):
            await self._ledger.receive(self._bare, commit, beyond=notes.base)
        return notes

    async def _settle(self, notes: Notes) -> None:
        """Brings the submodules, the tags and the model's .git up to date with the notes, and saves those."""
        clone, *submodules = await self._leave_submodules(notes, notes.checked_out)
        for submodule in submodules:
            await self._submodules.check_out(notes, submodule, partial(self._save_submodule, notes))
        await self._ledger.receive_tags(self._bare, [notes.base, notes.base_tip or notes.base])
        await update_clone(self.shell, self._ledger, self._branch, notes, clone)
        notes.write(self._notes_file)

    async def _leave_submodules(self, notes: Notes, commit: str) -> list[Checkout]:
        """Empties the submodules that the commit lacks. Returns the commit's checkouts."""
        wanted = await checkouts(self._bare, commit)
        for folder in sorted(notes.submodules.keys() - {each.folder for each in wanted}, reverse=True):
            await self._submodules.remove(notes, folder, partial(self._save_submodule, notes))
            notes.write(self._notes_file)
        return wanted

    async def _save_submodule(self, notes: Notes, edits: list[Change]) -> None:
        digest = sha256(repr(edits).encode()).hexdigest()[:12]
        await self._save(notes, notes.head, _aside_ref(f"submodule-{digest}"), edits)

    async def _submodule_edits(self, notes: Notes) -> dict[str, str]:
        return {change.path: change.new for change in chain(*(await self._submodules.edits(notes)).values())}

    async def _scan(self, notes: Notes, base: str) -> str:
        merge = notes.merge_on(base)  # the files that it brings are tracked, even if they match an ignore pattern
        return await self._ledger.scan(merge.draft if merge else base, [*CACHES, *notes.left_files])

    async def _snapshot(self, notes: Notes, commit: str) -> Snapshot:
        snapshot = Snapshot(await self._scan(notes, commit), [], [])
        for change in await self._ledger.changes(commit, snapshot.tree):
            (snapshot.residue if notes.left_edits.get(change.path) == change.new else snapshot.work).append(change)
        return snapshot

    async def _work_tree(self, snapshot: Snapshot) -> str:
        return await self._ledger.overlay(snapshot.tree, {change.path: change.old for change in snapshot.residue})

    async def _follow(self, notes: Notes, commit: str, merge: OpenMerge | None) -> None:
        """Moves the work tree to where a sync has ended, unless it is there."""
        if (notes.head, notes.merge_on(notes.head)) == (commit, merge):
            return
        target = merge.draft if merge else commit
        await self._ledger.receive(self._bare, target, beyond=notes.head)
        await self._move(notes, target)
        notes.head, notes.merge = commit, merge
        if merge:
            notes.marker_labels = sorted({*notes.marker_labels, merge.ours, merge.theirs})
            # People may have committed the very edit that set-up makes, and that is no residue.
            for change in await self._ledger.changes(commit, target):
                notes.left_edits.pop(change.path, None)
        notes.write(self._notes_file)

    async def _move(self, notes: Notes, commit: str) -> None:
        previous = notes.head
        await self._clear(notes, previous)
        await self._leave_submodules(notes, commit)
        await self._ledger.check_out(previous, commit)
        notes.head = commit

    async def _clear(self, notes: Notes, commit: str) -> None:
        """Leaves every tracked file as the commit has it, whatever set-up made of it."""
        snapshot = await self._snapshot(notes, commit)
        if snapshot.work:
            await self._reset(notes, commit, _aside_ref(f"loose-{snapshot.tree[:12]}"))
        if snapshot.residue:
            await self._ledger.check_out(commit, commit)
        notes.merge = None

    async def _reset(self, notes: Notes, commit: str, ref: str) -> None:
        # Restoring a .gitignore can bring more files to light.
        for _ in range(MAX_RESETS):
            snapshot = await self._snapshot(notes, commit)
            if not snapshot.work:
                notes.head = commit
                return
            await self._save(notes, commit, ref, snapshot.work)
            wanted = await self._ledger.overlay(commit, {change.path: change.new for change in snapshot.residue})
            await self._ledger.check_out(snapshot.tree, wanted)
        raise Fault(f"These files in {self.clone} change again after each reset: {', '.join(_names(snapshot.work))}")

    async def _save(self, notes: Notes, commit: str, ref: str, work: list[Change]) -> None:
        """What is saved already stands: a reset that was killed may have left half a file."""
        earlier = notes.asides.get(ref, commit)
        saved = {change.path for change in await self._ledger.changes(commit, earlier)}
        if entries := {change.path: change.new for change in work if change.path not in saved}:
            tree = await self._ledger.overlay(earlier, entries)
            notes.asides[ref] = await self._ledger.commit(tree, [commit], "Work that was set aside\n", self._author)
            notes.write(self._notes_file)

    async def _note_leftovers(self, notes: Notes, before: str) -> list[Change]:
        """Notes the files that are new since then, and returns the changes to the others."""
        changes = await self._ledger.changes(before, await self._scan(notes, before))
        if new := [change.path for change in changes if change.old == ABSENT]:
            notes.left_files += leftover_patterns(new, await self._ledger.folders(before))
        return [change for change in changes if change.old != ABSENT]


def _aside_ref(label: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", label)[:80]
    digest = "" if name and name == label else f"-{sha256(label.encode()).hexdigest()[:6]}"
    return f"refs/aside/{name}{digest}"


def _names(changes: list[Change]) -> list[str]:
    return [change.path.encode(errors="surrogateescape").decode(errors="replace") for change in changes]


def remove_workspace(folder: Path) -> None:
    """Also kills the commands that run in it."""
    kill_marked(WORKSPACE_VARIABLE, str(folder))
    if not folder.exists():
        return
    (folder / NOTES_FILE).unlink(missing_ok=True)  # first, so that half a clone never passes for a whole one
    # Go, for one, leaves its cache read-only.
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(folder)
