"""Each task's latest checkpoint. A new one replaces the last, so they take one row a task."""

from sqlalchemy import select

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.domain.task.machines import Checkpoint


class Checkpoints:
    def __init__(self, journal: Journal, task: str) -> None:
        self.database = journal.database
        self.task = task

    def latest(self) -> Checkpoint | None:
        with self.database.transaction() as connection:
            saved = connection.scalar(select(tables.checkpoints.c.checkpoint).filter_by(task=self.task))
        return Checkpoint.model_validate_json(saved) if saved else None

    def bundle(self) -> bytes:
        with self.database.transaction() as connection:
            return connection.scalar(select(tables.checkpoints.c.bundle).filter_by(task=self.task)) or b""

    def save(self, checkpoint: Checkpoint, bundle: bytes | None) -> None:
        """Saves the task's checkpoint. With no bundle, the last bundle stays."""
        row = {"checkpoint": checkpoint.model_dump_json(), **({} if bundle is None else {"bundle": bundle})}
        with self.database.transaction() as connection:
            self.database.upsert(connection, tables.checkpoints, task=self.task, **row)
