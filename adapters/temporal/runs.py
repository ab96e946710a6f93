"""The calls that a client makes on Temporal. Reading uses the memo, so none but `preflight` needs a worker."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from a2d2.adapters.temporal.connection import connect
from a2d2.adapters.temporal.start_options import task_options
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound, Problem, Unavailable, Unconfirmed
from a2d2.domain.forge.refs import Repository
from a2d2.domain.forge.watches import CommandWatch, Watch
from a2d2.domain.names import (
    PREFLIGHT_WORKFLOW,
    QUEUE_WORKFLOW,
    SIDE_CONVERSATION_WORKFLOW,
    STATUS,
    TASK_QUEUE,
    TASK_WORKFLOW,
    WATCH_COMMANDS,
    WATCH_WORKFLOW,
    WORKFLOW_TASK_TIMEOUT,
)
from a2d2.domain.queue.state import Queue, QueueCommand, QueueStatus
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.commands import Command
from a2d2.domain.task.rules.side_conversations import SideAnswer
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import State
from a2d2.domain.task.status import PreflightResult, Status

CALL_TIMEOUT = timedelta(seconds=10)
WORKER_SECONDS = 30
PREFLIGHT_TIMEOUT = timedelta(minutes=10)
"""The preflight fetches the repository, which may be large."""

OPEN_TASKS = f"WorkflowType = '{TASK_WORKFLOW}' AND ExecutionStatus = 'Running'"
CLOSED_TASKS = f"WorkflowType = '{TASK_WORKFLOW}' AND ExecutionStatus != 'Running'"

UNANSWERED = (RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.CANCELLED, RPCStatusCode.UNKNOWN)
"""How a call fails that timed out or lost its connection, perhaps after the server had got it."""

STOPPED_OUTSIDE = (
    WorkflowExecutionStatus.TERMINATED,
    WorkflowExecutionStatus.CANCELED,
    WorkflowExecutionStatus.FAILED,
    WorkflowExecutionStatus.TIMED_OUT,
)


class ListedRun(NamedTuple):
    started_at: datetime
    status: Status | None


class Runs:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        self._settings = settings
        self._client: Client | None = None
        self._closed: list[ListedRun] = []

    async def status(self, workflow_id: str) -> Status | None:
        run = await self._describe(workflow_id)
        return await _status_of(run) if run else None

    async def is_open(self, workflow_id: str) -> bool:
        run = await self._describe(workflow_id)
        return run is not None and run.close_time is None

    async def statuses(self) -> list[Status]:
        """Returns the status of each task's newest run."""
        async with self._connected() as client:
            running = await _listed(client, OPEN_TASKS)
            # Closed runs are many and never change, so a client that polls only counts them.
            count = (await client.count_workflows(CLOSED_TASKS, rpc_timeout=CALL_TIMEOUT)).count
            if count != len(self._closed):
                self._closed = await _listed(client, CLOSED_TASKS)
        oldest_first = sorted([*running, *self._closed], key=lambda run: run.started_at)
        return list({run.status.workflow_id: run.status for run in oldest_first if run.status}.values())

    async def preflight(self, start_request: StartRequest) -> PreflightResult:
        async with self._connected() as client:
            check: WorkflowHandle[object, PreflightResult] = await client.start_workflow(
                PREFLIGHT_WORKFLOW,
                start_request,
                id=f"admission/{start_request.ref.repository.key}/{start_request.ref.number}/{uuid4().hex}",
                task_queue=TASK_QUEUE,
                result_type=PreflightResult,
                execution_timeout=PREFLIGHT_TIMEOUT,
            )
            try:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(check.result(), WORKER_SECONDS)
                history = await check.fetch_history()
                if any(event.HasField("workflow_task_completed_event_attributes") for event in history.events):
                    return await check.result()
                await check.terminate()
                cause = f"no worker answered within {WORKER_SECONDS} s."
            except WorkflowFailureError as error:
                cause = f"checking it failed: {error.cause}"
        raise Problem(
            f"{start_request.ref if start_request.ref.number else 'The task'} was not started, because {cause}\n"
            f"Read the logs in {self._home.logs}, run `a2d2 restart`, and start it again."
        )

    async def begin(self, preflight_result: PreflightResult, *, again: bool) -> bool:
        """Starts the task's workflow. Returns False if it was started already."""
        assert preflight_result.task, "only a task that passed its preflight begins"
        options = task_options(preflight_result.task, preflight_result.status, again=again)
        async with self._connected() as client:
            try:
                await client.start_workflow(TASK_WORKFLOW, preflight_result.task, task_queue=TASK_QUEUE, **options)
            except WorkflowAlreadyStartedError:
                return False
        return True

    async def watch_commands(self, repository: Repository, command_watch: CommandWatch | None) -> None:
        async with self._connected() as client:
            await tell_watch(client, repository, WATCH_COMMANDS, command_watch)

    async def queue(self, workflow_id: str) -> QueueStatus | None:
        run = await self._describe(workflow_id)
        return await run.memo_value(STATUS, type_hint=QueueStatus) if run and run.close_time is None else None

    async def queues(self) -> list[QueueStatus]:
        query = f"WorkflowType = '{QUEUE_WORKFLOW}' AND ExecutionStatus = 'Running'"
        async with self._connected() as client:
            ids = {run.id async for run in client.list_workflows(query, rpc_timeout=CALL_TIMEOUT)}
        return [status for id in sorted(ids) if (status := await self.queue(id))]

    async def tell_queue(self, queue: Queue, command: QueueCommand) -> None:
        """Signals a queue. Only `set` starts its workflow, with `queue` as the input, if none is running."""
        if command.command != "set":
            await self.signal(queue.workflow_id, command)
            return
        async with self._connected() as client:
            await client.start_workflow(
                QUEUE_WORKFLOW,
                queue,
                id=queue.workflow_id,
                task_queue=TASK_QUEUE,
                memo={STATUS: queue.status},
                task_timeout=WORKFLOW_TASK_TIMEOUT,
                start_signal=command.command,
                start_signal_args=[_argument(command)],
            )

    async def begin_side_conversation(self, task: Task) -> None:
        workflow_id = task.assignment.side_workflow_id(task.side.id)
        async with self._connected() as client:
            with suppress(WorkflowAlreadyStartedError):
                await client.start_workflow(
                    SIDE_CONVERSATION_WORKFLOW,
                    task,
                    id=workflow_id,
                    task_queue=TASK_QUEUE,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    task_timeout=WORKFLOW_TASK_TIMEOUT,
                )

    async def answer(self, workflow_id: str) -> SideAnswer:
        for _ in range(WORKER_SECONDS * 5):  # its task may name it a moment before starting it
            try:
                async with self._connected() as client:
                    answer: SideAnswer = await client.get_workflow_handle(workflow_id, result_type=SideAnswer).result()
                    return answer
            except NotFound:
                await asyncio.sleep(0.2)
            except WorkflowFailureError as error:
                raise Problem(f"The answer's workflow was stopped in Temporal ({error.cause}). Ask again.") from None
        raise Problem("No worker has begun the answer. Check the service with: a2d2 up")

    async def signal(self, workflow_id: str, command: Command | QueueCommand) -> None:
        """Sends a command as a signal. Never signal-with-start, which would revive a finished task."""
        argument = _argument(command)
        async with self._connected() as client:
            handle = client.get_workflow_handle(workflow_id)
            try:
                await handle.signal(command.command, argument, rpc_timeout=CALL_TIMEOUT)
            except RPCError as error:
                if error.status not in UNANSWERED:
                    raise
                self._client = None
                raise Unconfirmed(
                    "Temporal did not confirm the command, which may still take effect. Check before you send it again."
                ) from error

    async def _describe(self, workflow_id: str) -> WorkflowExecution | None:
        try:
            async with self._connected() as client:
                return await client.get_workflow_handle(workflow_id).describe(rpc_timeout=CALL_TIMEOUT)
        except NotFound:
            return None

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        self._client = self._client or await connect(self._home, self._settings)
        try:
            yield self._client
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                raise NotFound(f"Temporal has no such run: {error}") from error
            self._client = None  # a restarted server may listen on another port
            raise Unavailable(
                f"Temporal did not answer: {error}\n"
                "Try again; if it lasts, check that its disk is not full, and run: a2d2 restart"
            ) from error


