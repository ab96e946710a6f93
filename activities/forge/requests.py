"""Carries out the model's requests that need only the forge: watching a pull request, and replying to a review."""

import asyncio

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.forge_sync import read_followed
from a2d2.activities.registry import register
from a2d2.adapters.network.variables import NetworkRefused
from a2d2.adapters.relay.client import Denied, NotInstalled, ask_ticket
from a2d2.domain.errors import NotFound, Problem, Unavailable
from a2d2.domain.task.followed_pulls import Followed
from a2d2.domain.task.requests import ReviewReply, WatchRequest
from a2d2.domain.task.rules.fixes import Replied
from a2d2.domain.task.rules.forge_sync import WatchAnswer, describe
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Filler, LazyText, lazy_text
from a2d2.domain.text.sanitize_output import sanitize_comment

WATCH_TIMEOUT_SECONDS = 20


@register("watch_pull")
async def watch_pull(task: Task) -> WatchAnswer:
    ctx, request = ActivityContext(task), task.action(WatchRequest)
    followed = Followed(repository=request.repository, number=request.number)
    is_own = task.pull and (request.repository.key, request.number) == (ctx.repository.key, task.pull.number)

    def answer(status: str, **values: Filler) -> LazyText:
        return lazy_text(f"model.watch.{status}", repository=str(request.repository), number=request.number, **values)

    try:
        async with asyncio.timeout(WATCH_TIMEOUT_SECONDS):
            followed = await read_followed(ctx, followed)
            assert followed.pull
            if not followed.is_open:
                return WatchAnswer(answer=answer("ended", state=describe(followed.pull)))
            status, cause = await _ask_relay(ctx, followed)
    except (TimeoutError, Unavailable):
        return WatchAnswer(answer=answer("pending"), followed=None if is_own else followed.but(pull=None))
    except Problem as problem:
        return WatchAnswer(answer=answer("denied", cause=str(problem)))
    told = answer(status, state=describe(followed.pull), cause=cause)
    return WatchAnswer(answer=told, followed=None if is_own else followed)


async def _ask_relay(ctx: ActivityContext, followed: Followed) -> tuple[str, str]:
    """Returns the relay's status and its cause, for the model to pass on. Polling works whatever the relay says."""
    try:
        if ctx.settings.relay.url and followed.repository.traits.has_webhooks:
            await ask_ticket(ctx.settings, ctx.secrets, followed.repository)
    except NotInstalled as refusal:
        return "not_installed", refusal.install_url or ""
    except (Denied, NetworkRefused) as refusal:
        return "relay_denied", str(refusal)
    except Unavailable:
        pass
    return "watching", ""


@register("reply_to_review")
async def reply_to_review(task: Task) -> Replied | LazyText:
    """Returns a text for the model if nothing could be posted."""
    ctx, reply = ActivityContext(task), task.action(ReviewReply)
    assert task.pull, "the tool is refused without one"
    key, body = f"{ctx.assignment.id}/{reply.text.stored}", sanitize_comment(ctx.read(reply.text))
    try:
        async with ctx.forge() as forge:
            await forge.reply(task.pull.number, reply.comment, key, body)
    except NotFound:
        return lazy_text("model.no_such_comment", comment=reply.comment)
    return Replied(comment=reply.comment)
