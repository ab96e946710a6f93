"""Opens the database at a journal's URL. No message repeats the URL, which may hold a password."""

from functools import cache

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from a2d2.adapters.journal.database import Database
from a2d2.adapters.journal.sqlite import Sqlite
from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from a2d2.config.settings import POSTGRES_SCHEMES, Settings
from a2d2.domain.errors import Problem

FORM = "Write it as postgresql://USER@HOST:PORT/DATABASE, with any of @ : / in a password percent-encoded."


def open_home_database(home: Home, settings: Settings) -> Database:
    return open_database(home, settings.journal.url, named=f"`journal.url` in {home.settings_file}")


def open_database(home: Home, url: str | None, *, named: str) -> Database:
    """Opens the database at the URL, or with no URL the home's own. `named` says where the URL came from."""
    if not url:
        return _migrated(home, URL.create("sqlite", database=str(home.journal_file)))
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise Problem(f"{named} is no database URL. {FORM}") from None
    if parsed.drivername == "sqlite":
        return _migrated(home, parsed)
    if parsed.drivername not in POSTGRES_SCHEMES or "@" in f"{parsed.host}{parsed.database}":
        raise Problem(f"{named} names neither a PostgreSQL nor a SQLite database. {FORM}")
    return _migrated(home, parsed.set(password=parsed.password or Secrets(home).get("PGPASSWORD")))


@cache
def _migrated(home: Home, url: URL) -> Database:
    home.create()
    database = _database(home, url)
    database.migrate()
    return database


@cache
def _database(home: Home, url: URL) -> Database:
    """The cached database of a URL. It stays cached when unreachable, since it remembers the outage."""
    if url.drivername == "sqlite":
        return Sqlite(home, url)
    try:
        from a2d2.adapters.journal.postgres import Postgres
    except ImportError as error:
        raise Problem("A PostgreSQL journal needs its driver. Install a2d2 with the extra: a2d2[postgres]") from error
    return Postgres(url)
