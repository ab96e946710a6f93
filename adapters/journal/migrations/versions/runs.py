"""One row for each run of a task, for the report. It is filled with what the journal can tell of the earlier runs."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from alembic import op
from pydantic import ValidationError
from sqlalchemy import Boolean, Column, Connection, Double, Integer, String, text

from a2d2.domain.report.recording import run_of
from a2d2.domain.report.runs import Run
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status

revision = "0004"
down_revision = "0003"

REF = re.compile(r"[\w./-]+#\d+")


def upgrade() -> None:
    table = op.create_table(
        "runs",
        Column("id", String, primary_key=True),
        Column("started_at", Double, nullable=False),
        Column("workflow_id", String),
        Column("repository", String),
        Column("repository_name", String),
        Column("adopted", Boolean, nullable=False),
        Column("state", String),
        Column("over_at", Double),
        Column("pull_opened_at", Double),
        Column("merged_at", Double),
        Column("fix_rounds", Integer),
        Column("reverted_at", Double),
        Column("reopened_at", Double),
        Column("approvals", Integer),
        Column("answers", Integer),
        Column("waited_seconds", Double),
        Column("waiting_since", Double),
    )
    op.create_index("ix_calls_task_route", "calls", ["task", "route", "sent_at", "input_tokens", "usd"])
    op.drop_index("ix_calls_task", "calls")
    runs = {run.id: run for run in _earlier_runs(op.get_bind())}
    op.bulk_insert(table, [{it.name: getattr(run, it.name) for it in table.columns} for run in runs.values()])


def _earlier_runs(connection: Connection) -> Iterator[Run]:
    calls = connection.execute(text("SELECT task, min(sent_at), max(sent_at) FROM calls GROUP BY task"))
    spans = {id: (first, last) for id, first, last in calls}
    repeated: dict[str, list[Run]] = defaultdict(list)
    for saved_task, saved_status in connection.execute(text("SELECT task, status FROM tasks")).all():
        with suppress(ValidationError):  # one damaged row must not lock the whole journal
            task, status = Task.model_validate_json(saved_task), Status.model_validate_json(saved_status)
            _, last_call = spans.pop(task.assignment.id, (None, task.assignment.started_at.timestamp()))
            yield (run := run_of(task, status, last_call))
            if task.assignment.run > 1:
                repeated[status.ref].append(run)
    for id, (first_call, _) in spans.items():
        yield _replaced(connection, Run(id=id, started_at=first_call), repeated)


def _replaced(connection: Connection, run: Run, repeated: Mapping[str, list[Run]]) -> Run:
    """A replaced run has left only its calls and conversations. Its first message names its issue."""
    query = text("SELECT entry FROM entries WHERE conversation = :id AND position = 0")
    entry = connection.scalar(query, {"id": f"conv-{run.id}-1"})
    ref = REF.search(json.loads(entry or "{}").get("text", ""))
    match repeated.get(ref[0]) if ref else None:
        case [later]:
            return run._replace(
                workflow_id=later.workflow_id, repository=later.repository, repository_name=later.repository_name
            )
    return run
