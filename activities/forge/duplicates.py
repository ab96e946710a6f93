"""Finds other people's pull requests for a task's issue: the open ones at its start, and one that has closed it."""

from contextlib import suppress

from a2d2.activities.context import ActivityContext
from a2d2.adapters.forges.forge import Forge
from a2d2.domain.errors import Problem
from a2d2.domain.forge.issue_history import LinkedPull
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, lazy_text
from a2d2.domain.text.sanitize_output import code_span

DUPLICATES = Stored(stored="duplicates")
PULLS_SHOWN = 10


async def with_duplicates(ctx: ActivityContext, forge: Forge, earlier: Task | None) -> tuple[Task, tuple[str, ...]]:
    """Returns the new task, with the text of a review if it has to ask; and a warning if the forge would not say."""
    task, assignment = ctx.task, ctx.assignment
    if assignment.adopted:
        return task, ()
    try:
        history = await forge.issue_history(assignment.ref.number, assignment.id)
    except Problem as problem:
        return task, (ctx.word("warning.duplicates_unknown", cause=ctx.redact(str(problem))),)
    own = earlier.pull.number if earlier and earlier.pull else None
    pulls = [pull for pull in history.pulls if pull.is_open and not pull.by_a2d2 and pull.number != own]
    if not pulls:
        return task, ()
    lines = "\n".join(_word_pull(ctx, pull) for pull in pulls[:PULLS_SHOWN])
    return task.but(duplicates=ctx.store(DUPLICATES, ctx.word("review.duplicate", pulls=lines, url=pulls[0].url))), ()


def _word_pull(ctx: ActivityContext, pull: LinkedPull) -> str:
    """Anyone can open a pull request, so its title is shown as code."""
    title = code_span(" ".join(pull.title.split()))
    return ctx.word("review.duplicate_pull", url=pull.url, author=code_span(pull.author), title=title)


async def find_closer(ctx: ActivityContext, forge: Forge, own: Pull | None) -> LinkedPull | None:
    """Returns the other pull request that closed the task's issue. Without an answer the task only pauses."""
    task = ctx.task
    goes_on_anyway = not task.issue_open and task.pause != lazy_text("reason.issue_closed")
    if task.assignment.adopted or goes_on_anyway or (own and own.state == "merged" and task.pushed):
        return None
    with suppress(Problem):
        closer = (await forge.issue_history(task.assignment.ref.number, task.assignment.id)).closed_by
        if closer and not closer.of_this_run and not (own and own.number == closer.number):
            return closer
    return None
