"""Words the reminder on a pull request that has waited. It is the only comment in which a2d2 mentions anyone."""

import re
from contextlib import suppress

from a2d2.activities.context import ActivityContext
from a2d2.adapters.forges.forge import Forge
from a2d2.domain.errors import Problem
from a2d2.domain.task.notifications import Notification

MOST_MENTIONS = 10
NAME = re.compile(r"[\w.-]+(/[\w.-]+)?", re.ASCII)


async def has_lapsed(ctx: ActivityContext, reminder: Notification) -> bool:
    """After the service was down, a reminder is due before the task has read what happened meanwhile."""
    assert reminder.thread, "a reminder is queued with its pull request"
    if ctx.settings.watch.remind_after_days is None:
        return True
    with suppress(Problem):  # posting fails too, and the next attempt asks again
        async with ctx.forge() as forge:
            return (await forge.pull(reminder.thread)).state != "open"
    return False


async def word_reminder(ctx: ActivityContext, forge: Forge, reminder: Notification) -> str:
    assert reminder.text, "a reminder is queued with its text"
    assert reminder.thread, "and with its pull request"
    text = ctx.word.fill(reminder.text)
    if names := await _reviewers(forge, reminder.thread):
        return ctx.word("comment.unmerged.to", mentions=" ".join(f"@{name}" for name in names), text=text)
    return text


async def _reviewers(forge: Forge, pull: int) -> list[str]:
    """Those who were asked, and the project's people who have reviewed. A mention would set a bot to work."""
    names = await forge.requested_reviewers(pull)
    for item in await forge.feedback(pull):
        if not (item.by_bot or item.key) and await forge.standing(item) != "outsider":
            names.append(item.author)
    own = (await forge.account()).login
    return [name for name in dict.fromkeys(names) if name != own and NAME.fullmatch(name)][:MOST_MENTIONS]
