"""Each step of the agenda: which activity does it, and which rule takes its result."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar, assert_never

from temporalio import workflow

from a2d2.activities.agent.turn import run_turn
from a2d2.activities.environment import preparing
from a2d2.activities.forge import requests
from a2d2.activities.task import delivery, handoff, reviews, workspace
from a2d2.activities.task.acceptance import find_open, find_open_after_merge
from a2d2.activities.task.checking import run_check
from a2d2.activities.task.children import take_in_base
from a2d2.activities.task.deferred_commands import check_choices, find_stage
from a2d2.activities.task.network import run_with_network
from a2d2.activities.task.side_conversations import open_aside
from a2d2.activities.task.syncing import refresh_clone
from a2d2.domain.task.commands import Recover, Rotate, Set, SwitchStage
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import (
    Completion,
    Delivery,
    NetworkCommand,
    ReviewReply,
    SubtaskRequest,
    Switch,
    WatchRequest,
    Withdrawal,
)
from a2d2.domain.task.rules import (
    completion,
    deferred_commands,
    deliveries,
    environments,
    fixes,
    forge_sync,
    handoffs,
    network,
    retries,
    slots,
    subtasks,
    switches,
    turns,
)
from a2d2.domain.task.state import Task
from a2d2.workflows.children import open_subtask
from a2d2.workflows.runtime import Carrier, history_is_long, wait

Made = TypeVar("Made")


async def take_steps(carrier: Carrier, *, until: Callable[[Task], bool]) -> None:
    """Also returns once it is time to continue as new. Only an ending interrupts a step."""

    async def work() -> None:
        while not (until(carrier.task) or history_is_long()):
            carrier.apply(slots.reckon)
            await take_next_step(carrier)

    working = asyncio.create_task(work())
    await workflow.wait_condition(lambda: working.done() or carrier.task.ending is not None)
    if not working.cancel():
        working.result()


async def _operate(
    carrier: Carrier, activity: Callable[[Task], Awaitable[Made]], then: Callable[[Task, Made], Task]
) -> None:
    """An activity whose success ends a run of failures."""
    await carrier.do(activity, lambda task, result: then(retries.succeed(task), result))


async def prepare_environment(carrier: Carrier) -> None:
    await _operate(
        carrier, preparing.prepare_environment, lambda task, result: environments.prepared(task, result, workflow.now())
    )


async def await_base_check(carrier: Carrier) -> None:
    """A quick check's result is worth the wait, since it may show that the recipe is wrong."""
    before = carrier.task
    assert before.environment, "only a task with an environment waits for its check"
    await wait(lambda: carrier.task is not before, until=before.environment.wait_until)
    carrier.apply(environments.stop_waiting, workflow.now())


async def set_up(carrier: Carrier) -> None:
    carrier.apply(turns.claim)
    activity = open_aside if carrier.task.conversation.aside else workspace.set_up
    await _operate(carrier, activity, lambda task, tree: task.but(set_up=True, tree=tree))


async def take_turn(carrier: Carrier) -> None:
    carrier.apply(turns.begin)
    await carrier.do(run_turn, lambda task, outcome: turns.end(task, outcome, workflow.now()))


async def run_errand(carrier: Carrier) -> None:
    match errand := carrier.task.errands[0]:
        case Switch():
            await _switch_stage(carrier, errand)
        case Withdrawal():
            await _operate(carrier, reviews.withdraw_draft, switches.withdrawn)
        case NetworkCommand():
            await _run_network_command(carrier, errand)
        case SubtaskRequest():
            await open_subtask(carrier)
        case Completion():
            await _operate(carrier, find_open, completion.complete)
        case WatchRequest():
            await _operate(carrier, requests.watch_pull, forge_sync.follow)
        case ReviewReply():
            await _operate(carrier, requests.reply_to_review, lambda task, said: task.with_errand().tell(said))
        case Delivery():
            await _deliver(carrier, errand)
        case _:
            assert_never(errand)


async def _switch_stage(carrier: Carrier, errand: Switch) -> None:
    match errand.step:
        case "propose":
            carrier.apply(switches.propose)
        case "accept":
            await _operate(carrier, reviews.accept_draft, switches.accept)
        case "leave":
            await _operate(carrier, workspace.settle_stage, switches.leave)
        case _:
            assert_never(errand.step)


async def _run_network_command(carrier: Carrier, errand: NetworkCommand) -> None:
    match errand.step:
        case "propose":
            carrier.apply(network.propose)
        case "run":
            await _operate(carrier, run_with_network, network.ran)
        case _:
            assert_never(errand.step)