async def _listed(client: Client, query: str) -> list[ListedRun]:
    runs = client.list_workflows(query, rpc_timeout=CALL_TIMEOUT)
    return [ListedRun(run.start_time, await _status_of(run)) async for run in runs]


async def tell_watch(
    client: Client, repository: Repository, signal: str, argument: object, *, machine: str = TASK_QUEUE
) -> None:
    """Signals the repository's watch, starting it if there is none."""
    watch = Watch(repository=repository)
    await client.start_workflow(
        WATCH_WORKFLOW,
        watch,
        id=watch.workflow_id,
        # A checkout is on one machine only. Any machine can watch a forge.
        task_queue=machine if repository.traits.is_checkout else TASK_QUEUE,
        start_signal=signal,
        start_signal_args=[argument],
    )


def _argument(command: Command | QueueCommand) -> dict[str, object]:
    """The signal's payload: the command without its name, which is the signal's name."""
    return command.model_dump(mode="json", exclude={"command"}, exclude_defaults=True)


async def _status_of(run: WorkflowExecution) -> Status | None:
    status: Status | None = await run.memo_value(STATUS, None, type_hint=Status)
    if status and run.status in STOPPED_OUTSIDE and not status.state.over:
        # Such a run had no chance to write its last memo.
        how = WorkflowExecutionStatus(run.status).name.lower().replace("_", " ")
        reason = f"Temporal reports its workflow as {how}. Run it afresh with: a2d2 start {status.ref} --again"
        return status.but(
            state=State.ENDED, reason=reason, review=None, question=None, question_id=None, budget_stop=None
        )
    return status
