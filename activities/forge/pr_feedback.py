"""Finds what needs work on the task's own pull request, besides failed CI: reviews, or a conflict."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.branches import UntrustedBase, fetch_branches
from a2d2.activities.forge.images import with_images
from a2d2.activities.forge.thread import word_comment
from a2d2.adapters.forges.forge import Forge
from a2d2.domain.forge.addressing import Addressing
from a2d2.domain.forge.comment_commands import Intent, KeptFeedback, command_line
from a2d2.domain.forge.issues import Comment, Standing
from a2d2.domain.forge.pulls import Feedback, Pull
from a2d2.domain.forge.review_bots import is_finding
from a2d2.domain.images import without_tags
from a2d2.domain.task.followed_pulls import PrFeedback
from a2d2.domain.text.lazy_text import Stored, clip, code_block, lazy_text
from a2d2.domain.text.sanitize_input import fence, strip_hidden

Reviews = Sequence[tuple[Feedback, Standing]]

FINDING_CHARACTERS = 6000
FINDINGS_READ = 50
"""Only the latest count, so that a bot that comments on every line fills neither a context nor a payload."""


def find_bot_findings(ctx: ActivityContext, feedback: Sequence[Feedback]) -> list[PrFeedback]:
    """Returns the review bots' findings that are not collected yet. No command is read in them, nor any image."""
    due = datetime.now(UTC) + timedelta(seconds=ctx.settings.watch.batch_seconds)
    return [
        PrFeedback(id=item.id, kind="bot", due=due, text=lazy_text("model.bot_finding", text=_word_finding(ctx, item)))
        for item in list(filter(is_finding, feedback))[-FINDINGS_READ:]
        if item.id not in ctx.task.fix.collected_ids
    ]


def _word_finding(ctx: ActivityContext, item: Feedback) -> Stored:
    body = clip(without_tags(strip_hidden(item.body)).strip(), FINDING_CHARACTERS)
    return _store(ctx, item.id, _fenced(ctx, item, body, "review_bot"))


async def new_reviews(ctx: ActivityContext, forge: Forge, feedback: Sequence[Feedback]) -> Reviews:
    """Returns the writers' and members' reviews and inline comments that say something, and are not collected yet."""
    return [
        (item, standing)
        for item in feedback
        if item.id not in ctx.task.fix.collected_ids
        and (item.verdict == "changes_requested" or item.body.strip())
        and not (item.by_bot or item.key)
        and (standing := await forge.standing(item)) != "outsider"
    ]


async def find_kept_feedback(
    ctx: ActivityContext, forge: Forge, pull: Pull, reviews: Reviews, addressing: Addressing
) -> list[KeptFeedback]:
    """Picks those that start no round. The note of an approving review is one."""
    return [
        KeptFeedback(
            id=item.id,
            text=_store(ctx, item.id, await _word_feedback(ctx, forge, pull, item, standing)),
            intent=_intent(item, addressing),
        )
        for item, standing in reviews
        if not _needs_work(item, addressing)
    ]


def _needs_work(item: Feedback, addressing: Addressing) -> bool:
    return item.verdict != "approved" and _intent(item, addressing) == "plain"


async def find_pr_feedback(
    ctx: ActivityContext,
    forge: Forge,
    pull: Pull,
    comments: Sequence[Comment],
    reviews: Reviews,
    addressing: Addressing,
) -> list[PrFeedback]:
    """Returns the PR feedback that the task has not collected yet."""
    collected_ids, head, now = ctx.task.fix.collected_ids, pull.head_sha, datetime.now(UTC)
    found: list[PrFeedback] = []
    if head and pull.mergeable is False and f"conflict/{head}" not in collected_ids and await _conflicts(ctx, forge):
        text = lazy_text("model.base_conflicts", base=pull.base or ctx.assignment.base)
        found.append(PrFeedback(id=f"conflict/{head}", kind="conflict", head=head, due=now, text=text))
    due = now + timedelta(seconds=ctx.settings.watch.batch_seconds)
    in_reviews = {
        item.id: (await _word_feedback(ctx, forge, pull, item, standing), standing)
        for item, standing in reviews
        if _needs_work(item, addressing)
    }
    for id, (said, standing) in (await _comments(ctx, forge, comments, addressing) | in_reviews).items():
        text = lazy_text("model.comment", text=_store(ctx, id, said))
        found.append(PrFeedback(id=id, kind="review", due=due, text=text, by_member=standing == "member"))
    return found


async def _conflicts(ctx: ActivityContext, forge: Forge) -> bool:
    """Asks git whether the branch conflicts, since a forge also says unmergeable while it is working that out."""
    try:
        _, base_tip, branch_tip = await fetch_branches(ctx, forge)
    except UntrustedBase:  # the round will block with it, while the sync must go on reading people's commands
        return True
    return bool(branch_tip and await ctx.bare.conflicts(branch_tip, base_tip))


async def _comments(
    ctx: ActivityContext, forge: Forge, comments: Sequence[Comment], addressing: Addressing
) -> dict[str, tuple[str, Standing]]:
    """Words the plain comments. `read_new_comments` takes the others."""
    said: dict[str, tuple[str, Standing]] = {}
    for comment in (each for each in comments if each.by_person):
        if (id := f"comment-{comment.id}") in ctx.task.fix.collected_ids or command_line(comment.body):
            continue
        if addressing.intent(comment.body) == "plain" and (standing := await forge.standing(comment)) != "outsider":
            said[id] = await word_comment(ctx, forge, comment, standing), standing
    return said


def _intent(item: Feedback, addressing: Addressing) -> Intent:
    """Reads a review's intent. No command counts in a review, and one that requests changes gets them regardless."""
    intent = "misplaced_command" if command_line(item.body) else addressing.intent(item.body)
    return "plain" if intent == "misplaced_command" and item.verdict == "changes_requested" else intent


def _store(ctx: ActivityContext, id: str, text: str) -> Stored:
    return ctx.store(Stored(stored=f"feedback/{id}"), text)


async def _word_feedback(ctx: ActivityContext, forge: Forge, pull: Pull, item: Feedback, standing: Standing) -> str:
    return _fenced(ctx, item, await with_images(ctx, forge, item.body, item.origin(pull.number)), standing)


def _fenced(ctx: ActivityContext, item: Feedback, body: str, standing: Standing | Literal["review_bot"]) -> str:
    tag: Literal["untrusted", "maintainer"] = "untrusted" if standing == "review_bot" else "maintainer"
    who = {"author": item.author, "standing": ctx.word(f"model.{standing}")}
    if item.comment_id is None:
        key = "model.changes_requested_by" if item.verdict else "model.review_by"
        return fence(body, ctx.word(key, **who), tag)
    place = f"{item.path}:{item.line}" if item.line else item.path or ""
    source = ctx.word("model.inline_by", **who, place=place, comment=item.comment_id)
    hunk = [fence(code_block(item.hunk, "diff"), ctx.word("model.hunk_by"))] if item.hunk else []
    return "\n".join([fence(body, source, tag), *hunk])
