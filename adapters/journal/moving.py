"""Copying a SQLite journal into PostgreSQL: all of it or nothing. The source is only read."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Table, func, insert, select

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.database import Database
from a2d2.domain.errors import Problem

BATCH_ROWS = 200


def copy_journal(source: Database, target: Database) -> dict[str, int]:
    """Copies the journal, and returns how many rows each table has."""
    if (source.engine.name, target.engine.name) != ("sqlite", "postgresql"):
        raise Problem(f"A journal moves only from SQLite to PostgreSQL, not from {source} to {target}.")
    # Each database explains the errors inside its own transaction, so the source's is never around the target's work.
    with target.alone() as writer:
        if any(_counts(writer).values()):
            raise Problem(f"The journal {target} is not empty, so nothing was copied. Name a new database.")
        for table in tables.metadata.sorted_tables:
            for rows in _batches(source, table):
                writer.execute(insert(table), rows)
        # Rows that bring their own IDs leave the sequence at its start.
        writer.execute(select(func.setval(func.pg_get_serial_sequence("calls", "id"), func.max(tables.calls.c.id))))
        with source.transaction() as reader:
            counts = _counts(reader)
        if counts != _counts(writer):
            raise Problem(f"{source} changed meanwhile, so nothing was copied. Stop every worker, and try again.")
    return counts


def _batches(source: Database, table: Table) -> Iterator[list[dict[str, Any]]]:
    with source.transaction() as reader:
        for rows in reader.execute(select(table)).mappings().partitions(BATCH_ROWS):
            yield [dict(row) for row in rows]


def _counts(connection: Connection) -> dict[str, int]:
    return {
        name: connection.execute(select(func.count()).select_from(table)).scalar_one()
        for name, table in tables.metadata.tables.items()
    }
