"""Records a revert or a reopened issue with the run that merged. The memo of its closed workflow cannot change."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, select, update

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.database import Database
from a2d2.domain.forge.merges import Setback
from a2d2.domain.task.status import Status

_runs = tables.runs.c
_FOUND = select(_runs.id, _runs.reverted_at, _runs.reopened_at).where(
    _runs.reverted_at.is_not(None) | _runs.reopened_at.is_not(None)
)


def record_setback(database: Database, run: str, workflow_id: str, setback: Setback, at: datetime) -> None:
    """The first time stays. The issue's last status changes only while it is still this run's."""
    column = _runs[f"{setback}_at"]
    with database.transaction() as connection:
        connection.execute(
            update(tables.runs).where(_runs.id == run, column.is_(None)).values({column: at.timestamp()})
        )
        last = select(tables.tasks.c.status).filter_by(workflow_id=workflow_id).with_for_update()
        if saved := connection.scalar(last):
            [status] = with_setbacks(connection, [Status.model_validate_json(saved)])
            changed = update(tables.tasks).filter_by(workflow_id=workflow_id).values(status=status.model_dump_json())
            connection.execute(changed)


def with_setbacks(connection: Connection, statuses: Sequence[Status]) -> list[Status]:
    runs = [status.assignment.id for status in statuses if status.pull_request]
    rows = {row.id: row for row in connection.execute(_FOUND.where(_runs.id.in_(runs)))} if runs else {}
    return [
        status.but(reverted_at=_moment(row.reverted_at), reopened_at=_moment(row.reopened_at))
        if (row := rows.get(status.assignment.id))
        else status
        for status in statuses
    ]


def _moment(timestamp: float | None) -> datetime | None:
    return datetime.fromtimestamp(timestamp, UTC) if timestamp else None
