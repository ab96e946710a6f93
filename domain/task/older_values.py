"""Defaults for the fields that values stored by 0.1.0 lack. Pydantic calls each with the fields read before it.

That release told these cases apart by wording key. No other code may branch on one.
"""

from typing import Any, Literal

from a2d2.domain.errors import BudgetLimit
from a2d2.domain.task.commands import Resume, dollars, split_first_word

Topic = Literal["stage", "switched", "pull_changed", "writer"]

TOPICS: dict[str, Topic] = {"model.stage": "stage", "model.switched": "switched", "model.pull_changed": "pull_changed"}


def input_topic(fields: dict[str, Any]) -> Topic | None:
    return TOPICS.get(_key(fields, "lazy_text"))


def wait_for_fixes(fields: dict[str, Any]) -> bool:
    return _key(fields, "reason") in ("reason.fix_limit", "reason.fix_unchanged")


def ended_by_person(fields: dict[str, Any]) -> bool:
    return _key(fields, "reason") == "reason.ended"


def paused_by_person(fields: dict[str, Any]) -> bool:
    return _key(fields, "pause") == "reason.paused"


def spent_limit(fields: dict[str, Any]) -> BudgetLimit | None:
    return task_limit_named_in(str(fields["block"])) if _key(fields, "block") == "blocked.budget" else None


def task_limit_named_in(cause: str) -> BudgetLimit:
    return "task_calls" if "--budget-calls" in cause else "task_usd"


def resume_as_it_was_read(command: Resume) -> Resume:
    """That release took any number that began a comment's text for a budget, and a replay must too."""
    if command.budget_usd or not command.id.startswith("comment/"):
        return command
    return command.but(budget_usd=dollars(split_first_word(command.text)[0]))


def _key(fields: dict[str, Any], name: str) -> str:
    return getattr(fields.get(name), "key", "")
