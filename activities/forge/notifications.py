"""Telling people: by notification, and on the issue. Neither ever holds a task up."""

import asyncio

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.activities.forge.comments import Comments
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.notifications import notify
from a2d2.domain.errors import Failure, Problem
from a2d2.domain.task.notifications import Notice
from a2d2.domain.task.rules.notifications import Announced, due
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import standing
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.transcript import last_words

TITLES = {
    "review": "decision",
    "question": "decision",
    "block": "decision",
    "reminder": "reply",
    "ready": "ready",
    "done": "done",
}
EXCERPT_CHARACTERS = 300


@activity.defn(name="announce")
async def announce(task: Task) -> Announced:
    """Notifications go first, since the forge may be the very thing that has stopped the task."""
    desk, notices, posted = Desk(task), due(task, activity.info().scheduled_time), []
    for notice in notices:
        await _notify(desk, notice)
    if desk.repository.kind == "local":
        return Announced(ids=tuple(notice.id for notice in notices))
    try:
        async with desk.forge() as forge:
            if not task.conversation.aside:
                await forge.post(task.assignment.ref.number, f"{desk.assignment.id}/status", Comments(desk).status())
            for notice in notices:
                await _post(desk, forge, notice)
                posted.append(notice.id)
    except Problem as problem:
        return Announced(ids=tuple(posted), failure=Failure.of(problem))
    return Announced(ids=tuple(posted))


async def _post(desk: Desk, forge: Forge, notice: Notice) -> None:
    if notice.comment and notice.reaction:
        await forge.react(notice.comment, notice.reaction)
    if body := Comments(desk).about(notice):
        await forge.post(notice.thread or desk.assignment.ref.number, f"{desk.assignment.id}/{notice.id}", body)


async def _notify(desk: Desk, notice: Notice) -> None:
    mark = Stored(stored=f"notified/{notice.id}")
    if notice.kind not in TITLES or not desk.settings.notify or desk.find(mark):
        return
    task, title = desk.task, TITLES[notice.kind]
    heading = desk.word(f"notification.{title}", number=task.assignment.ref.number)
    about = {"title": task.title, "stage": task.stage.name, "url": task.assignment.url}
    body = desk.redact(desk.word("notification.body", **about, text=_excerpt(desk, notice)))
    await asyncio.to_thread(notify, desk.settings.notify, heading, body, urgent=title == "decision")
    desk.store(mark, heading)  # afterwards: across a crash, twice is better than never


def _excerpt(desk: Desk, notice: Notice) -> str:
    task = desk.task
    match notice.kind:
        case "done" if task.ending and task.ending.summary:
            return clip(desk.read(task.ending.summary), 1000)
        case "ready" if task.pull:
            return f"{desk.word(f'change.checks.{task.pull.checks}')}: {task.pull.url}"
        case "review" if task.review:
            return desk.word("notification.review", subject=Comments(desk).subject)
        case "question":
            text = task.question or ""
        case "reminder":
            text = last_words(desk.journal.entries(task.conversation_id))
        case _:
            text = ""
    _, reason = standing(task)
    text = desk.redact(text or (desk.word.fill(reason) if reason else ""))
    return text if len(text) <= EXCERPT_CHARACTERS else f"{text[: EXCERPT_CHARACTERS - 1]}…"
