"""The client API for queues: setting one up, reading it and sending it commands. Nothing here prints."""

import asyncio
import os
from collections import Counter
from collections.abc import Mapping
from uuid import uuid4

from pydantic import JsonValue, ValidationError

from a2d2.adapters.forges.exclusions import Exclusions
from a2d2.adapters.forges.sources import Sources
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.models.queue_routes import check_choices, unpriced_models
from a2d2.adapters.temporal.receipts import Progress, wait_for_effect
from a2d2.adapters.temporal.runs import Runs
from a2d2.adapters.temporal.tasks import Refused, Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings, settings_of
from a2d2.config.projects import project_folder
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound, Problem, Unconfirmed, describe_faults
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Source
from a2d2.domain.queue.rosters import QueueSettings
from a2d2.domain.queue.state import Queue, QueueCommand, QueueStatus, queue_id
from a2d2.domain.queue.views import QueueView, rows_of
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.commands import End
from a2d2.domain.task.status import Status


class Queues:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home = home
        self.settings = settings
        self._runs = Runs(home, settings)
        self._tasks = Tasks(home, settings)

    async def set(self, source: Source, changes: Mapping[str, JsonValue], path: str | None) -> Progress:
        """Changes the named fields of `QueueSettings` and refreshes. A new queue is paused, and needs a PATH."""
        status, changes, secrets = await self.find(source), dict(changes), Secrets(self.home)
        before = status.settings if status else QueueSettings()
        after = _changed(before, changes)
        if after.choices != before.choices:
            await asyncio.to_thread(self._check_choices, source, after.choices, before.choices, path)
        if status is None:  # a wrong name or token should fail now, not silently later
            await Sources(self.settings, secrets).titled(source)
        if after.exclude and after.exclude != before.exclude:
            changes["exclude"] = [*await Exclusions(source, self.settings, secrets).checked(after.exclude)]
            _changed(before, changes)  # the list may have grown past its limit
        return await self._send(source, QueueCommand(command="set", changes=changes, path=path))

    async def count_if_unfiltered(self, source: Source, changes: Mapping[str, JsonValue], *, start: bool) -> int | None:
        """How many issues would wait, if these changes or a start would set the queue running with no filter."""
        if (status := await self.find(source)) is None:
            return None
        after, running = _changed(status.settings, changes), status.state == "running"
        if not (after.is_unfiltered and (running or start)) or (running and status.settings.is_unfiltered):
            return None
        if after.exclude != status.settings.exclude:
            exclusions = Exclusions(source, self.settings, Secrets(self.home))
            after = after.but(exclude=tuple(await exclusions.checked(after.exclude)))
        rows = await Sources(self.settings, Secrets(self.home)).select(source, after)
        journal = await asyncio.to_thread(Journal.open, self.home, self.settings)
        roster = await asyncio.to_thread(journal.roster, queue_id(source))
        return len(roster.refreshed(rows, forgive=True).without(await asyncio.to_thread(journal.workflow_ids)).waiting)

    async def start(self, source: Source) -> Progress:
        return await self._send(source, QueueCommand(command="start"))

    async def pause(self, source: Source) -> Progress:
        return await self._send(source, QueueCommand(command="pause"))

    async def refresh(self, source: Source) -> Progress:
        """Has the queue read its source again. If that fails, the status has the error."""
        return await self._send(source, QueueCommand(command="refresh"))

    async def remove(self, source: Source) -> Progress:
        """Removes the queue. Its tasks go on, with no limit on how many run."""
        return await self._send(source, QueueCommand(command="remove"))

    async def end(self, source: Source, ref: IssueRef) -> Progress:
        """Ends the item's task; or if it has none, keeps it from ever getting one here."""
        row = next((row for row in (await self.show(source)).rows if row.issue.workflow_id == ref.workflow_id), None)
        if row is None:
            raise NotFound(f"{ref} is not in the queue of {source}. It may be closed, or not fit the settings.")
        if row.group == "history":
            raise Refused(f"{ref} is over already ({row.state}).")
        if status := await self._tasks.find(ref):
            progress = (await self._tasks.send(status, End())).progress
            if progress == "unconfirmed":
                raise Unconfirmed(f"Temporal did not confirm it, but the task may still end. See: a2d2 status {ref}")
            return progress
        return await self._send(source, QueueCommand(command="end", item=ref.workflow_id))

    async def find(self, source: Source) -> QueueStatus | None:
        return await self._runs.queue(queue_id(source))

    async def status(self, source: Source) -> QueueStatus:
        if status := await self.find(source):
            return status
        raise _no_queue(source)

    async def statuses(self) -> list[QueueStatus]:
        return await self._runs.queues()

    async def show(self, source: Source) -> QueueView:
        return await asyncio.to_thread(self._view, await self.status(source), await self._tasks.statuses())

    async def views(self) -> list[QueueView]:
        tasks = await self._tasks.statuses()
        return [await asyncio.to_thread(self._view, status, tasks) for status in await self.statuses()]

    def _view(self, status: QueueStatus, tasks: list[Status]) -> QueueView:
        id, secrets = queue_id(status.source), Secrets(self.home)
        rows = rows_of(id, Journal.open(self.home, self.settings).roster(id), tasks)
        total: float | None = 0.0
        unpriced: list[str] = []
        for repository, count in Counter(row.issue.repository for row in rows if row.group == "waiting").items():
            settings = settings_of(self.home, repository)
            unpriced += unpriced_models(status.settings.choices, settings, secrets)
            limit = settings.budget.task_usd
            total = None if total is None or limit is None or unpriced else total + count * limit
        return QueueView(status=status, rows=tuple(rows), most_usd=total, unpriced=tuple(dict.fromkeys(unpriced)))

    def _check_choices(self, source: Source, after: Choices, before: Choices, path: str | None) -> None:
        project = project_folder(self.home, source) if isinstance(source, Repository) else None
        settings = current_settings(self.home, project)[0]
        check_choices(after, before, settings, Secrets(self.home), path or os.environ.get("PATH", os.defpath))

    async def _send(self, source: Source, command: QueueCommand) -> Progress:
        command = command.but(id=uuid4().hex)
        try:
            await self._runs.tell_queue(Queue(source=source, path=command.path or ""), command)
        except NotFound:
            raise _no_queue(source) from None

        async def read_progress() -> Progress:
            status = await self.find(source)
            if status is None and command.command != "remove":  # it was removed before the command reached it
                raise _no_queue(source)
            if status and command.id not in status.seen:
                return "saved"
            return "accepted" if status and (status.busy or status.state == "removed") else "done"

        return await wait_for_effect(read_progress)


def _changed(settings: QueueSettings, changes: Mapping[str, JsonValue]) -> QueueSettings:
    try:
        return settings.changed(changes)
    except ValidationError as error:
        route = {"msg": "should be provider/model, such as ollama/qwen3"}
        faults = (
            {**fault, **route} if fault["type"] == "string_pattern_mismatch" else fault for fault in error.errors()
        )
        raise Problem(f"The queue's settings were not saved. {describe_faults(faults, 'settings')}.") from None


def _no_queue(source: Source) -> NotFound:
    return NotFound(f"{source} has no queue. Create one with: a2d2 queue set {source} --label LABEL")
