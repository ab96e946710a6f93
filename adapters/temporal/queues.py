"""The client API for queues: setting one up, reading it and sending it commands. Nothing here prints."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from uuid import uuid4

from pydantic import JsonValue, ValidationError

from a2d2.adapters.forges.sources import Sources
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.temporal.receipts import Progress, wait_for_effect
from a2d2.adapters.temporal.runs import Runs
from a2d2.adapters.temporal.tasks import Refused, Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.projects import project_folder
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound, Problem, describe_faults
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.forge.sources import Source
from a2d2.domain.queue.rosters import QueueSettings
from a2d2.domain.queue.state import Queue, QueueCommand, QueueStatus, queue_id
from a2d2.domain.queue.views import QueueView, Row, rows_of
from a2d2.domain.task.commands import End


class Queues:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home = home
        self.settings = settings
        self._runs = Runs(home, settings)
        self._tasks = Tasks(home, settings)

    async def set(self, source: Source, changes: Mapping[str, JsonValue], path: str | None) -> Progress:
        """Changes the named fields of `QueueSettings` and refreshes. A new queue is paused, and needs a PATH."""
        _check(changes)
        if await self.find(source) is None:  # a wrong name or token should fail now, not silently later
            await Sources(self.settings, Secrets(self.home)).titled(source)
        return await self._send(source, QueueCommand(command="set", changes=dict(changes), path=path))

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
            raise NotFound(f"{ref} is not in the queue of {source}. See what is: a2d2 queue show {source}")
        if row.group == "history":
            raise Refused(f"{ref} is over already ({row.state}).")
        if status := await self._tasks.find(ref):
            return (await self._tasks.send(status, End())).progress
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
        status = await self.status(source)
        roster = await asyncio.to_thread(lambda: Journal.open(self.home, self.settings).roster(queue_id(source)))
        rows = rows_of(queue_id(source), roster, await self._tasks.statuses())
        return QueueView(status=status, rows=tuple(rows), most_usd=await asyncio.to_thread(self._most_usd, rows))

    def _most_usd(self, rows: list[Row]) -> float | None:
        total = 0.0
        for repository, count in Counter(row.issue.repository for row in rows if row.group == "waiting").items():
            limit = current_settings(self.home, project_folder(self.home, repository))[0].budget.task_usd
            if limit is None:
                return None
            total += count * limit
        return total

    async def _send(self, source: Source, command: QueueCommand) -> Progress:
        command = command.but(id=uuid4().hex)
        try:
            await self._runs.tell_queue(Queue(source=source, path=command.path or ""), command)
        except NotFound:
            raise _no_queue(source) from None

        async def read_progress() -> Progress:
            status = await self.find(source)
            if status and command.id not in status.seen:
                return "saved"
            return "accepted" if status and (status.busy or status.state == "removed") else "done"

        return await wait_for_effect(read_progress)


def _check(changes: Mapping[str, JsonValue]) -> None:
    try:
        QueueSettings.model_validate(changes)
    except ValidationError as error:
        faults = describe_faults(error.errors(), "settings")
        raise Problem(f"The queue's settings were not saved. {faults}.") from None


def _no_queue(source: Source) -> NotFound:
    return NotFound(f"{source} has no queue. Create one with: a2d2 queue set {source} --label LABEL")
