"""Turns the work tree, and what the model has done in its own .git, into a commit in the shadow repository."""

from contextlib import suppress

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.messages import UNKEPT_MESSAGE, combine, is_written
from a2d2.adapters.git.model_git import History, ModelGit
from a2d2.adapters.git.shadow_repo import Change, ShadowRepo, changed_paths
from a2d2.adapters.git.state import WorkspaceState
from a2d2.adapters.git.work_tree import WorkTree
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.domain.errors import Fault


class Keeper:
    """Its methods change the state that they are given, and leave it to the caller to save it."""

    def __init__(self, sandbox: Sandbox, bare: Bare, author: Identity) -> None:
        self._bare = bare
        self._author = author
        self._shadow_repo = ShadowRepo(sandbox)
        self._model_git = ModelGit(sandbox)
        self._work_tree = WorkTree(sandbox)

    async def keep(self, state: WorkspaceState, kept: str, message: str) -> tuple[str, list[str]]:
        """Commits the work on top of `kept`, unless there is none. Returns the head, and the parents that it needs."""
        history = await self._model_git.history(state)
        messages = _take_messages(state, history)
        await self._note_index(state)
        scan, merge = await self._work_tree.compare(state, kept), state.merge_on(kept)
        parents = [kept, merge.theirs] if merge else [await self._start(state, history, kept, scan.work)]
        parents += await self._merged_base(state, history, parents)
        head = kept
        if scan.work or len(parents) > 1:
            tree = await self._work_tree.tree_to_commit(scan)
            if (key := " ".join([*parents, tree])) not in state.commits:
                text = f"{combine(messages)}\n" if messages else message
                state.commits[key] = await self._shadow_repo.commit(tree, parents, text, self._author)
            head = state.commits[key]
            await self._shadow_repo.set_modes(scan.work)
            _forget_absorbed_submodules(state, scan.work)
        if messages:
            state.messages[head] = [*state.messages.get(head, ()), *messages]
        return head, parents

    async def keep_amended_message(self, state: WorkspaceState, kept: str) -> None:
        history = await self._model_git.history(state)
        if history.dropped and (messages := _take_messages(state, history)):
            state.messages[kept] = [*state.messages.get(kept, ()), *messages]

    async def carry(self, state: WorkspaceState, *, onto: str) -> None:
        """Saves what only the model's .git holds before that is reset, or left behind, though nothing is kept.

        It becomes one commit on top of `onto`, which has the head's files and becomes the head. The model's .git is
        then given that commit, so `keep` later reads it like any other.
        """
        history = await self._model_git.history(state)
        staged = await self._note_index(state)
        messages, merged = _take_messages(state, history), await self._merged_base(state, history, [state.head])
        unkept = None
        if messages or merged or staged:
            scan = await self._work_tree.compare(state, state.head)
            if messages or merged or scan.tree != await self._work_tree.scan_unstaged(state, state.checked_out):
                tree, text = await self._work_tree.tree_to_commit(scan), combine(messages or [UNKEPT_MESSAGE])
                unkept = await self._shadow_repo.commit(
                    tree, [onto, *merged], f"{text}\n", self._author, repeatable=True
                )
        state.rename_head(onto)
        state.unkept = unkept

    async def _note_index(self, state: WorkspaceState) -> list[Change]:
        """Records what is wrong in the model's index, which is about to be reset. Returns the other staged changes."""
        staged, links = await self._work_tree.staged(state, state.checked_out)
        if not state.git_is_outdated:
            state.unknown_links = {link.path: link.new for link in links}
            state.conflicted = await self._work_tree.conflicted(state)
        return staged

    async def _start(self, state: WorkspaceState, history: History, kept: str, work: list[Change]) -> str:
        """Returns `kept`, or the commit that the model has reset to in order to undo a merge of the base.

        With that merge as an ancestor, the commit would revert the base's changes.
        """
        if not (history.dropped and history.base and (merged := await self._bare.merge_base(kept, state.bases[-1]))):
            return kept
        oldest = next(iter(history.dropped))
        with suppress(Fault):  # the model's .git has named a commit that only it has
            if await self._bare.contains(history.base, merged) or not await self._bare.contains(kept, oldest):
                return kept
            if set(await self._bare.changed_files(history.base, merged)) & set(changed_paths(work)):
                return (await self._bare.git("rev-parse", f"{oldest}^")).text
        return kept

    async def _merged_base(self, state: WorkspaceState, history: History, parents: list[str]) -> list[str]:
        """The base commit that the model has merged or rebased onto, if these parents lack it."""
        if not (base := history.base) or base == state.base:
            return []
        try:
            if not await self._bare.contains(state.bases[-1], base):
                return []
        except Fault:  # the model's .git has named a commit that only it has
            return []
        return [] if any([await self._bare.contains(parent, base) for parent in parents]) else [base]


def _take_messages(state: WorkspaceState, history: History) -> list[str]:
    """The messages that the model has written, which replace those of the commits that it has rewritten.

    A rebase or `--amend --no-edit` only copies a message, which may be a placeholder, a person's, or pushed already.
    """
    made = [text for commit, text in history.made.items() if commit not in state.commits.values()]
    written = [text for text in made if is_written(text) and text not in history.dropped.values()]
    for commit, text in history.dropped.items():
        if written and text not in made:
            state.messages.pop(commit, None)
    return written


def _forget_absorbed_submodules(state: WorkspaceState, work: list[Change]) -> None:
    """Forgets the submodules whose files the clone now tracks itself, which would be emptied as stale ones are."""
    for folder in list(state.submodules):
        if any(change.path.startswith(f"{folder}/") for change in work):
            del state.submodules[folder]
