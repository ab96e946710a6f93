"""How workflows call activities, signal each other, and wait.

A timeout or a lost worker is retried without limit. Any error that an activity raises comes back once, as `Failed`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, FailureError
from temporalio.exceptions import TimeoutError as TemporalTimeout

from a2d2.domain.failures import Failure
from a2d2.domain.names import TASK_QUEUE

Given = TypeVar("Given")
Made = TypeVar("Made")

HEARTBEAT_TIMEOUT = timedelta(seconds=10)
"""Any shorter, and a busy machine times out falsely."""

LONG_HISTORY_EVENTS = 1000
"""A quarter of what Temporal suggests, to keep a replay well within the workflow task's timeout."""

ANSWER_TIMEOUT = timedelta(seconds=10)
"""How long an activity waits for one of several machines, before its workflow asks whether that is still there."""

MOVED = "Moved"
"""The type of error with which a machine turns down a task that is no longer its own."""

NO_LIMIT = timedelta(days=3650)
RETRY = RetryPolicy(
    initial_interval=timedelta(seconds=0.1), backoff_coefficient=1.3, maximum_interval=timedelta(seconds=5)
)


class Failed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Unanswered(Failed):
    def __init__(self, machine: str | None) -> None:
        message = f"The machine {machine} does not answer. If that lasts, run there: a2d2 restart"
        super().__init__(Failure(kind="unavailable", message=message))


async def call(activity: Callable[[Given], Awaitable[Made]], given: Given, *, machine: str | None = None) -> Made:
    try:
        return await workflow.execute_activity(
            activity,
            given,
            task_queue=machine,
            schedule_to_start_timeout=None if machine in (None, TASK_QUEUE) else ANSWER_TIMEOUT,
            start_to_close_timeout=NO_LIMIT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RETRY,
        )
    except ActivityError as error:
        cause = error.cause
        if isinstance(cause, TemporalTimeout) or (isinstance(cause, ApplicationError) and cause.type == MOVED):
            raise Unanswered(machine) from error
        if not isinstance(cause, ApplicationError):
            raise asyncio.CancelledError from error
        raise Failed(Failure.model_validate(cause.details[0]) if cause.details else Failure.of(cause)) from error


async def signal(workflow_id: str, name: str, *arguments: object) -> bool:
    """By ID, which outlasts every continue-as-new. False if that workflow has closed."""
    try:
        await workflow.get_external_workflow_handle(workflow_id).signal(name, args=arguments)
    except FailureError:
        return False
    return True


async def wait(condition: Callable[[], bool], *, until: datetime | None = None) -> None:
    if until is None or until > workflow.now():
        with suppress(TimeoutError):
            await workflow.wait_condition(condition, timeout=until - workflow.now() if until else None)


def history_is_long(events: int = LONG_HISTORY_EVENTS) -> bool:
    info = workflow.info()
    return info.get_current_history_length() > events or info.is_continue_as_new_suggested()
