"""The task workflow, which carries one issue to a merged pull request.

It sets up, lets the model take turns, waits for reviews, hands off between conversations, delivers, follows the pull
request and finishes. `domain/task/next_step.py` chooses each step, and `steps.py` holds the detail.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import assert_never

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.domain.names import STATUS, TASK_WORKFLOW
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.rules import duplicates, slots
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status
from a2d2.workflows import steps
from a2d2.workflows.background import (
    Background,
    BaseChecker,
    ForgeSync,
    Notifier,
    SlotRequester,
    StatusPublisher,
    WatchSubscription,
)
from a2d2.workflows.children import BudgetSharer, LostChildFinder, SideConversationSync, tell_parent
from a2d2.workflows.runtime import WorkflowContext, history_is_long
from a2d2.workflows.signals import as_bytes

RECONCILERS = (
    StatusPublisher,
    Notifier,
    SideConversationSync,
    WatchSubscription,
    ForgeSync,
    SlotRequester,
    LostChildFinder,
    BaseChecker,
    BudgetSharer,
)
"""These run beside the steps."""

LAST_RECONCILERS = (SideConversationSync, StatusPublisher, WatchSubscription, SlotRequester, Notifier, StatusPublisher)
"""These run in order once the task is over. The status is published again last, so that late commands get receipts."""


@workflow.defn(name=TASK_WORKFLOW)
class TaskWorkflow:
    @workflow.init
    def __init__(self, task: Task) -> None:
        self.ctx = WorkflowContext(task)

    @workflow.run
    async def run(self, task: Task) -> Status:
        reconcilers = Background(self.ctx, RECONCILERS)
        await take_steps(self.ctx, until=lambda task: task.ending is not None)
        if not self.ctx.task.ending:
            await reconcilers.finish()
        if not self.ctx.task.ending:  # a signal may have ended it meanwhile
            workflow.continue_as_new(self.ctx.task, memo={STATUS: self.status()})
        await steps.clean_up(self.ctx)
        await reconcilers.finish(*LAST_RECONCILERS)
        await tell_parent(self.ctx.task, self.status())
        return self.status()

    @workflow.signal(dynamic=True)
    def on_signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.ctx.on_signal(name, as_bytes(arguments))

    @workflow.query(name=STATUS)
    def status(self) -> Status:
        return workflow.memo_value(STATUS, type_hint=Status)


async def take_next_step(ctx: WorkflowContext) -> None:
    """Runs one workflow step. The cases are in the order in which a task usually meets them."""
    match step := next_step(ctx.task):
        # Set up.
        case Step.ASK_ABOUT_DUPLICATES:
            ctx.apply(duplicates.ask)
        case Step.PREPARE_ENVIRONMENT:
            await steps.prepare_environment(ctx)
        case Step.AWAIT_BASE_CHECK:
            await steps.await_base_check(ctx)
        case Step.SET_UP:
            await steps.set_up(ctx)
        # The model works, until it asks for something.
        case Step.TURN:
            await steps.take_turn(ctx)
        # It asks for the next stage. A person reviews that, and a fresh conversation takes over.
        case Step.SWITCH_STAGE:
            await steps.switch_stage(ctx)
        case Step.AWAIT_PERSON:
            await steps.wait_for_change(ctx)
        case Step.HANDOFF:
            await steps.hand_off(ctx)
        # Deliver, and follow the pull request until it merges. `ForgeSync` reads its checks and reviews.
        case Step.DELIVER:
            await steps.deliver(ctx)
        case Step.FOLLOW_PULL:
            await steps.wait_for_change(ctx)
        case Step.CHECK_MERGE:
            await steps.check_merge(ctx)
        case Step.FIX:
            await steps.begin_fix(ctx)
        case Step.CONCLUDE:
            await steps.finish_after_merge(ctx)
        # In any stage.
        case Step.PENDING_ACTION:
            await steps.run_pending_action(ctx)
        case Step.DEFERRED_COMMAND:
            await steps.run_deferred_command(ctx)
        case Step.ABSORB:
            await steps.absorb_subtasks(ctx)
        case Step.WAIT:
            await steps.wait_for_change(ctx)
        case _:
            assert_never(step)


async def take_steps(ctx: WorkflowContext, *, until: Callable[[Task], bool]) -> None:
    """Runs steps until the condition holds or it is time to continue as new. Only the task's end interrupts a step."""

    async def work() -> None:
        while not (until(ctx.task) or history_is_long()):
            ctx.apply(slots.update_need)
            await take_next_step(ctx)

    working = asyncio.create_task(work())
    await workflow.wait_condition(lambda: working.done() or ctx.task.ending is not None)
    if not working.cancel():
        working.result()
