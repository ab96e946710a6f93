"""The machines that share a journal, and which of them has each task. All times are the database server's."""

from sqlalchemy import Connection, Double, cast, extract, func, insert, select, update

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.config.settings import MachineSettings
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.task.assignment import Assignment
from a2d2.domain.task.machines import Lack, Machine, Placement, emptiest

NOW = cast(extract("epoch", func.clock_timestamp()), Double)
MISSED_BEATS = 3
"""After this many missed heartbeats a machine is given no more tasks, long before it loses any."""


class Fleet:
    def __init__(self, journal: Journal, settings: MachineSettings) -> None:
        self.database = journal.database
        self.settings = settings

    def beat(self, name: str, *, path: str, tasks: int, steady: bool) -> None:
        """Records a machine's heartbeat. `steady` says that the one before it arrived too."""
        row = {"name": name, "path": path, "tasks": tasks, "max_tasks": self.settings.max_tasks, "seen_at": NOW}
        with self.database.transaction() as connection:
            if not (steady and connection.execute(update(tables.machines).filter_by(name=name).values(row)).rowcount):
                self.database.upsert(connection, tables.machines, **row, steady_since=NOW)

    def is_live(self, name: str) -> bool:
        with self.database.transaction() as connection:
            machine = _machines(connection).get(name)
        return machine is not None and self._is_live(machine)

    def with_room(self) -> Machine:
        """The machine that would get the next task. Nothing is reserved."""
        with self.database.transaction() as connection:
            return self._with_room(connection)

    def reserve(self) -> Machine:
        """Reserves room for one more task on a live machine, and returns that machine."""
        with self.database.alone() as connection:
            machine = self._with_room(connection)
            _count_task(connection, machine)
        return machine

    def place(self, assignment: Assignment) -> None:
        row = {"task": assignment.id, "machine": assignment.machine, "path": assignment.path, "moves": 0}
        with self.database.transaction() as connection:
            connection.execute(insert(tables.placements), row)

    def placement(self, assignment: Assignment) -> Placement:
        with self.database.transaction() as connection:
            return self._placement(connection, assignment)

    def find(self, assignment: Assignment, *, asker: str) -> Placement | None:
        """The task's place on a live machine, moving it if its own is gone. None if it must wait."""
        with self.database.alone() as connection:
            placement, machines = self._placement(connection, assignment), _machines(connection)
            own, observer = machines.get(placement.machine), machines.get(asker)
            if own and self._is_live(own):
                return placement
            # After an outage of the journal or of Temporal every machine looks gone, so missed heartbeats count
            # only for as long as the asking machine was itself up.
            noticed = observer.steady_seconds if observer and self._is_live(observer) else 0
            gone = min(own.silent_seconds if own else noticed, noticed) > self.settings.gone_after_seconds
            target = emptiest(filter(self._is_live, machines.values()))
            if not (gone and target) or assignment.ref.repository.traits.is_checkout:
                return None
            moved = Placement(machine=target.name, path=target.path, moves=placement.moves + 1, lacks="documents")
            connection.execute(update(tables.placements).filter_by(task=assignment.id).values(moved.model_dump()))
            _count_task(connection, target)
        return moved

    def restored(self, assignment: Assignment, *, lacks: Lack | None) -> None:
        held = update(tables.placements).filter_by(task=assignment.id, moves=assignment.moves)
        with self.database.transaction() as connection:
            connection.execute(held.values(lacks=lacks))

    def _with_room(self, connection: Connection) -> Machine:
        machine = emptiest(filter(self._is_live, _machines(connection).values()))
        if machine is None or machine.tasks >= machine.max_tasks:
            raise Unavailable(
                "No machine has room for another task. Add a worker, or raise `machine.max_tasks`.",
                retry_after_seconds=MISSED_BEATS * self.settings.beat_seconds,
            )
        return machine

    def _is_live(self, machine: Machine) -> bool:
        return machine.silent_seconds < MISSED_BEATS * self.settings.beat_seconds

    def _placement(self, connection: Connection, assignment: Assignment) -> Placement:
        if row := connection.execute(select(tables.placements).filter_by(task=assignment.id)).one_or_none():
            return Placement.model_validate(row, from_attributes=True)
        raise Problem(f"The journal {self.database} lacks this task. Give every machine the same `journal.url`.")


def _machines(connection: Connection) -> dict[str, Machine]:
    columns = tables.machines.c
    silent, steady = NOW - columns.seen_at, NOW - columns.steady_since
    rows = connection.execute(select(tables.machines, silent.label("silent_seconds"), steady.label("steady_seconds")))
    return {row.name: Machine.model_validate(row, from_attributes=True) for row in rows}


def _count_task(connection: Connection, machine: Machine) -> None:
    """Adds a task to the machine's count, until its next heartbeat replaces the count."""
    connection.execute(update(tables.machines).filter_by(name=machine.name).values(tasks=tables.machines.c.tasks + 1))
