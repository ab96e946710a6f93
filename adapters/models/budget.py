"""Refuses a model call that a budget does not cover."""

from datetime import UTC, datetime

from a2d2.adapters.journal.journal import Journal
from a2d2.config.wording import Wording
from a2d2.domain.errors import OverBudget
from a2d2.domain.task.budgets import Budget, midnights


def check_budget(journal: Journal, budget: Budget, account: str, word: Wording) -> None:
    now, spend = datetime.now(UTC), journal.spend(account)
    if excess := budget.task_excess(spend.usd or 0, spend.calls):
        raise OverBudget(word.fill(excess.cause), excess.limit)
    began, ends = midnights(now)
    if excess := budget.daily_excess(journal.usd_since(began)):
        raise OverBudget(word.fill(excess.cause), excess.limit, retry_after_seconds=ends - now.timestamp())
