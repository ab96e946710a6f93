"""The journal in a SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from a2d2.adapters.backup.sqlite import copy_database
from a2d2.adapters.journal.database import Database
from a2d2.adapters.service.record import running
from a2d2.config.files import locked
from a2d2.config.home import Home
from a2d2.domain.errors import Problem, Unavailable

BUSY_SECONDS = 5


class Sqlite(Database):
    def __init__(self, home: Home, url: URL) -> None:
        super().__init__(_engine(url, synchronous="FULL"))
        self.unsynced_engine = _engine(url, synchronous="NORMAL")
        self.home = home

    def insert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        with locked(self.home.journal_file), self.transaction() as connection:
            yield connection

    def _upgrade(self, connection: Connection, *, outdated: str | None) -> None:
        if outdated:
            if (service := running(self.home)) and service.version != version("a2d2"):
                raise Problem(f"The service, of version {service.version}, still uses the journal. Run: a2d2 restart")
            file = Path(str(self))
            copy_database(file, file.with_name(f"{file.name}.before-upgrade-from-{outdated}"))
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # or SQLite's driver commits each table by itself
        super()._upgrade(connection, outdated=outdated)

    def _explain(self, error: DBAPIError) -> Problem:
        if isinstance(error.orig, sqlite3.Error) and error.orig.sqlite_errorname.startswith("SQLITE_BUSY"):
            return Unavailable(f"The journal {self} is locked by another process.")
        if isinstance(error.orig, sqlite3.Error) and error.orig.sqlite_errorname == "SQLITE_FULL":
            return Problem(f"The journal {self} cannot be written: its disk is full. Make room on it.")
        return Problem(f"The journal {self} cannot be used: {error.orig}.")

    def __str__(self) -> str:
        return str(self.engine.url.database)


def _engine(url: URL, *, synchronous: str) -> Engine:
    def tune(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")  # readers never wait for the writer
        connection.execute(f"PRAGMA synchronous={synchronous}")

    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS})
    event.listen(engine, "connect", tune)
    return engine
