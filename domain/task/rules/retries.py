"""Applies a failure to a task. An outage is waited out, a fault is tried again, and anything else needs a person."""

from datetime import datetime, timedelta

from a2d2.domain.failures import Failure
from a2d2.domain.task import older_values
from a2d2.domain.task.next_step import outruns_delays
from a2d2.domain.task.state import Delay, Task
from a2d2.domain.text.lazy_text import lazy_text

LONGEST_BACKOFF_SECONDS = 300


def backoff(failure: Failure, outages: int) -> timedelta:
    """Returns how long to wait: as long as the service asked, or else twice as long each time."""
    return timedelta(seconds=failure.retry_after_seconds or min(2 ** min(outages, 10), LONGEST_BACKOFF_SECONDS))


def fail(task: Task, failure: Failure, now: datetime) -> Task:
    total = not task.working and outruns_delays(task)
    task = task.but(working=None, last_error=failure.message)
    counters = task.counters
    if failure.kind == "unavailable":
        delay = Delay(until=now + backoff(failure, counters.outages), cause=failure.message, total=total)
        return task.but(delay=delay, counters=counters.but(outages=counters.outages + 1))
    if failure.kind == "budget" and failure.retry_after_seconds:
        return task.but(delay=Delay(until=now + backoff(failure, 0), cause=failure.message, own=True))
    if failure.kind == "budget":
        limit = failure.limit or older_values.task_limit_named_in(failure.message)
        return task.but(block=lazy_text("blocked.budget", cause=failure.message), spent_limit=limit)
    task = task.but(spent_limit=None)
    if failure.kind != "fault":
        return task.but(block=lazy_text("blocked.problem", cause=failure.message))
    failures = counters.failures + 1
    block = lazy_text("blocked.failures", count=failures, cause=failure.message)
    return task.but(
        counters=counters.but(failures=failures), block=block if failures >= task.limits.max_failures else None
    )


def succeed(task: Task) -> Task:
    """Resets the count of failures after an operation has worked."""
    if task.block or task.delay or not task.last_error:
        return task
    return task.but(counters=task.counters.but(failures=0, outages=0), last_error=None)


def lapse(task: Task, now: datetime) -> Task:
    return task.but(delay=None) if task.delay and task.delay.until <= now else task
