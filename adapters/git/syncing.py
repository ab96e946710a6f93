"""Works out the new head of a task's branch after others have pushed to it or to its base.

It is worked out in the bare repository, from commits alone, so the same input always gives the same result.
"""

from dataclasses import dataclass, field

from a2d2.adapters.git.bare import Bare, Merge
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.state import OpenMerge
from a2d2.domain.value import Value

MAX_COMMITS_TOLD = 30


class Synced(Value):
    kept: str
    base_commit: str
    """Where `kept` diverges from the base, so that a diff from it shows only the task's change."""
    theirs: tuple[str, ...] = ()
    """People's latest commits that were taken in, oldest first, each as "sha author: subject"."""
    saved_as: str | None = None
    """The ref in the clone with the unpushed work that an adopted branch lacks."""
    adopted: bool = False
    conflicts: tuple[str, ...] = ()


@dataclass
class Sync:
    """Merges in the remote branch, then the base, moving `head` as it goes."""

    bare: Bare
    branch: Branch
    head: str
    leave_conflicts: bool
    signoff: bool
    theirs: list[str] = field(default_factory=list)
    adopted: bool = False
    unpushed: str | None = None
    """The unpushed commit that was dropped when a rewritten branch was adopted."""
    conflicts: list[str] = field(default_factory=list)
    open_merge: OpenMerge | None = None

    async def take_branch(self, tip: str, *, pushed: str | None, base_tip: str) -> None:
        kept = self.head
        if pushed and await self._is_rewritten(tip, pushed):
            self.head, self.adopted = tip, True
            self.unpushed = None if await self.bare.contains(pushed, kept) else kept
        elif await self.bare.contains(kept, tip):
            return
        elif await self.bare.contains(tip, kept):
            self.head = tip
        else:
            merge = await self.bare.merge(kept, tip)
            self.conflicts = merge.conflicts
            if merge.conflicts and not self.leave_conflicts:
                return
            await self._take(tip, merge, f"Merge the commits pushed to {self.branch.name}")
        self.theirs = await self.bare.log(tip, beyond=(kept, base_tip), limit=MAX_COMMITS_TOLD)

    async def take_base(self, tip: str, *, even_if_clean: bool) -> None:
        """Merges in the base, unless the branch's merge is unfinished: a work tree holds only one open merge."""
        if self.open_merge or not (even_if_clean or self.leave_conflicts) or await self.bare.contains(self.head, tip):
            return
        if await self.bare.contains(tip, self.head):
            self.head = tip if even_if_clean else self.head
            return
        merge = await self.bare.merge(self.head, tip)
        if self.leave_conflicts if merge.conflicts else even_if_clean:
            self.conflicts += merge.conflicts
            await self._take(tip, merge, f"Merge {self.branch.base} into {self.branch.name}")

    def result(self, base_commit: str, saved_as: str | None) -> Synced:
        return Synced(
            kept=self.head,
            base_commit=base_commit,
            theirs=tuple(self.theirs),
            saved_as=saved_as,
            adopted=self.adopted,
            conflicts=tuple(self.conflicts),
        )

    async def _is_rewritten(self, tip: str, pushed: str) -> bool:
        if await self.bare.contains(tip, pushed):
            return False
        # Adopting the same rewrite twice would drop the work that was done on it in between.
        return await self.bare.contains(self.head, pushed) or not await self.bare.contains(self.head, tip)

    async def _take(self, tip: str, merge: Merge, subject: str) -> None:
        author = self.branch.author
        message = author.message(subject, signoff=self.signoff)
        commit = await self.bare.commit(merge.tree, (self.head, tip), message, author)
        if merge.conflicts:
            self.open_merge = OpenMerge(ours=self.head, theirs=tip, draft=commit, stages=merge.stages)
        else:
            self.head = commit
