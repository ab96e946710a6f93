"""What the report knows of one run of a task. It outlasts `start --again`, which replaces the task and its status."""

from typing import NamedTuple


class Run(NamedTuple):
    """Times are timestamps. None is unknown, or has not happened. A plain tuple, since a report reads thousands."""

    id: str
    started_at: float
    workflow_id: str | None = None
    repository: str | None = None
    """The repository's key."""
    repository_name: str | None = None
    adopted: bool = False
    state: str | None = None
    over_at: float | None = None
    pull_opened_at: float | None = None
    merged_at: float | None = None
    fix_rounds: int | None = None
    """How many there were before the merge."""
    reverted_at: float | None = None
    reopened_at: float | None = None
    approvals: int | None = None
    answers: int | None = None
    waited_seconds: float | None = None
    waiting_since: float | None = None


SET_ONCE = ("over_at", "pull_opened_at", "merged_at", "fix_rounds", "reverted_at", "reopened_at")
"""The fields that keep their first value, since a later state of the task may no longer show it."""
