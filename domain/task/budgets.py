"""How much a task, and a day, may cost. It is checked before each model call."""

from datetime import datetime, time, timedelta
from typing import NamedTuple, TypeVar

from pydantic import ConfigDict, PositiveFloat, PositiveInt

from a2d2.domain.errors import BudgetLimit
from a2d2.domain.task.assignment import Choices
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.value import Value

Limited = TypeVar("Limited", Choices, "Totals")


class Totals(Value):
    """The limits that a `resume` sets. None leaves one as it is."""

    budget_usd: float | None = None
    budget_calls: int | None = None

    @property
    def given(self) -> bool:
        return bool(self.budget_usd or self.budget_calls)

    def over(self, earlier: Limited) -> Limited:
        return earlier.but(**self.model_dump(exclude_none=True))


class Excess(NamedTuple):
    limit: BudgetLimit
    cause: LazyText


class Budget(Value):
    """Limits on spending. None means no limit."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    task_usd: PositiveFloat | None
    task_calls: PositiveInt | None
    daily_usd: PositiveFloat | None

    def chosen(self, choices: Choices) -> "Budget":
        return self.but(
            task_usd=choices.budget_usd or self.task_usd, task_calls=choices.budget_calls or self.task_calls
        )

    def task_excess(self, usd: float, calls: int) -> Excess | None:
        if self.task_usd is not None and usd >= self.task_usd:
            limit, more = f"{self.task_usd:g}", f"{2 * max(usd, 0.5):.0f}"
            return Excess(
                "task_usd", lazy_text("cause.budget_usd", usd=f"{usd:.2f}", calls=calls, limit=limit, more=more)
            )
        if self.task_calls is not None and calls >= self.task_calls:
            return Excess(
                "task_calls", lazy_text("cause.budget_calls", calls=calls, limit=self.task_calls, more=2 * calls)
            )
        return None

    def daily_excess(self, usd: float) -> Excess | None:
        if self.daily_usd is not None and usd >= self.daily_usd:
            return Excess("daily", lazy_text("cause.budget_daily", usd=f"{usd:.2f}", limit=f"{self.daily_usd:g}"))
        return None


def midnights(now: datetime) -> tuple[float, float]:
    """When the local day began and when it ends, as timestamps. Not every day has 24 hours."""
    today = now.astimezone().date()
    return datetime.combine(today, time()).timestamp(), datetime.combine(today + timedelta(days=1), time()).timestamp()
