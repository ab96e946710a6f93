"""A queue workflow's state and rules. It holds the tasks under way; the roster has the other issues.

A slot is taken back only when its task releases it, or once that task's workflow has closed.
"""

from collections.abc import Container
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Literal, assert_never

from pydantic import ConfigDict, Field, JsonValue, TypeAdapter

from a2d2.domain.failures import Failure
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Source
from a2d2.domain.queue.rosters import Item, Name, QueueSettings
from a2d2.domain.queue.slots import Need
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.rules.retries import backoff
from a2d2.domain.value import Value

IDS_KEPT = 50

MEMBERS_LIMIT = 2000
"""The queue travels whole when it continues as new, so the number of its tasks under way is bounded."""

LEAST_REST = timedelta(seconds=2)
REST_PER_READING = 10
"""However busy the forge is, its events keep the queue reading for at most a tenth of the time."""

CALM = timedelta(minutes=10)

FREE_REFUSALS = 5
PAUSE_AFTER_REFUSAL = timedelta(seconds=5)
"""A cause that stops every item, such as a missing key, must not turn into thousands of requests at once."""


def queue_id(source: Source) -> str:
    return f"queue/{source.key}"


class QueueCommand(Value):
    """A signal of that name, with the other fields as its one optional JSON object."""

    model_config = ConfigDict(extra="forbid")

    command: Literal["set", "start", "pause", "refresh", "end", "remove"]
    id: Name | None = None
    changes: dict[str, JsonValue] = {}
    """For `set`: the settings to change."""
    path: str | None = None
    """The PATH for tasks from now on."""
    item: str | None = None
    """For `end`: the workflow ID of the item's task, whether or not it has one yet."""

    @classmethod
    def parse(cls, name: str, given: bytes) -> "QueueCommand":
        fields = TypeAdapter[dict[str, JsonValue] | None](dict[str, JsonValue] | None).validate_json(given or b"null")
        return cls.model_validate((fields or {}) | {"command": name})


class Member(Value):
    """A task under way."""

    need: Need
    holds: bool = False
    told: int = 0
    """The number of the last grant that was sent to it."""


class Filter(Value):
    """What the activities need to know of a queue."""

    source: Source
    settings: QueueSettings


class Refresh(Filter):
    forgive: bool


class RefusedItem(Value):
    source: Source
    item: Item


class Batch(Value):
    """Some of a queue's items, by the workflow IDs of their tasks."""

    source: Source
    ids: tuple[str, ...]


class RepositoryToFollow(Value):
    source: Source
    repository: Repository
    path: str


class QueueStatus(Value):
    """A queue's status, as stored in its workflow's memo."""

    source: Source
    settings: QueueSettings
    state: Literal["running", "paused", "removed"]
    slots_held: int
    stalled: int
    """How many of its tasks count towards `max_waiting`."""
    busy: bool
    """Whether the queue has yet to carry out a command that it has received."""
    refreshed_at: datetime | None
    error: str | None
    retry_at: datetime | None
    seen: tuple[str, ...]


class QueueJob(Enum):
    END = auto()
    REFRESH = auto()
    START = auto()
    WAIT = auto()


