"""The journal: all that is too long for Temporal, or must outlast it. `Transcript` writes the conversations."""

import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from pydantic import TypeAdapter
from sqlalchemy import bindparam, func, insert, literal, select

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.database import Database
from a2d2.adapters.journal.opening import open_home_database
from a2d2.adapters.journal.setbacks import with_setbacks
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem
from a2d2.domain.queue.rosters import Roster
from a2d2.domain.report.recording import run_of
from a2d2.domain.report.runs import SET_ONCE
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import State
from a2d2.domain.task.status import RequestStatus, Spend, Status, ToolStatus
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.transcript import Entry, Usage, open_calls
from a2d2.domain.value import Value

ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)
ROSTER = Stored(stored="roster")

# These run before every model call, and building one takes longer than running it.
_calls = tables.calls.c
_TOTALS = (
    func.count().label("calls"),
    *(func.sum(_calls[name]).label(name) for name in Usage.model_fields),
    # No prompt is empty, so a bill for no tokens is one whose tokens are not known.
    func.count().filter(_calls.input_tokens == 0).label("unreported"),
)
_SPENDS = [
    select(key.label("key"), *_TOTALS).where(key.in_(bindparam("wanted", expanding=True))).group_by(key)
    for key in (_calls.account, _calls.task)
]
_USD_SINCE = select(func.sum(_calls.usd)).where(_calls.sent_at >= bindparam("since"))


class Outline(Value):
    """A conversation without its entries."""

    route: str | None = None
    context_tokens: int = 0
    length: int = 0


