"""Runs chores beside a workflow's steps, so that a long turn keeps nobody waiting for its status or for news."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime, timedelta

from temporalio import workflow

from a2d2.domain.rules.setbacks import backoff
from a2d2.domain.task import Task
from a2d2.workflows.calling import Failed, wait
from a2d2.workflows.carrier import Carrier

LAST_TRIES = 6


class Chore(ABC):
    outlasts_ending = False
    """Whether it goes on while the task winds up. The others stop, and leave the last word to `insist`."""

    def __init__(self, carrier: Carrier) -> None:
        self.carrier = carrier

    @property
    def task(self) -> Task:
        return self.carrier.task

    @abstractmethod
    def due(self) -> bool: ...

    def alarm(self) -> datetime | None:
        """When it will become due by time alone."""
        return None

    def urgent(self) -> bool:
        """Whether to try again at once although the last try failed."""
        return False

    @abstractmethod
    async def do(self) -> None: ...

    async def attempt(self, failures: int) -> timedelta | None:
        """A chore that fails stops no work. Returns how long to leave it, if it did."""
        try:
            await self.do()
        except Failed as failed:
            return backoff(failed.failure, failures + 1)
        return None

    async def insist(self) -> None:
        """For the last word of a workflow, which must close in the end whatever is broken."""
        for failures in range(LAST_TRIES):
            if not self.due():
                return
            if pause := await self.attempt(failures):
                await workflow.sleep(pause)


class Background:
    def __init__(self, carrier: Carrier, kinds: Iterable[type[Chore]]) -> None:
        self.carrier = carrier
        self.finishing = False
        self.chores = {kind: kind(carrier) for kind in kinds}
        self.running = [asyncio.create_task(self._keep(chore)) for chore in self.chores.values()]

    async def finish(self, *last: type[Chore]) -> None:
        """Lets what is under way end, and then does only the `last`, in that order."""
        self.finishing = True
        await asyncio.gather(*self.running)
        for kind in last:
            await self.chores[kind].insist()

    def _stopping(self, chore: Chore) -> bool:
        return self.finishing or (self.carrier.task.ending is not None and not chore.outlasts_ending)

    async def _keep(self, chore: Chore) -> None:
        failures = 0
        while not self._stopping(chore):
            if not chore.due():
                await self._rest(chore, chore.alarm())
            elif pause := await chore.attempt(failures):
                failures += 1
                await wait(lambda: self._stopping(chore) or chore.urgent(), until=workflow.now() + pause)
            else:
                failures = 0

    async def _rest(self, chore: Chore, alarm: datetime | None) -> None:
        await wait(lambda: self._stopping(chore) or chore.due() or chore.alarm() != alarm, until=alarm)
