"""The queues, and all that `a2d2 queue` can do to one."""

import os
from typing import Literal

from pydantic import JsonValue, PositiveInt

from a2d2.adapters.temporal.queues import Queues
from a2d2.adapters.temporal.receipts import Progress
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.sources import Source, Titled
from a2d2.domain.queue.rosters import QueueSettings
from a2d2.domain.queue.state import QueueStatus
from a2d2.domain.queue.views import Row, unfiltered_warning
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import NamedSource, QueueClient
from a2d2.interfaces.panel.routing import Emptied, Notice, Router

ROWS = 100

Filter = Literal["all", "active", "waiting", "needs-a-person", "history"]


class QueueLine(QueueStatus):
    shown_state: str
    """The state; or for a running queue that can start nothing, `failing` or `refusing`."""


class QueueList(Value):
    queues: tuple[QueueLine, ...]


class QueuePage(Value):
    of: Titled
    show: Filter
    status: QueueStatus | None = None
    """None if the source has no queue."""
    settings: QueueSettings = QueueSettings()
    counts: dict[Filter, int] = {}
    rows: tuple[Row, ...] = ()
    most_usd: float | None = None
    cost: str = ""
    shown_state: str = ""
    refusal: str | None = None
    """Why nothing starts, while the queue is refusing."""


class Edit(Value):
    """An edit of a queue. Omitted fields stay, an empty text clears one, and lists have one name to a line."""

    labels: str | None = None
    exclude: str | None = None
    assignee: str | None = None
    model: str | None = None
    ceo_model: str | None = None
    engineer_model: str | None = None
    reviewer_model: str | None = None
    rotate_tokens: int | Literal[""] | None = None
    order: str | None = None
    concurrency: int | None = None
    max_waiting: int | None = None
    refresh_seconds: float | None = None
    unfiltered: Literal["ask", "allow"] = "allow"
    """With `ask`, nothing is done if it would set the queue running with no label and no assignee."""

    def changes(self, emptied: list[str]) -> dict[str, JsonValue]:
        given = self.model_dump(exclude_none=True, include=set(QueueSettings.model_fields))
        given |= {name: "" for name in emptied if name in QueueSettings.model_fields}
        return {name: _setting(name, value) for name, value in given.items()}


class CommandForm(Edit):
    """A command. `start` first saves the edit, so that the queue takes what the page shows."""

    command: Literal["start", "pause", "refresh", "remove"]


class Question(Notice):
    """Asks whether to take every open issue. The answer is the same request again, with `unfiltered: allow`."""

    issues: int
    path: str
    fields: dict[str, str]


class Item(Value):
    item: str
    """The workflow ID of its task, whether or not it has one yet."""


router = Router()


@router.page("/queues", "queues/list.html", live=True)
async def queue_list(queues: QueueClient) -> QueueList:
    views = await queues.views()
    return QueueList(queues=tuple(QueueLine(**dict(view.status), shown_state=view.state) for view in views))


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
        cost=view.cost,
        shown_state=view.state,
        refusal=view.refusal,
    )


@router.action("/queues/{key:path}/settings", "queues/notice.html")
async def save_queue(queues: QueueClient, of: NamedSource, form: Edit, emptied: Emptied) -> Question | Notice:
    """Creates the queue, paused, if there is none."""
    if question := await _question(queues, of.source, form, emptied):
        return question
    exists = await queues.find(of.source)
    progress = await queues.set(
        of.source, form.changes(emptied), None if exists else os.environ.get("PATH", os.defpath)
    )
    done = "The queue's settings are saved." if exists else "The queue is created, and paused."
    return await _after_reading(queues, of.source, progress, done)


@router.action("/queues/{key:path}/commands", "queues/notice.html")
async def command_queue(queues: QueueClient, of: NamedSource, form: CommandForm, emptied: Emptied) -> Question | Notice:
    match form.command:
        case "start":
            return await _question(queues, of.source, form, emptied) or await _start(queues, of.source, form, emptied)
        case "refresh":
            progress = await queues.refresh(of.source)
            if progress == "done" and (error := (await queues.status(of.source)).error):
                raise Problem(f"The source was not read. {error}")
            return _notice(progress, "The source is read.")
        case "pause":
            return _notice(await queues.pause(of.source), "The queue is paused. Tasks under way go on.")
        case "remove":
            return _notice(await queues.remove(of.source), "The queue is removed. Its tasks go on.")


@router.action("/queues/{key:path}/end")
async def end_item(queues: QueueClient, of: NamedSource, form: Item) -> Notice:
    for row in (await queues.show(of.source)).rows:
        if row.issue.workflow_id == form.item:
            return _notice(await queues.end(of.source, row.issue), f"{row.issue} is ended.")
    raise NotFound("That issue is no longer in the queue.")


async def _question(queues: Queues, source: Source, form: Edit, emptied: list[str]) -> Question | None:
    if form.unfiltered == "allow":
        return None
    start = isinstance(form, CommandForm)
    if (count := await queues.count_if_unfiltered(source, form.changes(emptied), start=start)) is None:
        return None
    sent = dict.fromkeys(emptied, "") | form.but(unfiltered="allow").model_dump(exclude_none=True)
    return Question(
        text=unfiltered_warning(count),
        progress="failed",
        issues=count,
        path=f"/queues/{source.key}/{'commands' if start else 'settings'}",
        fields={name: str(value) for name, value in sent.items()},
    )


async def _start(queues: Queues, source: Source, form: Edit, emptied: list[str]) -> Notice:
    saved = (await queues.status(source)).settings.model_dump(mode="json")
    if changes := {name: value for name, value in form.changes(emptied).items() if value != saved[name]}:
        await queues.set(source, changes, None)
    done = "The settings are saved, and the queue is started." if changes else "The queue is started."
    return await _after_reading(queues, source, await queues.start(source), done)


async def _after_reading(queues: Queues, source: Source, progress: Progress, done: str) -> Notice:
    """The notice for a command that is carried out even if the refresh that follows it fails."""
    if progress == "done" and (error := (await queues.status(source)).error):
        return Notice(
            text=f"{done} But its source was not read, and nothing starts until it is. {error}", progress="saved"
        )
    return _notice(progress, done)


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
