"""Delivers the clone's work as a pull request. Only the kept commit is checked and pushed."""

from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.activities.task.acceptance import read_acceptance, word_verdicts
from a2d2.activities.task.syncing import refresh
from a2d2.activities.task.workspace import settle
from a2d2.adapters.git.bare import NotFastForward
from a2d2.domain.forge.pulls import Draft, Pull
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.rules.deliveries import Compared, Readied, is_ci_file
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, code_block, lazy_text, listing
from a2d2.domain.text.sanitize_output import sanitize_comment, sanitize_description, sanitize_plain


@register("ready_delivery")
async def ready_delivery(task: Task) -> Readied:
    ctx = ActivityContext(task)
    if not task.stage.edits and (files := await ctx.workspace.changes(task.kept)):
        return Readied(refusal=lazy_text("model.unkept_changes", stage=task.stage.name, files=listing(files)))
    if files := await ctx.workspace.unresolved():
        return Readied(refusal=lazy_text("model.unresolved", files=listing(files)))
    if folders := (await ctx.workspace.undeliverable()).edited_submodules:
        return Readied(refusal=lazy_text("model.edited_submodules", folders=listing(folders)))
    return Readied(settled=await settle(ctx, task.action(Delivery).title))


@register("compare")
async def compare(task: Task) -> Compared:
    ctx = ActivityContext(task)
    refreshed = await refresh(ctx, leave_conflicts=False)
    changed = await ctx.bare.changed_files(refreshed.base_commit, refreshed.kept)
    ci_changes = await _ci_changes(ctx, refreshed, set(filter(is_ci_file, changed)))
    return Compared(refreshed=refreshed, changed=bool(changed), ci_changes=ci_changes)


async def _ci_changes(ctx: ActivityContext, refreshed: Refreshed, files: set[str]) -> Stored | None:
    """Stores the changes to CI files that are in neither the base nor the pushed branch, so no person has seen them."""
    kept = refreshed.kept
    if files and refreshed.pushed:
        files &= set(await ctx.bare.changed_files(refreshed.pushed, kept))
    if not files:
        return None
    patch = await ctx.bare.diff(refreshed.base_commit, kept, paths=sorted(files))
    return ctx.store(Stored(stored=f"ci/{kept}"), ctx.word("review.ci", patch=code_block(patch, "diff")))


@register("open_pull_request")
async def open_pull_request(task: Task) -> Pull | None:
    """Pushes, and opens or updates the pull request. Returns None if somebody has pushed since `compare`."""
    ctx, assignment, delivery = ActivityContext(task), task.assignment, task.action(Delivery)
    title, body = sanitize_plain(delivery.title), _body(ctx, delivery)
    draft = Draft(branch=assignment.branch, fork=assignment.fork, base=assignment.base, title=title, body=body)
    try:
        await ctx.bare.push(await ctx.branch_remote(), task.kept, assignment.branch)
    except NotFastForward:
        return None
    async with ctx.forge() as forge:
        return await forge.publish_pull(draft, assignment.ref.number)


def _body(ctx: ActivityContext, delivery: Delivery) -> str:
    command = ctx.redact(" ".join((delivery.check or "").split())).replace("`", "'")
    facts = {"command": command, "commit": ctx.task.kept[:10]}
    if delivery.check_failed:
        check = lazy_text(
            "pull.check_failed", **facts, why=sanitize_comment(ctx.redact(ctx.word.fill(delivery.check_failed)))
        )
    else:
        check = lazy_text("pull.checked" if command else "pull.unchecked", **facts)
    body = sanitize_description(f"{ctx.read(delivery.body)}\n\n{word_verdicts(ctx, read_acceptance(ctx))}".strip())
    return ctx.word("pull.body", body=body, number=ctx.assignment.ref.number, check=check, spend=ctx.bill())
