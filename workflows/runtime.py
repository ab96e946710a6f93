"""How workflows call activities, signal each other and wait, and the context that holds a task.

A timeout or a lost worker is retried without limit. Any error that an activity raises comes back once, as `Failed`.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, FailureError
from temporalio.exceptions import TimeoutError as TemporalTimeout

from a2d2.activities.task.machines import find_machine
from a2d2.domain.failures import Failure
from a2d2.domain.forge.watches import WakeUp
from a2d2.domain.names import ANSWER, FINISHED, GRANT, HOLDUP, SHARED_RESUME, TASK_QUEUE, WAKE_UP
from a2d2.domain.queue.slots import Grant
from a2d2.domain.task import machines
from a2d2.domain.task.children import Subtask
from a2d2.domain.task.commands import COMMANDS, parse_command
from a2d2.domain.task.rules import (
    forge_sync,
    notifications,
    resuming,
    retries,
    side_conversations,
    slots,
    steering,
    subtasks,
    tallies,
    thread,
)
from a2d2.domain.task.rules.resuming import SharedResume
from a2d2.domain.task.rules.side_conversations import Holdup, SideAnswer
from a2d2.domain.task.state import RULES_VERSION, Task
from a2d2.workflows.signals import Signal, json_as, receive

Input = TypeVar("Input")
Result = TypeVar("Result")

HEARTBEAT_TIMEOUT = timedelta(seconds=10)
"""Any shorter, and a busy machine times out falsely."""

LONG_HISTORY_EVENTS = 1000
"""A quarter of what Temporal suggests, to keep a replay well within the workflow task's timeout."""

PICK_UP_TIMEOUT = timedelta(seconds=10)
"""How long an activity waits for its machine to pick it up, before the workflow asks where the task is now."""

MOVED = "Moved"
"""The type of error with which a machine refuses a task that has moved to another."""

LONGEST_PERIOD = timedelta(hours=1)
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


async def call(
    activity: Callable[[Input], Awaitable[Result]],
    given: Input,
    *,
    machine: str | None = None,
    heartbeat_timeout: timedelta = HEARTBEAT_TIMEOUT,
) -> Result:
    try:
        return await workflow.execute_activity(
            activity,
            given,
            task_queue=machine,
            schedule_to_start_timeout=None if machine in (None, TASK_QUEUE) else PICK_UP_TIMEOUT,
            start_to_close_timeout=NO_LIMIT,
            heartbeat_timeout=heartbeat_timeout,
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
    """Signals a workflow by its ID, which stays the same after continue-as-new. Returns False if it has closed."""
    try:
        await workflow.get_external_workflow_handle(workflow_id).signal(name, args=arguments)
    except FailureError:
        return False
    return True


async def wait(condition: Callable[[], bool], *, until: datetime | None = None) -> None:
    if until is None or until > workflow.now():
        with suppress(TimeoutError):
            await workflow.wait_condition(condition, timeout=until - workflow.now() if until else None)


def longer(period: timedelta) -> timedelta:
    """Returns the period for the next check on something that rarely happens. Temporal Cloud bills each check."""
    return min(2 * period, LONGEST_PERIOD) if workflow.patched("longer-periods") else period


def history_is_long(events: int = LONG_HISTORY_EVENTS) -> bool:
    info = workflow.info()
    return info.get_current_history_length() > events or info.is_continue_as_new_suggested()


TASK_SIGNALS: dict[str, Signal[Task, Any]] = {
    **{name: Signal(partial(parse_command, name), steering.apply_command) for name in COMMANDS},
    WAKE_UP: Signal(
        json_as(WakeUp, if_empty=b"{}"), lambda task, wake_up: forge_sync.on_wake_up(task, wake_up, workflow.now())
    ),
    ANSWER: Signal(json_as(SideAnswer), side_conversations.on_answer),
    HOLDUP: Signal(json_as(Holdup), side_conversations.on_holdup),
    GRANT: Signal(json_as(Grant), slots.take),
    FINISHED: Signal(json_as(Subtask), subtasks.on_finished),
    SHARED_RESUME: Signal(json_as(SharedResume), resuming.on_shared_resume),
}

Arguments = ParamSpec("Arguments")


class WorkflowContext:
    """Holds the current `Task` for the steps, the reconcilers and the signal handler."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._finding = asyncio.Lock()

    def apply(
        self, rule: Callable[Concatenate[Task, Arguments], Task], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Applies a rule to the task. Every change comes through here, so notifications are queued here too."""
        before = _with_current_rules(self.task)
        after = thread.acknowledge(before, rule(before, *args, **kwargs))
        self.task = notifications.queue_for_changes(before, tallies.note_times(after, workflow.now()), workflow.now())

    def on_signal(self, name: str, arguments: Sequence[bytes]) -> None:
        receive(TASK_SIGNALS, name, arguments, self.apply)

    async def call(self, activity: Callable[[Task], Awaitable[Result]]) -> Result:
        """Runs an activity on the task's machine, or on the one that takes over from it."""
        given = self.task
        while True:
            try:
                return await call(activity, given, machine=given.assignment.machine)
            except Unanswered:
                await self._find_machine(since=given)
            given = given.but(assignment=self.task.assignment, resends=self.task.resends, inbox=self.task.inbox)

    async def _find_machine(self, *, since: Task) -> None:
        async with self._finding:
            if self.task.resends == since.resends:  # otherwise another activity has just asked
                self.apply(machines.follow, await call(find_machine, self.task))

    async def do(
        self,
        activity: Callable[[Task], Awaitable[Result]],
        then: Callable[[Task, Result], Task],
        otherwise: Callable[[Task, Failure], Task] | None = None,
    ) -> None:
        """Runs an activity and applies its result, or its failure, to the task as it is by then."""
        try:
            result = await self.call(activity)
        except Failed as failed:
            self.apply(otherwise or _retry_or_block, failed.failure)
        else:
            self.apply(then, result)


def _with_current_rules(task: Task) -> Task:
    """Moves a task of an older release to this one's rules, at its first change that is not a replay."""
    if task.rules_version >= RULES_VERSION:
        return task
    # The SDK keeps its first answer about an ID for the whole run, so each workflow task asks about a new one.
    patched = workflow.patched(f"rules-{RULES_VERSION}-at-{workflow.info().get_current_history_length()}")
    return task.but(rules_version=RULES_VERSION) if patched else task


def _retry_or_block(task: Task, failure: Failure) -> Task:
    return retries.fail(task, failure, workflow.now())
