"""A task's child workflows: subtasks and side conversations.

They are addressed by workflow ID, which stays the same after continue-as-new.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from temporalio import workflow
from temporalio.exceptions import WorkflowAlreadyStartedError

from a2d2.activities.task.children import find_budget_sharers, find_lost_children, preflight_subtask
from a2d2.adapters.temporal.start_options import task_options
from a2d2.domain.names import FINISHED, SHARED_RESUME, SIDE_CONVERSATION_WORKFLOW, TASK_WORKFLOW, WORKFLOW_TASK_TIMEOUT
from a2d2.domain.task.children import SideConversation
from a2d2.domain.task.rules import lost_children, resuming, retries, side_conversations, subtasks
from a2d2.domain.task.rules.resuming import SharedResume
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status
from a2d2.workflows.background import Reconciler
from a2d2.workflows.runtime import Failed, WorkflowContext, call, longer, signal


async def open_subtask(ctx: WorkflowContext) -> None:
    try:
        opening = await ctx.call(preflight_subtask)
    except Failed as failed:
        ctx.apply(retries.fail, failed.failure, workflow.now())
        return
    ctx.apply(retries.succeed)
    if opening.refusal:
        ctx.apply(subtasks.refuse, opening.refusal)
        return
    child = opening.task
    assert child, "an opening that is not refused has a task"
    child = subtasks.with_budget_of(ctx.task, child)
    ctx.apply(subtasks.expect, child)
    started = await start_task(child, opening.status)
    ctx.apply(subtasks.opened if started else subtasks.taken, child)


async def start_task(task: Task, status: Status | None) -> bool:
    """Starts a task as a child workflow. Returns False if its issue has a task already."""
    try:
        await workflow.start_child_workflow(
            TASK_WORKFLOW,
            task,
            **task_options(task, status),
            parent_close_policy=workflow.ParentClosePolicy.ABANDON,  # it goes on whatever becomes of its parent
        )
    except WorkflowAlreadyStartedError:
        return False
    return True


async def tell_parent(task: Task, status: Status) -> None:
    ref, parent = task.assignment.ref, task.assignment.parent
    if parent:
        await signal(ref.but(number=parent.number).workflow_id, FINISHED, subtasks.result(status))


class BudgetSharer(Reconciler):
    """Passes a `resume` on to the other tasks that spend the same budget."""

    def due(self) -> bool:
        return self.task.totals_to_share is not None

    async def do(self) -> None:
        totals = self.task.totals_to_share
        assert totals is not None, "it is due only after a resume"
        for workflow_id in await call(find_budget_sharers, self.task):
            await signal(workflow_id, SHARED_RESUME, SharedResume(account=self.task.assignment.account, totals=totals))
        self.ctx.apply(resuming.shared, totals)


FIRST_SEARCH = timedelta(minutes=5)


class SideConversationSync(Reconciler):
    """Starts side conversations, and passes the task's pause, resume and end on to them."""

    runs_during_clean_up = True  # so that subagents stop at once, however long the clean-up takes

    def due(self) -> bool:
        return bool(side_conversations.signals_due(self.task))

    async def do(self) -> None:
        for side, command in side_conversations.signals_due(self.task):
            workflow_id = self.task.assignment.side_workflow_id(side.id)
            await (self._launch(side, workflow_id) if command == "launch" else signal(workflow_id, command))
            self.ctx.apply(side_conversations.signalled, side, command)

    async def _launch(self, side: SideConversation, workflow_id: str) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                SIDE_CONVERSATION_WORKFLOW,
                side_conversations.task_of(self.task, side),
                id=workflow_id,
                task_timeout=WORKFLOW_TASK_TIMEOUT,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,  # or continuing as new would end it
            )


class LostChildFinder(Reconciler):
    """Finds children that closed without reporting: on a timer, and after each command, so that `resume` helps."""

    def __init__(self, ctx: WorkflowContext) -> None:
        super().__init__(ctx)
        self.searched_at, self.commands_received = workflow.now(), self.task.commands_received
        self.period = FIRST_SEARCH

    def due(self) -> bool:
        due_at, has_command = self.due_at(), self.task.commands_received != self.commands_received
        return due_at is not None and (due_at <= workflow.now() or has_command)

    def due_at(self) -> datetime | None:
        expected = lost_children.open_subtasks(self.task) or lost_children.launched_side_conversations(self.task)
        return self.searched_at + self.period if expected else None

    async def do(self) -> None:
        commands_received = self.task.commands_received
        self.ctx.apply(lost_children.on_found, await call(find_lost_children, self.task))
        self.period = longer(self.period) if commands_received == self.commands_received else FIRST_SEARCH
        self.searched_at, self.commands_received = workflow.now(), commands_received
