"""Finds the commit of a base branch that someone else's branch may be said to start from."""

from a2d2.adapters.git.bare import Bare


async def branch_point(bare: Bare, commit: str, base_tip: str) -> str | None:
    """The latest commit in `commit`'s history that is on the base's own line of first parents.

    A merge base will not do. The branch's author chooses it, and it may be a commit from the middle of a merged pull
    request, which nobody reviewed. Its set-up would then run with network.
    """
    later = (await bare.git("rev-list", "--first-parent", "--parents", base_tip, "--not", commit)).text
    if not later:
        return base_tip
    return next(iter(later.rpartition("\n")[2].split()[1:]), None)
