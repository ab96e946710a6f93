"""Fences the journal for one task on one machine: every transaction is refused once the task has moved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Table, select
from sqlalchemy.exc import DBAPIError

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.database import Database
from a2d2.adapters.journal.transcript import Superseded
from a2d2.domain.errors import Problem
from a2d2.domain.task.assignment import Assignment


class Fenced(Database):
    def __init__(self, database: Database, assignment: Assignment) -> None:
        super().__init__(database.engine)
        self._database = database
        self._assignment = assignment

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[Connection]:
        with self._database.transaction(synced=synced) as connection:
            yield self._checked(connection)

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        with self._database.alone() as connection:
            yield self._checked(connection)

    def insert(self, table: Table) -> Any:
        return self._database.insert(table)

    def _checked(self, connection: Connection) -> Connection:
        # The shared lock makes a move wait for this transaction.
        moves = select(tables.placements.c.moves).filter_by(task=self._assignment.id).with_for_update(read=True)
        if connection.scalar(moves) != self._assignment.moves:
            raise Superseded
        return connection

    def _explain(self, error: DBAPIError) -> Problem:
        return self._database._explain(error)

    def __str__(self) -> str:
        return str(self._database)
