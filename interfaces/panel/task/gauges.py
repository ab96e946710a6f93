"""The task page's indicators: how full the context is, and whether the task is active. They need no model call."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from a2d2.config.settings import PanelSettings
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value

SILENCE = timedelta(minutes=10)
NEAR_THE_WINDOW = 0.9


class ContextGauge(Value):
    tokens: int
    window: int | None
    level: Literal["green", "amber", "red"]


class Pulse(Value):
    kind: Literal["running", "waiting-for-you", "possibly-stuck", "over-budget", "failed", "idle"]
    since: datetime | None = None
    """When the model or tool call under way began."""


def gauge(tokens: int, window: int | None, settings: PanelSettings) -> ContextGauge:
    if tokens >= settings.critical_tokens or (window and tokens >= window * NEAR_THE_WINDOW):
        return ContextGauge(tokens=tokens, window=window, level="red")
    return ContextGauge(tokens=tokens, window=window, level="amber" if tokens >= settings.warn_tokens else "green")


def pulse(status: Status, last_call: datetime | None) -> Pulse:
    if status.budget_stop and status.state in (State.BLOCKED, State.WAITING_EVENT):
        return Pulse(kind="over-budget")
    if status.state == State.BLOCKED:
        return Pulse(kind="failed")
    if status.state.needs_person:
        return Pulse(kind="waiting-for-you")
    if status.state not in (State.RUNNING, State.ROTATE):
        return Pulse(kind="idle")
    # Workflow steps, such as the check, record no start time in the journal. They have their own time limits.
    since = status.tool.since if status.tool else None if status.doing else last_call
    stuck = since is not None and datetime.now(UTC) - since >= SILENCE
    return Pulse(kind="possibly-stuck" if stuck else "running", since=since)