async def _deliver(carrier: Carrier, errand: Delivery) -> None:
    match errand.step:
        case "keep":
            await _operate(carrier, delivery.ready_delivery, deliveries.readied)
        case "sync":
            await _operate(
                carrier, delivery.compare, lambda task, result: deliveries.compared(task, result, workflow.now())
            )
        case "check" | "set-up":
            await _operate(carrier, run_check, deliveries.checked)
        case "review":
            carrier.apply(deliveries.propose)
        case "push":
            await _operate(
                carrier, delivery.open_pull_request, lambda task, pull: deliveries.pushed(task, pull, workflow.now())
            )
        case _:
            assert_never(errand.step)


async def hand_over(carrier: Carrier) -> None:
    match step := handoffs.current(carrier.task).steps[0]:
        case "prepare":
            await _operate(carrier, handoff.prepare_handoff, handoffs.filed)
        case "write":
            carrier.apply(turns.claim)
            await _operate(carrier, handoff.write_handoff, handoffs.filed)
        case "review":
            carrier.apply(handoffs.hold)
        case "create":
            await _operate(carrier, handoff.create_successor, lambda task, _: handoffs.advance(task))
        case "take":
            await _operate(carrier, handoff.take_handoff, handoffs.take)
        case "deliver":
            carrier.apply(turns.claim)
            await _operate(carrier, handoff.deliver_handoff, lambda task, _: handoffs.advance(task))
        case _:
            assert_never(step)


async def begin_fix(carrier: Carrier) -> None:
    if fixes.needs_leave(carrier.task):
        carrier.apply(fixes.ask_leave)
    elif carrier.task.settled:
        await _operate(carrier, refresh_clone, fixes.begin)
    else:
        await _operate(carrier, workspace.settle_stage, switches.settle)


async def absorb_subtasks(carrier: Carrier) -> None:
    finished = subtasks.unabsorbed(carrier.task)
    if carrier.task.settled:
        await _operate(carrier, take_in_base, lambda task, refreshed: subtasks.absorb(task, refreshed, finished))
    else:
        await _operate(carrier, workspace.settle_stage, switches.settle)


async def obey_order(carrier: Carrier) -> None:
    match order := carrier.task.orders[0]:
        case SwitchStage():
            await carrier.do(
                find_stage, lambda task, stage: deferred_commands.switch(task, order, stage), deferred_commands.fail
            )
        case Set():
            await carrier.do(
                check_choices, lambda task, _: deferred_commands.choose(task, order), deferred_commands.fail
            )
        case Rotate() | Recover():
            carrier.apply(deferred_commands.rotate, order)
        case _:
            assert_never(order)


async def stand_by(carrier: Carrier) -> None:
    """Costs nothing, for as long as it takes."""
    before = carrier.task
    if before.sandbox_up and not before.borrower:
        await carrier.do(preparing.stop_sandbox, environments.sandbox_stopped, environments.sandbox_stopped)
        return
    await wait(
        lambda: carrier.task is not before or history_is_long(), until=before.delay.until if before.delay else None
    )
    carrier.apply(retries.lapse, workflow.now())


async def conclude(carrier: Carrier) -> None:
    # A merge acts in any state, even a block, so a failure here must not lead back here.
    await carrier.do(find_open_after_merge, completion.conclude, completion.unsure)


async def wind_up(carrier: Carrier) -> None:
    carrier.apply(turns.claim)
    await carrier.do(
        workspace.wind_up, lambda task, _: task, lambda task, failure: task.but(last_error=failure.message)
    )
    carrier.apply(slots.reckon)


async def take_next_step(carrier: Carrier) -> None:
    match step := next_step(carrier.task):
        case Step.CONCLUDE:
            await conclude(carrier)
        case Step.SUCCESSION:
            await hand_over(carrier)
        case Step.ORDER:
            await obey_order(carrier)
        case Step.PREPARE_ENVIRONMENT:
            await prepare_environment(carrier)
        case Step.AWAIT_BASE_CHECK:
            await await_base_check(carrier)
        case Step.SET_UP:
            await set_up(carrier)
        case Step.ERRAND:
            await run_errand(carrier)
        case Step.ABSORB:
            await absorb_subtasks(carrier)
        case Step.FIX:
            await begin_fix(carrier)
        case Step.TURN:
            await take_turn(carrier)
        case Step.WAIT:
            await stand_by(carrier)
        case _:
            assert_never(step)
