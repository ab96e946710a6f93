"""Writes a conversation for one attempt. Each method is one transaction, refused once a later attempt has claimed it.

So a worker that was frozen, and wakes after its work has moved on, can neither record anything nor start a command.

A step syncs to disk twice: before its request is sent, and before its command starts. Its reply and results reach the
disk with the next of those, or with the turn's end, so nothing takes effect that a power cut could make it forget.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from sqlalchemy import Connection, bindparam, func, insert, select, tuple_, update

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal, prompt_of
from a2d2.adapters.sandbox.processes import Process
from a2d2.config.settings import Candidate
from a2d2.domain.errors import Problem
from a2d2.domain.task.rules.turns import Stop
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import ToolStatus
from a2d2.domain.transcript import Call, Entry, Message, Reply, Result, Usage, open_calls

ATTEMPTS_PER_SENDING = 10_000


class Superseded(Exception):
    """A later attempt has taken the conversation over."""


class Epoch(NamedTuple):
    turn: int
    attempt: int

    @classmethod
    def of(cls, task: Task, *, attempt: int) -> Self:
        """The epoch of this attempt. It includes resends, since Temporal counts the attempts of each from 1."""
        return cls(task.conversation.turn, task.resends * ATTEMPTS_PER_SENDING + attempt)


class Started(ToolStatus):
    """The mark of a tool call that may have had an effect. Its result clears it."""

    call_id: str
    process: Process | None = None


# Every model step runs these statements, and building one takes longer than running it.
_held = tables.conversations.c
_HOLD = update(tables.conversations).where(
    _held.id == bindparam("held"), _held.turn == bindparam("at_turn"), _held.attempt == bindparam("at_attempt")
)
_COUNT = insert(tables.calls).returning(tables.calls.c.id)
_APPEND = insert(tables.entries)
_YIELDING = select(tables.turns.c.yielding).filter_by(conversation=bindparam("conversation"), turn=bindparam("turn"))
_BILL = update(tables.calls).where(tables.calls.c.id == bindparam("call"))


class Transcript:
    def __init__(self, journal: Journal, conversation: str, epoch: Epoch) -> None:
        self.database = journal.database
        self.conversation = conversation
        self.epoch = epoch
        self._turn = {"conversation": conversation, "turn": epoch.turn}
        claim = (
            update(tables.conversations).filter_by(id=conversation).where(tuple_(_held.turn, _held.attempt) <= epoch)
        )
        with self.database.transaction() as connection:
            claimed = connection.execute(claim.values(epoch._asdict())).rowcount
            row = connection.execute(select(tables.conversations).filter_by(id=conversation)).one_or_none()
            if row is None:
                raise Problem(f"The journal {self.database} lacks {conversation}. Restore it from a backup.")
            if not claimed:
                raise Superseded
            stop = connection.scalar(select(tables.turns.c.stop).filter_by(**self._turn))
            earlier = tables.entries.c.conversation == conversation, tables.entries.c.turn < epoch.turn
            self.turn_start = connection.execute(select(func.count()).where(*earlier)).scalar_one()
        self.task: str = row.task
        self.system_prompt = journal.text(row.task, prompt_of(conversation))
        self.entries = journal.entries(conversation)
        self.candidate = Candidate(route=row.route, reasoning_effort=row.effort) if row.route else None
        """The model that gave the last reply."""
        self.started = Started.model_validate_json(row.started) if row.started else None
        self.stop = Stop.model_validate_json(stop) if stop else None
        """Set if the turn is over, and only its report was lost."""

    @property
    def last_reply(self) -> Reply | None:
        return next((entry for entry in reversed(self.entries) if isinstance(entry, Reply)), None)

    @property
    def open_calls(self) -> list[Call]:
        return open_calls(self.entries)

    def asked_to_yield(self) -> bool:
        with self.database.transaction() as connection:
            return bool(connection.scalar(_YIELDING, self._turn))

    def learnt(self) -> bool:
        """Whether this turn has had a result that its task had not seen."""
        query = select(tables.findings.c.digest).filter_by(task=self.task, **self._turn).limit(1)
        with self.database.transaction() as connection:
            return connection.scalar(query) is not None

    def count_call(self, route: str, account: str | None = None) -> int:
        """Records a model call before it is sent, so that no crash leaves a call uncounted."""
        row = {"task": self.task, "conversation": self.conversation, "route": route, "sent_at": time.time()}
        row["account"] = account or self.task
        with self._writing() as connection:
            number: int = connection.execute(_COUNT, row).scalar_one()
        return number

    def add_messages(self, messages: Sequence[Message]) -> None:
        with self._writing(messages):
            pass

    def add_reply(self, messages: Sequence[Message], reply: Reply, call: int | None, effort: str | None) -> None:
        """Saves a reply together with the messages before it, so a saved message is one that the model has read.

        An external agent gives many replies to one call, which is billed apart from them.
        """
        latest = {"route": reply.route, "effort": effort, "context_tokens": reply.context_tokens}
        with self._writing([*messages, reply], synced=False, **latest) as connection:
            if call is not None:
                connection.execute(_BILL, {"call": call, **reply.usage.model_dump()})

    def bill(self, call: int, usage: Usage) -> None:
        with self._writing() as connection:
            connection.execute(_BILL, {"call": call, **usage.model_dump()})

    def mark_started(self, started: Started) -> None:
        with self._writing(started=started.model_dump_json()):
            self.started = started

    def add_results(self, results: Sequence[Result], findings: Sequence[str] = (), stop: Stop | None = None) -> bool:
        """Saves tool results. Says whether any of the findings, which are digests of results, is new to the task."""
        note = self.database.insert(tables.findings).on_conflict_do_nothing().returning(tables.findings.c.digest)
        with self._writing(results, synced=stop is not None, started=None) as connection:
            new = [connection.scalar(note, {"task": self.task, "digest": each, **self._turn}) for each in findings]
            if stop:
                self.database.upsert(connection, tables.turns, **self._turn, stop=stop.model_dump_json())
        self.started, self.stop = None, stop or self.stop
        return any(new)

    def end_turn(self, stop: Stop) -> None:
        with self._writing() as connection:
            self.database.upsert(connection, tables.turns, **self._turn, stop=stop.model_dump_json())
        self.stop = stop

    @contextmanager
    def _writing(
        self, entries: Sequence[Entry] = (), *, synced: bool = True, **changes: object
    ) -> Iterator[Connection]:
        hold = {"held": self.conversation, "at_turn": self.epoch.turn, "at_attempt": self.epoch.attempt}
        rows = [
            {**self._turn, "position": position, "version": tables.ENTRY_VERSION, "entry": entry.model_dump_json()}
            for position, entry in enumerate(entries, start=len(self.entries))
        ]
        with self.database.transaction(synced=synced) as connection:
            if not connection.execute(_HOLD, {**hold, "turn": self.epoch.turn, **changes}).rowcount:
                raise Superseded
            if rows:
                connection.execute(_APPEND, rows)
            yield connection
        self.entries.extend(entries)
