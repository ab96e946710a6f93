"""From the clone to the pull request. Only the kept commit is checked and pushed."""

from temporalio import activity

from a2d2.activities.agent.work_tools import describe_output
from a2d2.activities.desk import Desk
from a2d2.activities.workspace import settle
from a2d2.domain.phrases import Stored, code_block, listing, phrase
from a2d2.domain.pulls import Draft, Pull
from a2d2.domain.requests import Delivery
from a2d2.domain.rules.deliveries import Checked, Readied, is_ci_file
from a2d2.domain.task import Task


@activity.defn
async def ready_delivery(task: Task) -> Readied:
    desk = Desk(task)
    if not task.stage.edits and (files := await desk.workspace.changes(task.kept)):
        return Readied(refusal=phrase("model.unkept_changes", stage=task.stage.name, files=listing(files)))
    settled = await settle(desk, task.errand(Delivery).title)
    if not await desk.bare.changed_files(task.base_commit, settled.kept):
        return Readied(settled=settled, refusal=phrase("model.no_change"))
    return Readied(settled=settled, ci_changes=await _ci_changes(desk, settled.kept))


async def _ci_changes(desk: Desk, kept: str) -> Stored | None:
    """Those that neither the base nor the branch has had, and so no person has seen."""
    task = desk.task
    files = set(filter(is_ci_file, await desk.bare.changed_files(task.base_commit, kept)))
    if task.pushed:
        files &= set(await desk.bare.changed_files(task.pushed, kept))
    if not files:
        return None
    patch = await desk.bare.diff(task.base_commit, kept, paths=sorted(files))
    return desk.store(Stored(stored=f"ci/{kept}"), desk.word("review.ci", patch=code_block(patch, "diff")))


@activity.defn
async def run_check(task: Task) -> Checked:
    desk = Desk(task)
    command, seconds = desk.settings.workspace.check, desk.settings.runtime.command_timeout_seconds
    if command is None:
        return Checked(command=None)
    output = await desk.workspace.check(task.kept, command, seconds)
    if output.exit_code == 0:
        return Checked(command=command)
    said = desk.store(Stored(stored=f"check/{task.stages_left}"), describe_output(output, seconds, desk.word))
    return Checked(command=command, refusal=phrase("model.check_failed", command=command, output=said))


@activity.defn
async def open_pull_request(task: Task) -> Pull:
    desk, assignment, delivery = Desk(task), task.assignment, task.errand(Delivery)
    draft = Draft(
        branch=assignment.branch,
        fork=assignment.fork,
        base=assignment.base,
        title=delivery.title,
        body=_body(desk, delivery),
    )
    await desk.bare.push(await desk.branch_remote(), task.kept, assignment.branch)
    async with desk.forge() as forge:
        return await forge.publish_pull(draft, assignment.ref.number)


def _body(desk: Desk, delivery: Delivery) -> str:
    spend = desk.journal.spend(desk.assignment.id)
    bill = phrase(
        "pull.spend" if spend.usd is None else "pull.spend_priced",
        usd=f"{spend.usd or 0:.2f}",
        calls=spend.calls,
        input_tokens=f"{spend.input_tokens:,}",
        output_tokens=f"{spend.output_tokens:,}",
    )
    command = desk.redact(" ".join((delivery.check or "").split()))
    check = phrase("pull.checked" if command else "pull.unchecked", command=command, commit=desk.task.kept[:10])
    return desk.word("pull.body", body=delivery.body, number=desk.assignment.ref.number, check=check, spend=bill)
