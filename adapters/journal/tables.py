"""The journal's tables. A change here needs a migration, and `REVISION` names the latest one."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, String, Table, Text

REVISION = "0004"

ENTRY_VERSION = 1
"""The shape of an entry's JSON, stored with each so that old rows never need rewriting."""

metadata = MetaData()

tasks = Table(
    "tasks",
    metadata,
    Column("workflow_id", String, primary_key=True),
    Column("task", Text, nullable=False),
    Column("status", Text, nullable=False),
)

# `tasks` has only an issue's latest run. This has a row for every run, with the fields of `Run`.
runs = Table(
    "runs",
    metadata,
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

# Free text is stored as JSON, which can hold the NUL that PostgreSQL's text cannot.
texts = Table(
    "texts",
    metadata,
    Column("task", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("text", JSON, nullable=False),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", String, primary_key=True),
    Column("task", String, nullable=False, index=True),
    Column("turn", Integer, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("route", String),
    Column("effort", String),
    Column("context_tokens", Integer, nullable=False),
    Column("started", Text),
)

entries = Table(
    "entries",
    metadata,
    Column("conversation", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("turn", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("entry", Text, nullable=False),
)

turns = Table(
    "turns",
    metadata,
    Column("conversation", String, primary_key=True),
    Column("turn", Integer, primary_key=True),
    Column("yielding", Boolean),
    Column("stop", Text),
)

findings = Table(
    "findings",
    metadata,
    Column("task", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("conversation", String, nullable=False),
    Column("turn", Integer, nullable=False),
)

calls = Table(
    "calls",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("task", String, nullable=False),
    Column("account", String, nullable=False, index=True),
    Column("conversation", String, nullable=False),
    Column("route", String, nullable=False),
    Column("sent_at", Double, nullable=False, index=True),
    Column("input_tokens", Integer),
    Column("cached_tokens", Integer),
    Column("output_tokens", Integer),
    Column("usd", Double),
    # With all that the report reads, in its order. Sorting the calls instead takes four times as long.
    Index("ix_calls_task_route", "task", "route", "sent_at", "input_tokens", "usd"),
)

images = Table(
    "images",
    metadata,
    Column("digest", String, primary_key=True),
    Column("media_type", String, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# The tables below stay empty unless several machines share the journal.
machines = Table(
    "machines",
    metadata,
    Column("name", String, primary_key=True),
    Column("path", Text, nullable=False),
    Column("tasks", Integer, nullable=False),
    Column("max_tasks", Integer, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("steady_since", Double, nullable=False),
)

placements = Table(
    "placements",
    metadata,
    Column("task", String, primary_key=True),
    Column("machine", String, nullable=False),
    Column("path", Text, nullable=False),
    Column("moves", Integer, nullable=False),
    Column("lacks", String),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("task", String, primary_key=True),
    Column("checkpoint", Text, nullable=False),
    Column("bundle", LargeBinary),
)
