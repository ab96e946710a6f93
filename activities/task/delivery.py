"""From the clone to the pull request. Only the kept commit is checked and pushed."""

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.activities.task.acceptance import read_acceptance, word_verdicts
from a2d2.activities.task.syncing import refresh
from a2d2.activities.task.workspace import settle
from a2d2.adapters.git.bare import NotFastForward
from a2d2.domain.forge.pulls import Draft, Pull
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.rules.deliveries import Compared, Readied, is_ci_file
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, code_block, listing, phrase
from a2d2.domain.text.sanitize_output import defuse, defuse_description, defuse_plain


@activity.defn(name="ready_delivery")
async def ready_delivery(task: Task) -> Readied:
    desk = Desk(task)
    if not task.stage.edits and (files := await desk.workspace.changes(task.kept)):
        return Readied(refusal=phrase("model.unkept_changes", stage=task.stage.name, files=listing(files)))
    if files := await desk.workspace.unresolved():
        return Readied(refusal=phrase("model.unresolved", files=listing(files)))
    if folders := await desk.workspace.edited_submodules():
        return Readied(refusal=phrase("model.edited_submodules", folders=listing(folders)))
    return Readied(settled=await settle(desk, task.errand(Delivery).title))


@activity.defn(name="compare")
async def compare(task: Task) -> Compared:
    desk = Desk(task)
    refreshed = await refresh(desk, leave_conflicts=False)
    changed = await desk.bare.changed_files(refreshed.base_commit, refreshed.kept)
    ci_changes = await _ci_changes(desk, refreshed, set(filter(is_ci_file, changed)))
    return Compared(refreshed=refreshed, changed=bool(changed), ci_changes=ci_changes)


async def _ci_changes(desk: Desk, refreshed: Refreshed, files: set[str]) -> Stored | None:
    """Those that neither the base nor the branch has had, and so no person has seen."""
    kept = refreshed.kept
    if files and refreshed.pushed:
        files &= set(await desk.bare.changed_files(refreshed.pushed, kept))
    if not files:
        return None
    patch = await desk.bare.diff(refreshed.base_commit, kept, paths=sorted(files))
    return desk.store(Stored(stored=f"ci/{kept}"), desk.word("review.ci", patch=code_block(patch, "diff")))


@activity.defn(name="open_pull_request")
async def open_pull_request(task: Task) -> Pull | None:
    """None if somebody has pushed to the branch since it was compared."""
    desk, assignment, delivery = Desk(task), task.assignment, task.errand(Delivery)
    title, body = defuse_plain(delivery.title), _body(desk, delivery)
    draft = Draft(branch=assignment.branch, fork=assignment.fork, base=assignment.base, title=title, body=body)
    try:
        await desk.bare.push(await desk.branch_remote(), task.kept, assignment.branch)
    except NotFastForward:
        return None
    async with desk.forge() as forge:
        return await forge.publish_pull(draft, assignment.ref.number)


def _body(desk: Desk, delivery: Delivery) -> str:
    command = desk.redact(" ".join((delivery.check or "").split())).replace("`", "'")
    facts = {"command": command, "commit": desk.task.kept[:10]}
    if delivery.check_failed:
        check = phrase("pull.check_failed", **facts, why=defuse(desk.redact(desk.word.fill(delivery.check_failed))))
    else:
        check = phrase("pull.checked" if command else "pull.unchecked", **facts)
    body = defuse_description(f"{desk.read(delivery.body)}\n\n{word_verdicts(desk, read_acceptance(desk))}".strip())
    return desk.word("pull.body", body=body, number=desk.assignment.ref.number, check=check, spend=desk.bill())
