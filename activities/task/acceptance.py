"""Stores and words a task's acceptance criteria, and finds what is still open."""

from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.domain.task.acceptance import Acceptance, Charter
from a2d2.domain.task.rules.completion import Open, merged_commit
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text

ACCEPTANCE = Stored(stored="acceptance")


def read_acceptance(ctx: ActivityContext) -> Acceptance:
    return Acceptance.model_validate_json(ctx.find(ACCEPTANCE) or "{}")


def save_acceptance(ctx: ActivityContext, acceptance: Acceptance) -> None:
    ctx.store(ACCEPTANCE, acceptance.model_dump_json())


def word_charter(ctx: ActivityContext, charter: Charter) -> str:
    criteria = "\n".join(f"{number}. {text}" for number, text in enumerate(charter.criteria, start=1))
    spec = f"{ctx.word('acceptance.spec', spec=charter.spec)}\n\n" if charter.spec else ""
    return ctx.word("acceptance.charter", version=charter.version, goal=charter.goal, spec=spec, criteria=criteria)


def word_verdicts(ctx: ActivityContext, acceptance: Acceptance) -> str:
    """Returns a checklist of the criteria, or nothing if there are none."""
    if acceptance.charter is None:
        return ""
    lines = (
        ctx.word(
            "acceptance.met" if each.met else "acceptance.failed" if each.passed is False else "acceptance.open",
            text=" ".join(each.text.split()),
            evidence=" ".join(each.evidence.split()),
        )
        for each in acceptance.criteria
    )
    key = "acceptance.approved" if acceptance.charter == acceptance.approved else "acceptance.unapproved"
    return ctx.word(key, version=acceptance.charter.version, lines="\n".join(lines))


def word_for_review(ctx: ActivityContext) -> str:
    """Returns the text for a review: the whole charter until it is approved, and the checklist once it has verdicts."""
    acceptance = read_acceptance(ctx)
    is_new = acceptance.charter != acceptance.approved
    charter = word_charter(ctx, acceptance.charter) if acceptance.charter and is_new else ""
    verdicts = word_verdicts(ctx, acceptance) if acceptance.verdicts or not is_new else ""
    return "\n\n".join(filter(None, [charter, verdicts]))


@register("find_open_after_merge")
async def find_open_after_merge(task: Task) -> Open:
    """An adopted pull request is all of its task, and its branch is not the task's to deliver from again."""
    return () if task.assignment.adopted else await _find_open(ActivityContext(task))


@register("find_open")
async def find_open(task: Task) -> Open:
    open = await _find_open(ActivityContext(task))
    delivered = merged_commit(task) or any(subtask.state == "done" for subtask in task.subtasks)
    return open or (() if delivered else (lazy_text("acceptance.nothing_merged"),))


async def _find_open(ctx: ActivityContext) -> Open:
    task, merged = ctx.task, merged_commit(ctx.task)
    open: list[LazyText] = [
        lazy_text("acceptance.unmet", number=each.number, text=each.text)
        for each in read_acceptance(ctx).criteria
        if not each.met
    ]
    open += [lazy_text("acceptance.unfinished", number=each.number) for each in task.subtasks if each.state == "open"]
    # Since a merge, kept may have moved only by taking in the base, which is no change of the task's own.
    own_changes = task.kept != merged and await ctx.bare.changed_files(task.base_commit, task.kept)
    unkept_files = await ctx.workspace.changed_files(task.kept) if task.stage.edits else []
    if own_changes or unkept_files:
        open.append(lazy_text("acceptance.unmerged"))
    return tuple(open)
