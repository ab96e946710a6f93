"""The tables that several machines share."""

from alembic import op
from sqlalchemy import Column, Double, Integer, LargeBinary, String, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "machines",
        Column("name", String, primary_key=True),
        Column("path", Text, nullable=False),
        Column("tasks", Integer, nullable=False),
        Column("max_tasks", Integer, nullable=False),
        Column("seen_at", Double, nullable=False),
        Column("steady_since", Double, nullable=False),
    )
    op.create_table(
        "placements",
        Column("task", String, primary_key=True),
        Column("machine", String, nullable=False),
        Column("path", Text, nullable=False),
        Column("moves", Integer, nullable=False),
        Column("lacks", String),
    )
    op.create_table(
        "checkpoints",
        Column("task", String, primary_key=True),
        Column("checkpoint", Text, nullable=False),
        Column("bundle", LargeBinary),
    )
