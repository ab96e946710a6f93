"""The journal on a PostgreSQL server.

Activities use the journal from their worker's event loop, so a server that stops answering would stop the whole worker.
It holds up one call, briefly. Every later one fails at once, until a thread has reached the server again.
"""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Table, create_engine, event, func, select
from sqlalchemy.dialects import postgresql
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from a2d2.adapters.journal.database import Database
from a2d2.domain.errors import Problem, Unavailable

LOOP_PATIENCE_SECONDS = 4
THREAD_PATIENCE_SECONDS = 120
PROBE_SECONDS = 1
LOCK_KEY = 0xA2D2

CONNECTION: dict[str, Any] = {
    "connect_timeout": 3,
    "client_encoding": "utf8",
    "application_name": "a2d2",
    "keepalives_idle": 30,
}

# A machine that dies in mid-transaction must not keep its locks from the one that takes over.
ABANDONED = "SET idle_in_transaction_session_timeout = '30s'"


class Postgres(Database):
    def __init__(self, url: URL) -> None:
        # No limit on connections, since waiting for a free one would block the loop too.
        super().__init__(create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, max_overflow=-1))
        event.listen(self.engine, "do_connect", _connect)
        self._outage: str | None = None
        self._probing = threading.Lock()

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[Connection]:
        """Always synced: a worker outlives its database's crash, and would go on from a commit that was lost."""
        if outage := self._outage:
            raise Unavailable(outage)
        with super().transaction() as connection:
            yield connection

    def insert(self, table: Table) -> postgresql.Insert:
        return postgresql.insert(table)

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        with self.transaction() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(LOCK_KEY)))
            yield connection

    def _explain(self, error: DBAPIError) -> Problem:
        cause = str(error.orig).partition("\n")[0]
        if isinstance(error.orig, psycopg.errors.DiskFull):
            return Problem(f"The journal {self} cannot be written: its disk is full. Make room on it.")
        if not (error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)):
            return Problem(f"The journal {self} cannot be used: {cause}.")
        self._outage = outage = (
            f"The journal {self} cannot be reached: {cause}\n"
            "Check that PostgreSQL is running, and `journal.url` and PGPASSWORD."
        )
        if self._probing.acquire(blocking=False):
            threading.Thread(target=self._probe, daemon=True).start()
        return Unavailable(outage)

    def _probe(self) -> None:
        self.engine.dispose()
        while not self._answers():
            time.sleep(PROBE_SECONDS)
        self._probing.release()
        self._outage = None

    def _answers(self) -> bool:
        with suppress(DBAPIError), self.engine.connect():
            return True
        return False

    def __str__(self) -> str:
        """The URL, without its query, which may hold a password too."""
        url = self.engine.url
        return str(URL.create("postgresql", url.username, host=url.host, port=url.port, database=url.database))


class _TimedConnection(psycopg.Connection[Any]):
    """A connection whose calls time out. Neither libpq nor TCP gives up on a server that has frozen."""

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: Any) -> Any:
        seconds, heard_at = _patience_seconds(), time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > seconds:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer within {seconds} s")
                wanted = steps.send(ready)
        except StopIteration as stop:
            return stop.value


def _patience_seconds() -> int:
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        return LOOP_PATIENCE_SECONDS
    return THREAD_PATIENCE_SECONDS


def _connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> _TimedConnection:
    connection = _TimedConnection.connect(*arguments, **CONNECTION | options)
    connection.execute(ABANDONED)
    connection.commit()
    return connection
