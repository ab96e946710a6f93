"""When a task, or a day, has cost enough."""

import time
from datetime import UTC, datetime

import pytest

from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.budgets import Budget, midnights

BUDGET = Budget(task_usd=5, task_calls=10, daily_usd=20)


def test_a_budget_is_spent_once_it_is_reached():
    assert (BUDGET.task_excess(4.99, 9), BUDGET.daily_excess(19.99)) == (None, None)
    assert BUDGET.task_excess(5, 9).limit == "task_usd"
    assert BUDGET.task_excess(0, 10).limit == "task_calls"
    assert BUDGET.daily_excess(20).limit == "daily"


def test_none_is_no_limit():
    unlimited = Budget(task_usd=None, task_calls=None, daily_usd=None)

    assert (unlimited.task_excess(1e9, 10**9), unlimited.daily_excess(1e9)) == (None, None)


@pytest.mark.parametrize("usd", [0.01, 0.7, 5, 123.45])
def test_the_total_that_a_block_proposes_lets_the_task_go_on(usd):
    budget = BUDGET.but(task_usd=usd)

    proposed = Choices(budget_usd=budget.task_excess(usd, 1).cause.values["more"])

    assert budget.chosen(proposed).task_excess(usd, 1) is None
    assert budget.chosen(proposed).task_calls == BUDGET.task_calls


@pytest.fixture
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def test_a_day_is_the_local_one_even_when_the_clocks_change(central_europe):
    began, ends = midnights(datetime(2030, 3, 30, 23, 30, tzinfo=UTC))

    assert (began, ends - began) == (datetime(2030, 3, 30, 23, tzinfo=UTC).timestamp(), 23 * 3600)
