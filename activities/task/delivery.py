"""Delivers the clone's work as a pull request. One commit is made, and only that is checked and pushed."""

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.branches import fetch_base
from a2d2.activities.forge.pull_text import draft_for, word_findings
from a2d2.activities.registry import register
from a2d2.activities.task.committing import find_concerns, make_commit
from a2d2.activities.task.syncing import refresh
from a2d2.activities.task.workspace import settle
from a2d2.adapters.git.bare import NotFastForward
from a2d2.domain.errors import ContentRefused, Problem
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.rules.deliveries import Compared, PushRefused, Readied, is_ci_file
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, code_block, lazy_text, listing
from a2d2.domain.text.sanitize_input import fence

LAST_OWN_PUSH = Stored(stored="last-own-push")


@register("ready_delivery")
async def ready_delivery(task: Task) -> Readied:
    ctx = ActivityContext(task)
    if refusal := await _undeliverable(ctx):
        return Readied(refusal=refusal)
    if not task.stage.edits:
        await ctx.workspace.keep_amended_message(task.kept)
    return Readied(settled=await settle(ctx))


async def _undeliverable(ctx: ActivityContext) -> LazyText | None:
    """Says what the work tree holds that a commit would leave out or should not have."""
    task = ctx.task
    if not task.stage.edits and (files := await ctx.workspace.changes(task.kept)):
        return lazy_text("model.unkept_changes", stage=task.stage.name, files=listing(files))
    if files := await ctx.workspace.unresolved():
        return lazy_text("model.unresolved", files=listing(files))
    found = await ctx.workspace.undeliverable()
    if folders := (*found.edited_submodules, *found.moved_submodules):
        return lazy_text("model.edited_submodules", folders=listing(folders))
    if found.nested_repositories:
        return lazy_text("model.nested_repositories", folders=listing(found.nested_repositories))
    return None


@register("compare")
async def compare(task: Task) -> Compared:
    """Takes in what people have pushed, makes the commit, and finds what in it needs a person's approval."""
    refreshed = await refresh(ActivityContext(task), leave_conflicts=False)
    ctx = ActivityContext(task.with_base(refreshed.base or task.assignment.base))
    changed = await ctx.bare.changed_files(refreshed.base_commit, refreshed.kept)
    if refreshed.conflicts or not changed:
        return Compared(refreshed=refreshed, changed=bool(changed))
    if refreshed.stashed:
        return Compared(refreshed=refreshed, changed=True, refusal=lazy_text("model.rewritten"))
    refreshed, refusal = await make_commit(ctx, refreshed, task.action(Delivery).title)
    if refusal or refreshed.kept == refreshed.pushed:
        return Compared(refreshed=refreshed, changed=True, refusal=refusal)
    concerns = await find_concerns(ctx, refreshed.kept)
    return Compared(refreshed=refreshed, changed=True, concerns=concerns, ci_changes=await _ci_changes(ctx, refreshed))


async def _ci_changes(ctx: ActivityContext, refreshed: Refreshed) -> Stored | None:
    """Stores the changes to CI files that are in neither the base nor the pushed branch, so no person has seen them."""
    kept = refreshed.kept
    files = set(filter(is_ci_file, await ctx.bare.changed_files(refreshed.base_commit, kept)))
    # A stranger's or a bot's CI files may have run without secrets so far, and would get them with a writer's push.
    seen = ctx.find(LAST_OWN_PUSH) if ctx.assignment.adopted else refreshed.pushed
    if files and seen and (seen == refreshed.pushed or await ctx.bare.holds(seen)):
        files &= set(await ctx.bare.changed_files(seen, kept))
    if not files:
        return None
    patch = await ctx.bare.diff(refreshed.base_commit, kept, paths=sorted(files))
    return ctx.store(Stored(stored=f"ci/{kept}"), ctx.word("review.ci", patch=code_block(patch, "diff")))


@register("open_pull_request")
async def open_pull_request(task: Task) -> Pull | PushRefused | None:
    """Pushes, and opens or updates the pull request. Returns None if somebody has pushed since `compare`."""
    ctx, assignment = ActivityContext(task), task.assignment
    if assignment.adopted and not await _is_as_last_seen(ctx):
        return None
    try:
        await ctx.bare.push(await ctx.branch_remote(), task.kept, assignment.branch)
    except NotFastForward:
        return None
    except ContentRefused as refusal:
        cause = fence(ctx.redact(str(refusal)), ctx.word("model.refusal_by"))
        return PushRefused(cause=ctx.store(Stored(stored=f"refused/{task.kept}"), cause))
    async with ctx.forge() as forge:
        if assignment.adopted:  # its text is its author's, so a2d2's findings go into a comment
            ctx.store(LAST_OWN_PUSH, task.kept)
            findings = word_findings(ctx, task.action(Delivery))
            await forge.post(assignment.ref.number, f"{assignment.id}/findings", findings)
            return await forge.pull(assignment.ref.number)
        # A review may have held the delivery for days, in which the base was renamed.
        base = assignment.base if task.open_pull else (await fetch_base(ctx, forge))[0]
        return await forge.publish_pull(draft_for(ctx, task.action(Delivery), base), assignment.ref.number)


async def _is_as_last_seen(ctx: ActivityContext) -> bool:
    """Whether an adopted branch is where `compare` found it. A push would bring back a deleted branch or commit."""
    task, ref = ctx.task, ctx.assignment.ref
    async with ctx.forge() as forge:
        pull = await forge.pull(ref.number)
    if pull.state == "merged":
        return False
    tip = (await ctx.bare.branches(await ctx.branch_remote())).get(ctx.assignment.branch)
    if pull.state != "open" or tip is None:
        raise Problem(ctx.word("cause.adopted_closed"))
    return tip in (task.pushed, task.kept)
