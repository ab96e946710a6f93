"""The aside workflow: one conversation beside a task's main one, taken to its answer by the task's own steps."""

from collections.abc import Awaitable, Callable, Sequence

from temporalio import workflow
from temporalio.common import RawValue

from a2d2.activities.task.consult import consult
from a2d2.activities.task.side_conversations import close_aside, yield_aside
from a2d2.domain.names import ANSWER, ASIDE_WORKFLOW, HOLDUP
from a2d2.domain.task.rules import side_conversations, turns
from a2d2.domain.task.rules.side_conversations import Answer, Holdup
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import delay_reason
from a2d2.workflows.background import Announcing, Background, Chore
from a2d2.workflows.runtime import Carrier, Failed, signal
from a2d2.workflows.steps import take_steps


class Yielding(Chore):
    """An aside publishes nothing, but a pause must still reach its turn."""

    told_turn: int | None = None

    def due(self) -> bool:
        return bool(self.task.working and self.task.working.yielding) and self.task.conversation.turn != self.told_turn

    async def do(self) -> None:
        turn = self.task.conversation.turn
        await self.carrier.call(yield_aside)
        self.told_turn = turn


class Reporting(Chore):
    """So that its task's status can say why nothing happens, and until when."""

    def due(self) -> bool:
        return delay_reason(self.task) != self.task.aside.holdup

    async def do(self) -> None:
        reason = delay_reason(self.task)
        await signal(self.task.assignment.ref.workflow_id, HOLDUP, Holdup(aside=self.task.aside.id, reason=reason))
        self.carrier.apply(side_conversations.reported, reason)


@workflow.defn(name=ASIDE_WORKFLOW)
class AsideWorkflow:
    @workflow.init
    def __init__(self, task: Task) -> None:
        self.carrier = Carrier(task)

    @workflow.run
    async def run(self, task: Task) -> Answer:
        if task.aside.kind == "consult":
            return await self.conclude(consult)
        background = Background(self.carrier, [Yielding, Reporting])
        await take_steps(self.carrier, until=side_conversations.is_over)
        await background.finish()
        if not side_conversations.is_over(self.carrier.task):
            workflow.continue_as_new(self.carrier.task)
        answer = await self.conclude(close_aside)
        await signal(task.assignment.ref.workflow_id, ANSWER, answer)
        if task.aside.thread:  # it posts for itself, since its task may be over
            self.carrier.apply(side_conversations.post, answer)
            await Announcing(self.carrier).insist()
        return answer

    async def conclude(self, activity: Callable[[Task], Awaitable[Answer]]) -> Answer:
        self.carrier.apply(turns.claim)
        try:
            return await self.carrier.call(activity)
        except Failed as failed:
            return Answer(aside=self.carrier.task.aside.id, failure=failed.failure.message)

    @workflow.signal(dynamic=True)
    def hear(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.carrier.hear(name, [each.payload.data for each in arguments])
