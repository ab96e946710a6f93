"""A task's chores: telling the outside where it stands, and hearing from the forge."""

from datetime import datetime

from temporalio import workflow

from a2d2.activities.announcing import announce
from a2d2.activities.looking import look, subscribe
from a2d2.activities.publishing import publish
from a2d2.domain.names import STATUS
from a2d2.domain.rules import announcements, sightings
from a2d2.domain.states import state_of
from a2d2.domain.status import Status
from a2d2.domain.task import Task
from a2d2.workflows.background import Chore
from a2d2.workflows.calling import Failed


class Publishing(Chore):
    published: Task | None = None

    def due(self) -> bool:
        if self.published is not None and self.published is not self.task and self.task.looks_like(self.published):
            self.published = self.task
        return self.task is not self.published

    async def do(self) -> None:
        task = self.task
        try:
            workflow.upsert_memo({STATUS: await self.carrier.call(publish)})
        except Failed as failed:
            # The memo shows the state and the cause even so, since nothing else may be able to.
            status, cause = workflow.memo_value(STATUS, type_hint=Status), failed.failure.message
            status = status if state_of(task) == status.state else status.but(state=state_of(task), reason=cause)
            workflow.upsert_memo({STATUS: status.but(last_error=cause)})
            raise
        self.published = task


class Announcing(Chore):
    headline: object = None
    tried: frozenset[str] = frozenset()

    def due(self) -> bool:
        return bool(self._notices()) or announcements.headline(self.task) != self.headline

    def alarm(self) -> datetime | None:
        return min((notice.due for notice in self.task.outbox if notice.due), default=None)

    def urgent(self) -> bool:
        """A new notice may be a notification, which needs no forge."""
        return not self._notices() <= self.tried

    async def do(self) -> None:
        headline, self.tried = announcements.headline(self.task), self._notices()
        result = await self.carrier.call(announce)
        self.carrier.apply(announcements.announced, result)
        if result.failure:
            raise Failed(result.failure)
        self.headline = headline

    def _notices(self) -> frozenset[str]:
        return frozenset(notice.id for notice in announcements.due(self.task, workflow.now()))


class Subscribing(Chore):
    subscribed: object = None

    def due(self) -> bool:
        return sightings.subscriptions_of(self.task) != self.subscribed

    async def do(self) -> None:
        subscriptions = sightings.subscriptions_of(self.task)
        await self.carrier.call(subscribe)
        self.subscribed = subscriptions


class Looking(Chore):
    def due(self) -> bool:
        return self.task.look_at is not None and self.task.look_at <= workflow.now()

    def alarm(self) -> datetime | None:
        return self.task.look_at

    async def do(self) -> None:
        self.carrier.apply(lambda task: task.but(look_at=None))  # first, so that a ring during the look is not lost
        await self.carrier.do(
            look,
            lambda task, sighting: sightings.see(task, sighting, workflow.now()),
            lambda task, failure: sightings.unseen(task, failure, workflow.now()),
        )