class Journal:
    def __init__(self, database: Database) -> None:
        self.database = database

    @staticmethod
    def open(home: Home, settings: Settings) -> "Journal":
        return Journal(open_home_database(home, settings))

    def store(self, task: str, name: Stored, text: str) -> Stored:
        with self.database.transaction() as connection:
            self.database.upsert(connection, tables.texts, task=task, name=name.stored, text=text)
        return name

    def find(self, task: str, name: Stored) -> str | None:
        query = select(tables.texts.c.text).filter_by(task=task, name=name.stored)
        with self.database.transaction() as connection:
            return connection.execute(query).scalar()

    def text(self, task: str, name: Stored) -> str:
        text = self.find(task, name)
        if text is None:
            raise Problem(f"The journal {self.database} lacks this task's {name.stored}. Restore it from a backup.")
        return text

    def create_conversation(self, task: str, conversation: str, system_prompt: str) -> None:
        """Creates a conversation. Until it has had a turn, creating it again only replaces its prompt."""
        self.store(task, prompt_of(conversation), system_prompt)
        row = {"id": conversation, "task": task, "turn": 0, "attempt": 0, "context_tokens": 0}
        with self.database.transaction() as connection:
            connection.execute(self.database.insert(tables.conversations).values(row).on_conflict_do_nothing())

    def fork(self, source: str, conversation: str) -> None:
        """Makes a conversation that starts from the source's prompt, model and completed model steps."""
        columns, entries = tables.entries.c, self.entries(source)
        length = len(entries)
        while open_calls(entries[:length]):
            length -= 1
        history = select(literal(conversation), columns.position, literal(0), columns.version, columns.entry)
        history = history.filter_by(conversation=source).where(columns.position < length)
        with self.database.transaction() as connection:
            row = connection.execute(select(tables.conversations).filter_by(id=source)).mappings().one()
        self.store(row["task"], prompt_of(conversation), self.text(row["task"], prompt_of(source)))
        own = {**row, "id": conversation, "turn": 0, "attempt": 0, "started": None}
        create = self.database.insert(tables.conversations).values(own).on_conflict_do_nothing()
        with self.database.transaction() as connection:
            if connection.scalar(create.returning(tables.conversations.c.id)):
                connection.execute(insert(tables.entries).from_select(list(columns), history))

    def entries(
        self, conversation: str, after: int = 0, *, after_turn: int = -1, limit: int | None = None
    ) -> list[Entry]:
        columns = tables.entries.c
        query = select(columns.entry).filter_by(conversation=conversation).where(columns.position >= after)
        query = query.where(columns.turn > after_turn).limit(limit)
        with self.database.transaction() as connection:
            return [ENTRY.validate_json(row) for row in connection.scalars(query.order_by(columns.position))]

    def outlines(self, task: str) -> dict[str, Outline]:
        """The outlines of all the task's conversations, by ID."""
        columns, entries = tables.conversations.c, tables.entries.c
        last = select(func.max(entries.position)).where(entries.conversation == columns.id).scalar_subquery()
        query = select(columns.id, columns.route, columns.context_tokens, func.coalesce(last + 1, 0).label("length"))
        with self.database.transaction() as connection:
            rows = connection.execute(query.where(columns.task == task)).mappings()
            return {row["id"]: Outline.model_validate(row) for row in rows}

    def ask_to_yield(self, conversation: str, turn: int) -> None:
        """Asks one turn to yield. The flag is never cleared: it names that turn, so it cannot stop the next."""
        with self.database.transaction() as connection:
            self.database.upsert(connection, tables.turns, conversation=conversation, turn=turn, yielding=True)

    def save(self, task: Task, status: Status) -> None:
        """Saves the task and its status. Temporal forgets a closed run, but people may still ask about it."""
        with self.database.transaction() as connection:
            [status] = with_setbacks(connection, [status])
            row = {"task": task.model_dump_json(), "status": status.model_dump_json()}
            self.database.upsert(connection, tables.tasks, workflow_id=status.workflow_id, **row)
            run = run_of(task, status, time.time())
            self.database.upsert(connection, tables.runs, SET_ONCE, **run._asdict())

    def last_task(self, workflow_id: str) -> Task | None:
        with self.database.transaction() as connection:
            saved = connection.scalar(select(tables.tasks.c.task).filter_by(workflow_id=workflow_id))
        return Task.model_validate_json(saved) if saved else None

    def last_status(self, workflow_id: str) -> Status | None:
        with self.database.transaction() as connection:
            saved = connection.scalar(select(tables.tasks.c.status).filter_by(workflow_id=workflow_id))
        return Status.model_validate_json(saved) if saved else None

    def last_statuses(self) -> list[Status]:
        with self.database.transaction() as connection:
            return [Status.model_validate_json(saved) for saved in connection.scalars(select(tables.tasks.c.status))]

    def workflow_ids(self) -> set[str]:
        """The workflow ID of every issue that has had a task."""
        with self.database.transaction() as connection:
            return set(connection.scalars(select(tables.tasks.c.workflow_id)))

    def roster(self, queue: str) -> Roster:
        return Roster.model_validate_json(self.find(queue, ROSTER) or "{}")

    def save_roster(self, queue: str, roster: Roster) -> None:
        self.store(queue, ROSTER, roster.model_dump_json(exclude_defaults=True))

    def spend(self, task: str) -> Spend:
        return self._spends([task]).get(task, Spend())

    def usd_since(self, timestamp: float) -> float:
        with self.database.transaction() as connection:
            return connection.scalar(_USD_SINCE, {"since": timestamp}) or 0

    def last_call(self, task: str) -> datetime | None:
        with self.database.transaction() as connection:
            sent_at = connection.scalar(select(func.max(tables.calls.c.sent_at)).where(tables.calls.c.task == task))
        return datetime.fromtimestamp(sent_at, UTC) if sent_at else None

    def live(self, statuses: Sequence[Status]) -> list[Status]:
        """Updates the statuses with what changes inside a turn or after the merge, which the workflow is not told."""
        spends = self._spends([status.assignment.id for status in statuses])
        columns = tables.conversations.c
        query = select(tables.conversations).where(columns.id.in_(status.conversation.id for status in statuses))
        with self.database.transaction() as connection:
            rows = {row.id: row for row in connection.execute(query)}
            statuses = with_setbacks(connection, statuses)
        requests = self._requests(statuses)

        def complete(status: Status) -> Status:
            status = status.but(spend=spends.get(status.assignment.id, Spend()))
            if (row := rows.get(status.conversation.id)) is None:
                return status
            model = status.conversation.model or row.route
            return status.but(
                conversation=status.conversation.but(model=model, context_tokens=row.context_tokens),
                tool=ToolStatus.model_validate_json(row.started) if row.started and not status.state.over else None,
                request=None if row.started else requests.get(row.id),
            )

        return [complete(status) for status in statuses]

    def _requests(self, statuses: Sequence[Status]) -> dict[str, RequestStatus]:
        """By conversation, its latest call if that has no usage yet."""
        asking = [it for it in statuses if it.state == State.ROTATE or (it.state == State.RUNNING and not it.doing)]
        if not asking:
            return {}
        latest = select(func.max(_calls.id)).group_by(_calls.conversation)
        latest = latest.where(_calls.task.in_(status.assignment.id for status in asking))
        query = select(tables.calls).where(_calls.id.in_(latest), _calls.input_tokens.is_(None))
        with self.database.transaction() as connection:
            return {
                row.conversation: RequestStatus(route=row.route, since=datetime.fromtimestamp(row.sent_at, UTC))
                for row in connection.execute(query)
            }

    def _spends(self, tasks: Collection[str]) -> dict[str, Spend]:
        """Each task's spend. That of a task which a person started includes its subtasks', which share its budget."""
        spends: dict[str, Spend] = {}
        with self.database.transaction() as connection:
            for query in _SPENDS:
                if wanted := [task for task in tasks if task not in spends]:
                    for row in connection.execute(query, {"wanted": wanted}).mappings():
                        spends[row["key"]] = Spend.model_validate({k: v for k, v in row.items() if v is not None})
        return spends


def prompt_of(conversation: str) -> Stored:
    return Stored(stored=f"prompt/{conversation}")
