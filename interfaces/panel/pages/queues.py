"""The queues, and all that `a2d2 queue` can do to one."""

import os
from typing import Literal

from pydantic import JsonValue, PositiveInt

from a2d2.adapters.temporal.receipts import Progress
from a2d2.domain.errors import NotFound
from a2d2.domain.forge.sources import Titled
from a2d2.domain.queue.rosters import QueueSettings
from a2d2.domain.queue.state import QueueStatus
from a2d2.domain.queue.views import Row
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import NamedSource, QueueClient
from a2d2.interfaces.panel.routing import Notice, Router

ROWS = 100
DONE = {
    "start": "The queue is started.",
    "pause": "The queue is paused. Tasks under way go on.",
    "refresh": "The refresh has run.",
    "remove": "The queue is removed. Its tasks go on.",
}

Filter = Literal["all", "active", "waiting", "needs-a-person", "history"]

router = Router()


class QueueList(Value):
    queues: tuple[QueueStatus, ...]


class QueuePage(Value):
    of: Titled
    show: Filter
    status: QueueStatus | None = None
    """None if the source has no queue."""
    settings: QueueSettings = QueueSettings()
    counts: dict[Filter, int] = {}
    rows: tuple[Row, ...] = ()
    most_usd: float | None = None


class Edit(Value):
    """An edit of a queue. Omitted fields stay, an empty text clears one, and lists have one name to a line."""

    labels: str | None = None
    exclude: str | None = None
    assignee: str | None = None
    model: str | None = None
    order: str | None = None
    concurrency: int | None = None
    max_waiting: int | None = None
    refresh_seconds: float | None = None


class CommandForm(Value):
    command: Literal["start", "pause", "refresh", "remove"]


class Item(Value):
    item: str
    """The workflow ID of its task, whether or not it has one yet."""


@router.page("/queues", "queues/list.html", live=True)
async def queue_list(queues: QueueClient) -> QueueList:
    return QueueList(queues=tuple(await queues.statuses()))


@router.page("/queues/{key:path}", "queues/page.html", live=True)
async def queue(queues: QueueClient, of: NamedSource, show: Filter = "all", rows: PositiveInt = ROWS) -> QueuePage:
    try:
        view = await queues.show(of.source)
    except NotFound:
        return QueuePage(of=of, show=show)
    filtered: dict[Filter, list[Row]] = {
        "all": list(view.rows),
        "active": [row for row in view.rows if row.group == "active"],
        "waiting": [row for row in view.rows if row.group == "waiting"],
        "needs-a-person": [row for row in view.rows if row.needs_person],
        "history": [row for row in view.rows if row.group == "history"],
    }
    return QueuePage(
        of=of,
        show=show,
        status=view.status,
        settings=view.status.settings,
        counts={name: len(each) for name, each in filtered.items()},
        rows=tuple(filtered[show][:rows]),
        most_usd=view.most_usd,
    )


@router.action("/queues/{key:path}/settings")
async def save_queue(queues: QueueClient, of: NamedSource, form: Edit) -> Notice:
    """Creates the queue, paused, if there is none."""
    changes = {name: _setting(name, value) for name, value in form.model_dump(exclude_none=True).items()}
    path = None if await queues.find(of.source) else os.environ.get("PATH", os.defpath)
    return _notice(await queues.set(of.source, changes, path), "The queue's settings are saved.")


@router.action("/queues/{key:path}/commands")
async def command_queue(queues: QueueClient, of: NamedSource, form: CommandForm) -> Notice:
    commands = {"start": queues.start, "pause": queues.pause, "refresh": queues.refresh, "remove": queues.remove}
    return _notice(await commands[form.command](of.source), DONE[form.command])


@router.action("/queues/{key:path}/end")
async def end_item(queues: QueueClient, of: NamedSource, form: Item) -> Notice:
    for row in (await queues.show(of.source)).rows:
        if row.issue.workflow_id == form.item:
            return _notice(await queues.end(of.source, row.issue), f"{row.issue} is ended.")
    raise NotFound("That issue is no longer in the queue.")


def _setting(name: str, value: JsonValue) -> JsonValue:
    if not isinstance(value, str):
        return value
    if name in ("labels", "exclude"):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return value.strip() or None


def _notice(progress: Progress, done: str) -> Notice:
    texts = {
        "saved": "The queue acts on it once a worker runs.",
        "accepted": "The queue is working on it.",
        "done": done,
    }
    return Notice(text=texts[progress], progress=progress)
