"""Defaults for the fields that values stored by 0.1.0 lack. Pydantic calls each with the fields read before it.

That release told these cases apart by wording key. No other code may branch on one.
"""

import math
from contextlib import suppress
from typing import Any, Literal

from a2d2.domain.errors import BudgetLimit
from a2d2.domain.forge.comment_commands import CommandLine
from a2d2.domain.task.commands import Command, Resume, SwitchStage

Topic = Literal["stage", "switched", "pull_changed", "writer", "delivered", "fix_round", "base_checked", "rejection"]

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


def command_as_it_was_read(line: CommandLine) -> Command | None:
    """That release took the first word as it stood, and any number there for a budget. A replay must too."""
    first, rest = (*line.text.split(maxsplit=1), "", "")[:2]
    if line.verb == "stage" and first:
        return SwitchStage(name=first.lower()[:200], text=rest)
    if line.verb != "resume":
        return line.command()
    with suppress(ValueError):
        if 0 < (usd := float(first[:200].removeprefix("$"))) < math.inf:
            return Resume(budget_usd=usd, text=rest)
    return Resume(text=line.text)


def _key(fields: dict[str, Any], name: str) -> str:
    return getattr(fields.get(name), "key", "")
