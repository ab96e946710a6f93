"""The first tables."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "tasks",
        Column("workflow_id", String, primary_key=True),
        Column("task", Text, nullable=False),
        Column("status", Text, nullable=False),
    )
    op.create_table(
        "texts",
        Column("task", String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("text", JSON, nullable=False),
    )
    op.create_table(
        "conversations",
        Column("id", String, primary_key=True),
        Column("task", String, nullable=False, index=True),
        Column("turn", Integer, nullable=False),
        Column("attempt", Integer, nullable=False),
        Column("route", String),
        Column("effort", String),
        Column("context_tokens", Integer, nullable=False),
        Column("started", Text),
    )
    op.create_table(
        "entries",
        Column("conversation", String, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("turn", Integer, nullable=False),
        Column("version", Integer, nullable=False),
        Column("entry", Text, nullable=False),
    )
    op.create_table(
        "turns",
        Column("conversation", String, primary_key=True),
        Column("turn", Integer, primary_key=True),
        Column("yielding", Boolean),
        Column("stop", Text),
    )
    op.create_table(
        "findings",
        Column("task", String, primary_key=True),
        Column("digest", String, primary_key=True),
        Column("conversation", String, nullable=False),
        Column("turn", Integer, nullable=False),
    )
    op.create_table(
        "calls",
        Column("id", Integer, primary_key=True),
        Column("task", String, nullable=False, index=True),
        Column("account", String, nullable=False, index=True),
        Column("conversation", String, nullable=False),
        Column("route", String, nullable=False),
        Column("sent_at", Double, nullable=False, index=True),
        Column("input_tokens", Integer),
        Column("cached_tokens", Integer),
        Column("output_tokens", Integer),
        Column("usd", Double),
    )
