"""Lessons in a thread: a writer's `remember`, `keep` and `drop`, and the comments that show the model's proposals.

These commands are the project's and not a task's, so whoever reads the thread carries them out.
"""

import asyncio
import logging
import textwrap
from collections.abc import Iterable
from datetime import timedelta

from a2d2.activities.context import ActivityContext, RepositoryContext
from a2d2.adapters.forges.forge import Forge
from a2d2.domain.errors import Forbidden, NotFound, Problem, Unavailable
from a2d2.domain.forge.comment_commands import CommandLine, KeptFeedback, command_line
from a2d2.domain.forge.issues import Comment, Standing
from a2d2.domain.forge.pulls import Feedback
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.lessons import Proposal
from a2d2.domain.task.followed_pulls import PrFeedback
from a2d2.domain.text.lazy_text import Stored, code_block
from a2d2.domain.text.sanitize_input import strip_hidden

LATENESS = timedelta(minutes=2)
COLUMNS = 80
"""A code block does not wrap, and the end of a long line would be approved unseen."""

logger = logging.getLogger(__name__)


async def handle_lesson_command(
    ctx: RepositoryContext, forge: Forge, thread: IssueRef, comment: Comment, line: CommandLine
) -> None:
    """Carries out a writer's command and answers it. Once carried out it is never again, as its line may be deleted."""
    mark, decided = _carried_out(comment), None
    if (refusal := ctx.journal.find(thread.workflow_id, mark)) is None:
        try:
            refusal, decided = "", await asyncio.to_thread(_carry_out, ctx, thread, comment.author, line)
        except Unavailable:
            raise
        except Problem as problem:
            refusal = ctx.redact(ctx.wording(thread)("lessons.refused", cause=str(problem)))
        ctx.journal.store(thread.workflow_id, mark, refusal)
    try:
        if refusal:
            await forge.post(thread.number, f"received/{comment.id}", refusal)
        if decided:
            await _show(ctx, forge, decided)
        await forge.react(comment.id, "confused" if refusal else "+1")
    except (Forbidden, NotFound) as problem:
        logger.warning("Comment %s on %s gets no answer: %s", comment.id, thread, problem)


async def handle_if_missed(ctx: ActivityContext, forge: Forge, thread: IssueRef, comment: Comment) -> None:
    """Handles a command from just before the task began, which the watch had yet to read and now leaves to the task."""
    since = ctx.assignment.started_at - timedelta(seconds=ctx.settings.watch.poll_seconds) - LATENESS
    line = command_line(comment.body) if comment.created_at >= since else None
    if not (line and line.is_about_lessons) or ctx.journal.find(thread.workflow_id, _carried_out(comment)) is not None:
        return
    if await forge.standing(comment) == "writer":
        await handle_lesson_command(ctx, forge, thread, comment, line)


def _carried_out(comment: Comment) -> Stored:
    """Names the mark of a command that was carried out. It holds the refusal, if there was one."""
    return Stored(stored=f"lesson-command/{comment.id}")


def _carry_out(ctx: RepositoryContext, thread: IssueRef, by: str, line: CommandLine) -> Proposal | None:
    """Returns the proposal that it decides, if any."""
    word = ctx.wording(thread)
    if any(map(command_line, line.text.splitlines())):
        raise Problem(word("lessons.second_command"))
    if line.verb == "remember":
        ctx.lessons.add(strip_hidden(line.text), word("lessons.source.comment", by=by, thread=str(thread)))
        return None
    return (ctx.lessons.keep if line.verb == "keep" else ctx.lessons.drop)(line.first_word, by)


async def show_proposals(ctx: ActivityContext, forge: Forge) -> None:
    """Posts the task's new proposals, and rewrites the comments of those that were decided elsewhere."""
    for proposal in ctx.lessons.proposals.all():
        if proposal.issue.number == ctx.assignment.ref.number:
            await _show(ctx, forge, proposal)


async def _show(ctx: RepositoryContext, forge: Forge, proposal: Proposal) -> None:
    key = f"lesson/{proposal.id}"
    owner, mark = proposal.issue.workflow_id, Stored(stored=key)
    if ctx.journal.find(owner, mark) != (None if proposal.state == "open" else "open"):
        return  # a comment is posted while the proposal is open, and rewritten once, when that is decided
    lesson = code_block(textwrap.fill(proposal.text, COLUMNS, break_on_hyphens=False), "text")
    word = ctx.wording(proposal.issue)
    body = word(f"lessons.comment.{proposal.state}", lesson=lesson, id=proposal.id, by=proposal.by or "")
    await forge.post(proposal.thread, key, body)
    ctx.journal.store(owner, mark, proposal.state)


def note_writers_reviews(
    ctx: ActivityContext,
    pr_feedback: Iterable[PrFeedback],
    kept: Iterable[KeptFeedback],
    reviews: Iterable[tuple[Feedback, Standing]],
) -> None:
    """Marks the feedback that a writer gave the model, since a member's reaches the inbox in the same form."""
    by_writers = {item.id for item, standing in reviews if standing == "writer"}
    ids = [each.id for each in pr_feedback if each.kind == "review" and not each.by_member]
    for id in *ids, *(each.id for each in kept if each.id in by_writers and each.intent == "plain"):
        ctx.store(Stored(stored=f"by-writer/feedback/{id}"), "")


def is_writers_review(ctx: ActivityContext, text: Stored) -> bool:
    return text.stored.startswith("feedback/") and ctx.find(Stored(stored=f"by-writer/{text.stored}")) is not None
