"""The task workflow: choose the next step, do it, fold the result in. Beside that, it publishes and listens."""

from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.domain.names import STATUS, TASK_WORKFLOW
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status
from a2d2.workflows.background import (
    Background,
    BaseChecker,
    ForgeSync,
    Notifier,
    SlotRequester,
    StatusPublisher,
    WatchSubscription,
)
from a2d2.workflows.children import LostChildFinder, SideConversationSync, tell_parent
from a2d2.workflows.runtime import WorkflowContext
from a2d2.workflows.steps import clean_up, take_steps

RECONCILERS = (
    StatusPublisher,
    Notifier,
    SideConversationSync,
    WatchSubscription,
    ForgeSync,
    SlotRequester,
    LostChildFinder,
    BaseChecker,
)

LAST_RECONCILERS = (SideConversationSync, StatusPublisher, WatchSubscription, SlotRequester, Notifier, StatusPublisher)
"""Publishing comes again last, so that commands which came meanwhile still get their receipts."""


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
        if not self.ctx.task.ending:  # still
            workflow.continue_as_new(self.ctx.task, memo={STATUS: self.status()})
        await clean_up(self.ctx)
        await reconcilers.finish(*LAST_RECONCILERS)
        await tell_parent(self.ctx.task, self.status())
        return self.status()

    @workflow.signal(dynamic=True)
    def on_signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.ctx.on_signal(name, [each.payload.data for each in arguments])

    @workflow.query(name=STATUS)
    def status(self) -> Status:
        return workflow.memo_value(STATUS, type_hint=Status)
