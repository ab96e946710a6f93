"""Finds what needs work on the task's own pull request, besides failed CI: a writer's feedback, or a conflict."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.branches import fetch_branches
from a2d2.activities.forge.thread import by_person, word_comment
from a2d2.adapters.forges.forge import Forge
from a2d2.domain.forge.comment_commands import command_line
from a2d2.domain.forge.issues import Comment
from a2d2.domain.forge.pulls import Feedback, Pull
from a2d2.domain.task.followed_pulls import PrFeedback
from a2d2.domain.text.lazy_text import Stored, code_block, lazy_text
from a2d2.domain.text.sanitize_input import fence, strip_hidden


async def find_pr_feedback(
    ctx: ActivityContext, forge: Forge, pull: Pull, comments: Sequence[Comment]
) -> list[PrFeedback]:
    """Returns the PR feedback that the task has not collected yet."""
    collected_ids, head, now = ctx.task.fix.collected_ids, pull.head_sha, datetime.now(UTC)
    found: list[PrFeedback] = []
    if head and pull.mergeable is False and f"conflict/{head}" not in collected_ids and await _conflicts(ctx, forge):
        text = lazy_text("model.base_conflicts", base=pull.base or ctx.assignment.base)
        found.append(PrFeedback(id=f"conflict/{head}", kind="conflict", head=head, due=now, text=text))
    due = now + timedelta(seconds=ctx.settings.watch.batch_seconds)
    for id, said in (await _feedback(ctx, forge, pull, comments)).items():
        text = lazy_text("model.comment", text=ctx.store(Stored(stored=f"feedback/{id}"), said))
        found.append(PrFeedback(id=id, kind="review", due=due, text=text))
    return found


async def _conflicts(ctx: ActivityContext, forge: Forge) -> bool:
    """Asks git whether the branch conflicts, since a forge also says unmergeable while it is working that out."""
    _, base_tip, branch_tip = await fetch_branches(ctx, forge)
    return bool(branch_tip and await ctx.bare.conflicts(branch_tip, base_tip))


async def _feedback(ctx: ActivityContext, forge: Forge, pull: Pull, comments: Sequence[Comment]) -> dict[str, str]:
    collected_ids, said = ctx.task.fix.collected_ids, {}
    for comment in filter(by_person, comments):
        id = f"comment-{comment.id}"
        if id not in collected_ids and not command_line(comment.body) and await forge.can_write(comment.author):
            said[id] = word_comment(comment, True, ctx.word)
    for item in await forge.feedback(pull.number):
        needs_work = item.verdict == "changes_requested" or (item.verdict is None and item.body.strip())
        by_a_person = not item.by_bot and item.key is None
        if item.id not in collected_ids and needs_work and by_a_person and await forge.can_write(item.author):
            said[item.id] = _word_feedback(ctx, item)
    return said


def _word_feedback(ctx: ActivityContext, item: Feedback) -> str:
    body = strip_hidden(item.body)
    if item.comment_id is None:
        key = "model.changes_requested_by" if item.verdict else "model.review_by"
        return fence(body, ctx.word(key, author=item.author))
    place = f"{item.path}:{item.line}" if item.line else item.path or ""
    source = ctx.word("model.inline_by", author=item.author, place=place, comment=item.comment_id)
    return fence(f"{code_block(item.hunk, 'diff')}\n\n{body}" if item.hunk else body, source)
