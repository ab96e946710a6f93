"""A worker: which workflows and activities it runs, and how it is tuned."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from datetime import timedelta
from functools import partial
from typing import get_args

from temporalio.client import Client
from temporalio.worker import Interceptor, PollerBehaviorSimpleMaximum, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from a2d2.activities.registry import all_activities
from a2d2.adapters.models.chat import warm
from a2d2.adapters.models.routes import routes_for
from a2d2.adapters.service.processes import FINISH_SECONDS
from a2d2.adapters.temporal.connection import connect
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.machine import machine_name
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem
from a2d2.domain.names import TASK_QUEUE
from a2d2.domain.task.stages import Role
from a2d2.workers.interceptors.attempts import Attempts, machine_of
from a2d2.workers.interceptors.locks import HomeLocks
from a2d2.workers.interceptors.machine import Membership
from a2d2.workers.interceptors.polling import PollingChecks
from a2d2.workers.slot_supplier import worker_tuner
from a2d2.workflows.preflight import PreflightWorkflow
from a2d2.workflows.queue import QueueWorkflow
from a2d2.workflows.side_conversation import SideConversationWorkflow
from a2d2.workflows.task import TaskWorkflow
from a2d2.workflows.watch import WatchWorkflow

WORKFLOWS = (TaskWorkflow, SideConversationWorkflow, WatchWorkflow, QueueWorkflow, PreflightWorkflow)

# Importing our modules afresh for each workflow would cost four times the CPU and thirteen times the memory.
RUNNER = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_all_modules())


async def run_worker(home: Home, *, ready: Callable[[], None]) -> None:
    """Runs a worker until SIGTERM."""
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)  # it logs a traceback for every expected failure
    settings, _ = current_settings(home, None)
    client = await connect(home, settings, metrics_address=settings.machine.metrics_address)
    membership = Membership(home, machine_name(home, settings), client) if settings.shared else None
    attempts = Attempts(home, membership.name if membership else None)
    polling = PollingChecks(client, attempts.identity, partial(_is_at_work, attempts, membership))
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    workers = [_worker(client, TASK_QUEUE, attempts, polling, HomeLocks(home))]
    async with AsyncExitStack() as running:
        running.callback(asyncio.create_task(attempts.keep_touching_lock()).cancel)
        if membership:
            workers.append(_worker(client, membership.name, attempts, polling, HomeLocks(home), membership))
            await membership.beat()
            running.callback(asyncio.create_task(membership.keep_beating()).cancel)
        for worker in workers:
            await running.enter_async_context(worker)
        await attempts.fail_orphans(client)
        running.callback(asyncio.create_task(polling.keep_checking()).cancel)
        ready()
        await asyncio.to_thread(warm, _usual_apis(home, settings))
        await stopping.wait()


async def _is_at_work(attempts: Attempts, membership: Membership | None, identity: str) -> bool:
    if attempts.is_at_work_here(identity):
        return True
    return membership is not None and await membership.is_another_live_machine(machine_of(identity))


def _worker(client: Client, task_queue: str, attempts: Attempts, *others: Interceptor) -> Worker:
    return Worker(
        client,
        task_queue=task_queue,
        workflows=WORKFLOWS,
        activities=[each.function for each in all_activities().values()],
        workflow_runner=RUNNER,
        interceptors=[attempts, *others],
        graceful_shutdown_timeout=timedelta(seconds=FINISH_SECONDS),
        identity=attempts.identity,
        tuner=worker_tuner(),
        # Each open poll of a frozen worker holds an activity back until its heartbeat is missed.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        # Each holds about 250 KB. One that is not cached is replayed when it wakes.
        max_cached_workflows=250,
        # A dead worker's own queue holds its workflows back for this long.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        # Cancellation reaches an activity with its heartbeat.
        max_heartbeat_throttle_interval=timedelta(seconds=1),
    )


def _usual_apis(home: Home, settings: Settings) -> set[str]:
    """Returns the model APIs that the user's settings name, to preload. Any other is loaded when first used."""
    apis: set[str] = set()
    for role in get_args(Role):
        with suppress(Problem):
            apis |= {route.provider.api for route in routes_for(role, settings, Secrets(home))}
    return apis - {"acp"}
