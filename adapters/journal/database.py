"""The database under the journal: connecting, migrating, and what its errors mean."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, text
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from a2d2.adapters.backup_sqlite import copy_database
from a2d2.adapters.journal.tables import REVISION
from a2d2.adapters.service import running
from a2d2.config.files import locked
from a2d2.config.home import Home
from a2d2.domain.errors import Problem, Unavailable

BUSY_SECONDS = 5


class Database:
    def __init__(self, home: Home, url: URL) -> None:
        self.home = home
        self.engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS})
        event.listen(self.engine, "connect", _tune_sqlite)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise self._explain(error) from error

    def upsert(self, connection: Connection, table: Table, **row: object) -> None:
        """Inserts the row, or sets the given columns of the one that has its key."""
        changes = {name: value for name, value in row.items() if name not in table.primary_key.columns}
        statement = self.insert(table).values(row)
        connection.execute(statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes))

    def insert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def migrate(self) -> None:
        with locked(self.home.journal_file), self.transaction() as connection:
            if (revision := _revision(connection)) != REVISION:
                if revision and revision < REVISION:
                    self._prepare_upgrade(revision)
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # or SQLite's driver commits each table by itself
                self._upgrade(connection)

    def _prepare_upgrade(self, revision: str) -> None:
        if (service := running(self.home)) and service.version != version("a2d2"):
            raise Problem(f"The service, of version {service.version}, still uses the journal. Run: a2d2 restart")
        file = Path(str(self))
        copy_database(file, file.with_name(f"{file.name}.before-upgrade-from-{revision}"))

    def _upgrade(self, connection: Connection) -> None:
        from alembic import command, config, util  # slow, and needed once per version

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise Problem(f"The journal {self} was written by a newer a2d2. Upgrade a2d2 to open it.") from error

    def _explain(self, error: DBAPIError) -> Problem:
        if isinstance(error.orig, sqlite3.Error) and error.orig.sqlite_errorname.startswith("SQLITE_BUSY"):
            return Unavailable(f"The journal {self} is locked by another process.")
        if isinstance(error.orig, sqlite3.Error) and error.orig.sqlite_errorname == "SQLITE_FULL":
            return Problem(f"The journal {self} cannot be written: its disk is full. Make room on it.")
        return Problem(f"The journal {self} cannot be used: {error.orig}.")

    def __str__(self) -> str:
        return str(self.engine.url.database)


def _tune_sqlite(connection: Any, _: object) -> None:
    """Readers never wait for the writer, and a commit survives a power cut."""
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()
