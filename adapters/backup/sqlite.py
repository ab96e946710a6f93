"""Copies a SQLite database that is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from a2d2.domain.errors import Problem


def copy_database(source: Path, target: Path) -> None:
    """Copies a consistent snapshot of the database. The copy appears whole or not at all."""
    draft = target.with_name(f"{target.name}.tmp")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(source)) as database:
            database.execute("VACUUM INTO ?", [str(draft)])
        draft.replace(target)
    except sqlite3.Error as error:
        raise Problem(f"Cannot copy {source} to {target.parent}: {error}. Fix that and try again.") from error
    finally:
        draft.unlink(missing_ok=True)
