"""Sends a task's notifications, and posts its comments on the issue. Neither ever holds the task up."""

import asyncio

from temporalio import activity

from a2d2.activities.context import ActivityContext, HomeContext
from a2d2.activities.forge.comments import Comments
from a2d2.activities.forge.lessons import show_proposals
from a2d2.activities.forge.reminders import has_lapsed, word_reminder
from a2d2.activities.registry import register
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.notifications import notify
from a2d2.domain.errors import Problem
from a2d2.domain.failures import Failure
from a2d2.domain.task.notifications import Closing, Notification
from a2d2.domain.task.rules.notifications import Notified, due
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import state_and_reason
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.transcript import last_words

TITLES = {
    "review": "decision",
    "question": "decision",
    "block": "decision",
    "reminder": "reply",
    "ready": "ready",
    "unmerged": "unmerged",
    "done": "done",
    "stood_down": "stood_down",
}
EXCERPT_CHARACTERS = 300


@register("announce", needs_clone=False)
async def send_notifications(task: Task) -> Notified:
    """Notifies first and posts second, since the forge may be the very thing that has stopped the task."""
    ctx, pending = ActivityContext(task), due(task, activity.info().scheduled_time)
    posted = [each.id for each in pending if each.kind == "unmerged" and await has_lapsed(ctx, each)]
    pending = [notification for notification in pending if notification.id not in posted]
    for notification in pending:
        await _notify(ctx, notification)
    if not ctx.repository.traits.has_threads:
        return Notified(ids=(*posted, *(notification.id for notification in pending)))
    try:
        async with ctx.forge() as forge:
            if not task.conversation.side:
                await forge.post(task.assignment.ref.number, f"{ctx.assignment.id}/status", Comments(ctx).status())
            for notification in pending:
                await _post(ctx, forge, notification)
                posted.append(notification.id)
            if not task.conversation.side:
                await show_proposals(ctx, forge)
    except Problem as problem:
        return Notified(ids=tuple(posted), failure=Failure.of(problem), closes_comments=True)
    return Notified(ids=tuple(posted), closes_comments=True)


async def _post(ctx: ActivityContext, forge: Forge, notification: Notification) -> None:
    if notification.closing:
        await _close(ctx, forge, notification.closing)
    if notification.comment and notification.reaction:
        await forge.react(notification.comment, notification.reaction)
    is_reminder = notification.kind == "unmerged"
    if body := await word_reminder(ctx, forge, notification) if is_reminder else Comments(ctx).about(notification):
        await forge.post(
            notification.thread or ctx.assignment.ref.number, f"{ctx.assignment.id}/{notification.id}", body
        )


async def _close(ctx: ActivityContext, forge: Forge, closing: Closing) -> None:
    """Rewrites a comment, and any hint that pointed to it. What was never posted, or was deleted, stays away."""
    number, prefix, comments = ctx.assignment.ref.number, ctx.assignment.id, Comments(ctx)
    posted = {comment.key for comment in await forge.comments(number) if comment.own}
    if (key := f"{prefix}/{closing.id}") in posted:
        await forge.post(number, key, comments.closed(closing))
    if closing.kind == "review" and (key := f"{prefix}/hint/{closing.id.removeprefix('review/')}") in posted:
        await forge.post(number, key, comments.word("comment.closed.hint"))


async def _notify(ctx: ActivityContext, notification: Notification) -> None:
    if notification.kind not in TITLES or not ctx.settings.notify:
        return
    task, title = ctx.task, TITLES[notification.kind]
    heading = ctx.word(f"notification.{title}", number=task.assignment.ref.number)
    about = {"title": task.title, "stage": task.stage.name, "url": task.assignment.url}
    body = ctx.word("notification.body", **about, text=_excerpt(ctx, notification))
    await push_once(ctx, task.assignment.id, notification.id, heading, body, urgent=title == "decision")


async def push_once(ctx: HomeContext, run: str, id: str, heading: str, body: str, *, urgent: bool) -> None:
    """Sends to the URLs under `notify`, unless this run has sent the notification with this ID."""
    mark = Stored(stored=f"notified/{id}")
    if ctx.settings.notify and not ctx.journal.find(run, mark):
        await asyncio.to_thread(notify, ctx.settings.notify, heading, ctx.redact(body), urgent=urgent)
        ctx.journal.store(run, mark, heading)  # afterwards: across a crash, twice is better than never


def _excerpt(ctx: ActivityContext, notification: Notification) -> str:
    task = ctx.task
    match notification.kind:
        case "done" if task.ending and task.ending.summary:
            return clip(ctx.read(task.ending.summary), 1000)
        case "ready" | "unmerged" if task.pull:
            checks = ctx.word(f"change.checks.{task.pull.checks}")
            return ctx.word("notification.pull", checks=checks, url=task.pull.url)
        case "review" if task.review:
            return ctx.word("notification.review", subject=Comments(ctx).subject)
        case "question":
            text = task.question or ""
        case "reminder":
            text = last_words(ctx.journal.entries(task.conversation_id))
        case _:
            text = ""
    _, reason = state_and_reason(task)
    text = ctx.redact(text or (ctx.word.fill(reason) if reason else ""))
    return text if len(text) <= EXCERPT_CHARACTERS else f"{text[: EXCERPT_CHARACTERS - 1]}…"
