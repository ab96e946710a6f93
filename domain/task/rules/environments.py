"""Decides when a task's environment is built, and applies the result of checking its base commit."""

from datetime import datetime, timedelta

from a2d2.domain.environment.state import BaseResult, Environment
from a2d2.domain.failures import Failure
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.value import Value

BASE_CHECK_PATIENCE = timedelta(seconds=30)
"""A check that takes longer goes on beside the first turn."""


class Prepared(Value):
    environment: Environment | None = None
    newer_base: str | None = None
    """In place of an environment: set-up failed for a task that has no clone yet, and the base has moved on."""
    merged: str | None = None
    """With that, for an adopted pull request: its head with the newer base merged in."""
    news: LazyText | None = None
    """A message for a conversation that knew an earlier environment."""


def is_due(task: Task) -> bool:
    """Whether the environment must be built or rebuilt. A side conversation works with whatever its task has."""
    base_moved = task.environment is not None and task.environment.commit != task.base_commit
    return (task.environment_stale or base_moved) and task.conversation.side is None


def prepared(task: Task, result: Prepared, now: datetime) -> Task:
    environment, earlier = result.environment, task.environment
    if environment is None:
        base = result.newer_base or task.base_commit
        return task.but(base_commit=base, kept=result.merged or base)
    if environment.base is None and earlier:
        environment = environment.but(base=earlier.base)
    if environment.base_unchecked and not task.set_up:
        environment = environment.but(wait_until=now + BASE_CHECK_PATIENCE)
    task = task.but(environment=environment, environment_stale=False)
    return task.tell(result.news, wakes=False) if result.news else task


def needs_base_check(task: Task) -> bool:
    return task.environment is not None and task.environment.base_unchecked and not is_due(task)


def awaits_base_check(task: Task) -> bool:
    waits = task.environment is not None and task.environment.wait_until is not None
    return waits and task.conversation.side is None


def stop_waiting(task: Task, now: datetime) -> Task:
    environment = task.environment
    if environment and environment.wait_until and environment.wait_until <= now:
        return task.but(environment=environment.but(wait_until=None))
    return task


def sandbox_stopped(task: Task, _: object) -> Task:
    return task.but(sandbox_up=False)


def base_checked(task: Task, result: BaseResult) -> Task:
    environment = task.environment
    if environment is None or result.check_id != environment.check_id:
        return task  # the base or the recipe has changed meanwhile
    task = task.but(
        environment=environment.but(base=result, wait_until=None),
        environment_stale=task.environment_stale or result.needs_repair,
    )
    in_the_opening = environment.wait_until is not None
    still_passes = result.passed and environment.base is not None and environment.base.passed
    if in_the_opening or still_passes:
        return task
    news = lazy_text("model.base_checked", report=result.report)
    return task.tell(news, wakes=False, topic="base_checked").interrupted()


def base_check_failed(task: Task, check_id: str, failure: Failure) -> Task:
    """Records that the base check could not run. Work goes on: a delivery whose check fails tries the base again."""
    report = lazy_text("check.not_run", cause=failure.message)
    return base_checked(task, BaseResult(check_id=check_id, passed=False, report=report))


def base_fails(task: Task) -> bool:
    base = task.environment.current_base if task.environment else None
    return base is not None and not base.passed
