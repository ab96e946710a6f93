"""The database under the journal: transactions and migrations. `sqlite` and `postgres` are its two kinds."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, Table, func, inspect, text
from sqlalchemy.exc import DBAPIError

from a2d2.adapters.journal.tables import REVISION
from a2d2.domain.errors import Problem

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite


class Database(ABC):
    def __init__(self, engine: Engine) -> None:
        self.engine = self.unsynced_engine = engine

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[Connection]:
        """One that is not `synced` survives any crash of a process, but a power cut only once a synced one follows."""
        try:
            with (self.engine if synced else self.unsynced_engine).begin() as connection:
                yield connection
        except DBAPIError as error:
            raise self._explain(error) from error

    @abstractmethod
    def alone(self) -> AbstractContextManager[Connection]:
        """A transaction that overlaps no other of its kind, in any process."""

    @abstractmethod
    def insert(self, table: Table) -> "sqlite.Insert | postgresql.Insert": ...

    def upsert(self, connection: Connection, table: Table, set_once: Collection[str] = (), /, **row: object) -> None:
        """Inserts the row, or sets the given columns of the one that has its key: those `set_once` only if null."""
        changes = {name: value for name, value in row.items() if name not in table.primary_key.columns}
        statement = self.insert(table).values(row)
        changes |= {name: func.coalesce(table.c[name], statement.excluded[name]) for name in set_once}
        connection.execute(statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes))

    def migrate(self) -> None:
        with self.alone() as connection:
            if (revision := _revision(connection)) != REVISION:
                self._upgrade(connection, outdated=revision if revision and revision < REVISION else None)

    def _upgrade(self, connection: Connection, *, outdated: str | None) -> None:
        """Migrates the journal. `outdated` is its revision, if an earlier version wrote it."""
        from alembic import command, config, util  # slow, and needed once per version

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise Problem(f"The journal {self} was written by a newer a2d2. Upgrade a2d2 to open it.") from error

    @abstractmethod
    def _explain(self, error: DBAPIError) -> Problem: ...


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()