class Queue(Value):
    source: Source
    path: str
    settings: QueueSettings = QueueSettings()
    state: Literal["running", "paused", "removed"] = "paused"
    members: dict[str, Member] = {}
    """By workflow ID, in the order in which they last sent a need."""
    ending: tuple[str, ...] = ()
    followed: tuple[str, ...] = ()
    """The keys of the repositories whose watches wake the queue."""

    asked: int = 0
    answered: int = 0
    """Refreshes that people have asked for, and how many of those have been tried."""
    woken: bool = Field(default=False, alias="rung")
    refreshed_at: datetime | None = None
    rested_at: datetime | None = None
    """The earliest time at which a wake-up may cause another refresh."""
    due_at: datetime | None = None
    """When the next periodic refresh is due."""
    drained: bool = True
    """Whether the roster has nothing that can start."""

    refusals: int = 0
    failures: int = 0
    failed_at: datetime | None = None
    error: str | None = None
    retry_at: datetime | None = None
    seen: tuple[str, ...] = ()

    @property
    def workflow_id(self) -> str:
        return queue_id(self.source)

    @property
    def filter(self) -> Filter:
        return Filter(source=self.source, settings=self.settings)

    @property
    def slots_held(self) -> int:
        return sum(member.holds for member in self.members.values())

    @property
    def stalled(self) -> int:
        return sum(member.need.stalled for member in self.members.values())

    @property
    def has_room(self) -> bool:
        """Whether another task may start. Tasks under way get their slots first, so a free slot is unwanted."""
        within = self.slots_held < self.settings.concurrency and self.stalled < self.settings.max_waiting
        return self.state == "running" and within and len(self.members) < MEMBERS_LIMIT

    @property
    def untold(self) -> list[Need]:
        """The needs whose grants have yet to be sent."""
        return [member.need for member in self.members.values() if member.holds and member.told != member.need.number]

    @property
    def status(self) -> QueueStatus:
        busy = self.asked > self.answered or bool(self.ending)
        shown = {name: getattr(self, name) for name in QueueStatus.model_fields if name != "busy"}
        return QueueStatus(**shown, busy=busy)

    def start_request(self, ref: IssueRef) -> StartRequest:
        return StartRequest(ref=ref, path=self.path, choices=self.settings.choices, queue=self.workflow_id)

    def next_job(self, now: datetime) -> QueueJob:
        if self.retry_at and now < self.retry_at:
            return QueueJob.WAIT
        if self.ending:
            return QueueJob.END
        if self.asked > self.answered or self.error or self._refresh_at is None or self._refresh_at <= now:
            return QueueJob.REFRESH
        return QueueJob.START if self.has_room and not self.drained else QueueJob.WAIT

    def alarm(self, now: datetime) -> datetime | None:
        """Returns when the queue next has work if no signal comes."""
        return self.retry_at if self.retry_at and now < self.retry_at else self._refresh_at

    @property
    def _refresh_at(self) -> datetime | None:
        return min(self.due_at, self.rested_at) if self.woken and self.due_at and self.rested_at else self.due_at

    def apply_command(self, command: QueueCommand) -> "Queue":
        """Applies a command. Raises `ValidationError` for settings that are not valid."""
        if self.state == "removed" or command.id in self.seen:
            return self
        seen = (*self.seen, command.id)[-IDS_KEPT:] if command.id else self.seen
        queue = self.but(seen=seen, path=command.path or self.path, retry_at=None)
        match command.command:
            case "set":
                queue = queue.but(settings=self.settings.changed(command.changes), asked=self.asked + 1)
            case "start":
                queue = queue.but(state="running", asked=self.asked + 1)
            case "refresh":
                queue = queue.but(asked=self.asked + 1)
            case "pause":
                queue = queue.but(state="paused")
            case "remove":
                queue = queue.but(state="removed")
            case "end":
                queue = queue.but(ending=(*self.ending, command.item)) if command.item else queue
            case _:
                assert_never(command.command)
        return queue._grant_free_slots()

    def on_need(self, need: Need) -> "Queue":
        """Records a task's need. An unknown task is a subtask, or predates the queue's removal and re-creation."""
        member = self.members.get(need.task)
        if member and need.number <= member.need.number:
            return self
        others = {id: other for id, other in self.members.items() if id != need.task}
        if need.over:  # its issue may have blocked another
            return self.but(members=others, woken=True)._grant_free_slots()
        holds = member is not None and member.holds and need.wants_slot
        return self.but(members=others | {need.task: Member(need=need, holds=holds)})._grant_free_slots()

    def may_start(self, id: str) -> bool:
        return self.has_room and id not in self.members and id not in self.ending

    def enrol(self, id: str) -> "Queue":
        """Adds a task before it starts. It starts with its first need granted."""
        return self.but(members=self.members | {id: Member(need=Need(task=id), holds=True, told=1)}, refusals=0)

    def forestalled(self, id: str) -> "Queue":
        """Handles an issue that somebody else started. A subtask still gets its grant; a refresh drops others."""
        member = self.members.get(id)
        if member is None:
            return self
        return self.but(members=self.members | {id: member.but(told=0)}, asked=self.asked + 1)

    def told(self, need: Need) -> "Queue":
        member = self.members.get(need.task)
        return self.but(members=self.members | {need.task: member.but(told=need.number)}) if member else self

    def without(self, ids: Container[str]) -> "Queue":
        return self.but(
            members={id: member for id, member in self.members.items() if id not in ids}
        )._grant_free_slots()

    def _grant_free_slots(self) -> "Queue":
        """Gives the free slots to the tasks that have waited longest. A queue that is removed holds nobody back."""
        wanting = [id for id, member in self.members.items() if member.need.wants_slot and not member.holds]
        free = len(wanting) if self.state == "removed" else max(self.settings.concurrency - self.slots_held, 0)
        return self.but(members=self.members | {id: self.members[id].but(holds=True) for id in wanting[:free]})

    def forgives(self, now: datetime) -> bool:
        """Whether this refresh gives refused items another try. One that a wake-up caused does not."""
        return self.asked > self.answered or bool(self.error) or self.due_at is None or self.due_at <= now

    def refreshed(self, began: datetime, now: datetime, *, forgave: bool) -> "Queue":
        return self.but(
            refreshed_at=now,
            rested_at=now + max(LEAST_REST, (now - began) * REST_PER_READING),
            due_at=now + timedelta(seconds=self.settings.refresh_seconds) if forgave else self.due_at,
            drained=False,
            error=None,
            retry_at=None,
        )

    def refused(self, now: datetime) -> "Queue":
        pause = now + PAUSE_AFTER_REFUSAL if self.refusals >= FREE_REFUSALS else None
        return self.but(refusals=self.refusals + 1, retry_at=pause)

    def fail(self, failure: Failure, now: datetime) -> "Queue":
        """Records a failure and schedules a retry. The backoff resets after `CALM` without a failure."""
        failures = self.failures + 1 if self.failed_at and now - self.failed_at < CALM else 1
        return self.but(
            error=failure.message, failures=failures, failed_at=now, retry_at=now + backoff(failure, failures)
        )
