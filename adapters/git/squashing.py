"""Makes one commit of a task's unpushed work, so that nothing which was added and deleted again is ever pushed.

It is worked out in the bare repository, from commits alone, so the same input always gives the same result.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from uuid import uuid4

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.messages import combine, storable
from a2d2.adapters.git.state import WorkspaceState

Sign = Callable[[str], Awaitable[str]]
"""Given an unsigned commit, makes the signed one. Both are in the bare repository."""


@dataclass(frozen=True)
class Unpushed:
    """The work that `kept` has, and that neither the task's branch on the forge nor the base has."""

    bare: Bare
    state: WorkspaceState
    kept: str
    pushed: str | None

    async def message(self) -> str | None:
        beyond = filter(None, [await self._branch_tip(), *self.state.bases])
        commits = (await self.bare.git("rev-list", "--topo-order", "--reverse", self.kept, "--not", *beyond)).text
        messages = [message for commit in commits.split() for message in self.state.messages.get(commit, ())]
        return combine(messages) if messages else None

    async def squash(self, base_commit: str, message: str, author: Identity, sign: Sign | None) -> str:
        parents = await self._parents(base_commit)
        if len(parents) == 1 and not await self.bare.changed_files(parents[0], self.kept):
            return parents[0]
        # Dated as `kept`, so that squashing again, or squashing the result, gives the same commit.
        date = await self.bare.git("rev-list", "--no-walk", "--no-commit-header", "--format=%aI", self.kept)
        arguments = ("commit-tree", *(f"-p{parent}" for parent in parents), f"{self.kept}^{{tree}}")
        made = await self.bare.git(
            "-c",
            "i18n.commitEncoding=UTF-8",
            *arguments,
            env=author.variables(date.text),
            stdin=storable(message).encode(),
        )
        commit = await self._hold(made.text)
        if not sign:
            return commit
        if (key := f"signed {commit}") not in self.state.commits:  # no two signatures are alike
            self.state.commits[key] = await self._hold(await sign(commit))
        return self.state.commits[key]

    async def without_work(self, author: Identity) -> str:
        """A commit of the files that the work tree would hold if the task had done nothing since its last push."""
        commit, *others = await self._parents(self.state.base)
        merge = self.state.merge_on(self.kept)
        for other in [*others, merge.theirs] if merge else others:
            tree = (await self.bare.merge(commit, other)).tree
            commit = await self.bare.commit(tree, (commit, other), "Merge\n", author)
        return commit

    async def _parents(self, base_commit: str) -> list[str]:
        """The branch's tip if there is one, and the newest base commit in `kept` unless that tip has it."""
        tip, base = await self._branch_tip(), await self._newest_base(base_commit)
        if tip is None or await self.bare.contains(base, tip):  # as after its first pull request was merged
            return [base]
        return [tip] if await self.bare.contains(tip, base) else [tip, base]

    async def _branch_tip(self) -> str | None:
        """`pushed`, or a later tip that a sync has taken in: people's commits, or a push whose reply was lost."""
        seen = self.state.branch_tip
        if seen and seen != self.pushed and await self.bare.contains(self.kept, seen):
            return self.pushed if self.pushed and await self.bare.contains(self.pushed, seen) else seen
        return self.pushed

    async def _newest_base(self, base_commit: str) -> str:
        """If the base branch was changed to one that is behind, that is still the commit which the task began at."""
        newest = await self.bare.merge_base(self.kept, self.state.bases[-1]) or base_commit
        for other in (base_commit, self.state.base):
            if (
                other != newest
                and await self.bare.contains(other, newest)
                and await self.bare.contains(self.kept, other)
            ):
                newest = other
        return newest

    async def _hold(self, commit: str) -> str:
        if not await self.bare.holds(commit):
            await self.bare.git("update-ref", f"refs/kept/{uuid4().hex}", commit)
        return commit
