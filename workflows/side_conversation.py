"""The workflow of a side conversation: a subagent, a side reply or a consult. It uses the task's own steps."""

from collections.abc import Awaitable, Callable, Sequence

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.activities.task.consult import consult
from a2d2.activities.task.side_conversations import close_side_conversation, yield_side_conversation
from a2d2.domain.names import ANSWER, HOLDUP, SIDE_CONVERSATION_WORKFLOW
from a2d2.domain.task.rules import side_conversations, turns
from a2d2.domain.task.rules.side_conversations import Holdup, SideAnswer
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import delay_reason
from a2d2.workflows.background import Background, Notifier, Reconciler
from a2d2.workflows.runtime import Failed, WorkflowContext, signal
from a2d2.workflows.signals import as_bytes
from a2d2.workflows.task import take_steps


class YieldRequester(Reconciler):
    """Asks the running turn to yield. A task does that when it publishes its status; a side conversation has none."""

    asked_turn: int | None = None

    def due(self) -> bool:
        return bool(self.task.working and self.task.working.yielding) and self.task.conversation.turn != self.asked_turn

    async def do(self) -> None:
        turn = self.task.conversation.turn
        await self.ctx.call(yield_side_conversation)
        self.asked_turn = turn


class DelayReporter(Reconciler):
    """Reports a delay to the task, so that the task's status can say why nothing happens, and until when."""

    def due(self) -> bool:
        return delay_reason(self.task) != self.task.side.holdup

    async def do(self) -> None:
        reason = delay_reason(self.task)
        await signal(self.task.assignment.ref.workflow_id, HOLDUP, Holdup(side=self.task.side.id, reason=reason))
        self.ctx.apply(side_conversations.reported, reason)


@workflow.defn(name=SIDE_CONVERSATION_WORKFLOW)
class SideConversationWorkflow:
    @workflow.init
    def __init__(self, task: Task) -> None:
        self.ctx = WorkflowContext(task)

    @workflow.run
    async def run(self, task: Task) -> SideAnswer:
        if task.side.kind == "consult":
            return await self.fetch_answer(consult)
        background = Background(self.ctx, [YieldRequester, DelayReporter])
        await take_steps(self.ctx, until=side_conversations.is_over)
        await background.finish()
        if not side_conversations.is_over(self.ctx.task):
            workflow.continue_as_new(self.ctx.task)
        answer = await self.fetch_answer(close_side_conversation)
        await signal(task.assignment.ref.workflow_id, ANSWER, answer)
        if task.side.thread:  # it posts for itself, since its task may be over
            self.ctx.apply(side_conversations.post, answer)
            await Notifier(self.ctx).flush()
        return answer

    async def fetch_answer(self, activity: Callable[[Task], Awaitable[SideAnswer]]) -> SideAnswer:
        self.ctx.apply(turns.claim)
        try:
            return await self.ctx.call(activity)
        except Failed as failed:
            return SideAnswer(side=self.ctx.task.side.id, failure=failed.failure.message)

    @workflow.signal(dynamic=True)
    def on_signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.ctx.on_signal(name, as_bytes(arguments))
