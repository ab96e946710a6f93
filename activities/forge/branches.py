"""Fetches a task's branch and its base, which people may have renamed or replaced since the task began."""

from typing import NamedTuple

from a2d2.activities.context import ActivityContext, RepositoryContext
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.git.whole import fetch_branch, fetch_whole
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import IssueRef


class UntrustedBase(Problem):
    """An adopted pull request targets a branch that no writer is known to have chosen."""


class Fetched(NamedTuple):
    base: str
    """The base branch's present name."""
    base_tip: str
    branch_tip: str | None
    """None if the task's branch was never pushed, or is deleted."""


async def fetch_branches(ctx: ActivityContext, forge: Forge) -> Fetched:
    base, base_tip = await fetch_base(ctx, forge)
    if ctx.assignment.adopted:
        await require_trusted_base(ctx, forge, ctx.assignment.ref, base)
    await fetch_whole(ctx.bare, await forge.remote(), base_tip, earlier=ctx.task.base_commit)
    return Fetched(base, base_tip, await fetch_branch(ctx.bare, await ctx.branch_remote(), ctx.assignment.branch))


async def require_trusted_base(ctx: RepositoryContext, forge: Forge, pull: IssueRef, base: str) -> None:
    """Set-up comes from the base and runs with network, and a pull request's author can aim it at any branch."""
    named, default = ctx.settings.workspace.base, (await forge.facts()).default_branch
    if base in (named, default):
        return
    author = (await forge.issue(pull.number, or_pull=True)).author
    if not await forge.can_write(author):
        raise UntrustedBase(
            f"{pull} targets {base}, whose set-up would run with network, and {author}, who can choose the target, is "
            f"not known to have write access. Change the target to {named or default}, or name that branch as "
            "`workspace.base` if you trust it."
        )


async def fetch_base(ctx: ActivityContext, forge: Forge) -> tuple[str, str]:
    """Returns the name and tip of what the pull request targets, or before there is one, of the task's base."""
    remote, pull = await forge.remote(), ctx.task.open_pull
    name = (pull and (await forge.pull(pull.number)).base) or ctx.assignment.base
    if tip := await ctx.bare.fetch(remote, name):
        return name, tip
    if (renamed := await forge.renamed_branch(name)) and (tip := await ctx.bare.fetch(remote, renamed)):
        return renamed, tip
    # A forge that does not record renames, or a base that was merged and deleted.
    other = ctx.settings.workspace.base or (await forge.facts()).default_branch
    if (tip := await ctx.bare.fetch(remote, other)) and await ctx.bare.contains(tip, ctx.task.base_commit):
        return other, tip
    raise Problem(f"{ctx.repository} no longer has the branch {name}. Restore it, or name another as `workspace.base`.")
