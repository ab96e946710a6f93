"""The detail of each workflow step in `task.py`: which activity does it, and which rule applies its result."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar, assert_never

from temporalio import workflow

from a2d2.activities.agent.turn import run_turn
from a2d2.activities.environment import preparing
from a2d2.activities.environment.adopted import install_manifests
from a2d2.activities.forge import requests
from a2d2.activities.task import delivery, handoff, merge_check, reviews, workspace
from a2d2.activities.task.acceptance import find_open, find_open_after_merge
from a2d2.activities.task.checking import run_check
from a2d2.activities.task.children import take_in_base
from a2d2.activities.task.deferred_commands import check_choices, find_stage
from a2d2.activities.task.network import run_with_network
from a2d2.activities.task.side_conversations import open_side_conversation
from a2d2.activities.task.syncing import refresh_clone
from a2d2.domain.task.commands import Recover, Rotate, Set, SwitchStage
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import (
    Completion,
    Delivery,
    Installation,
    NetworkCommand,
    ReviewReply,
    SubtaskRequest,
    Switch,
    WatchRequest,
    Withdrawal,
)
from a2d2.domain.task.rules import (
    adoption,
    completion,
    deferred_commands,
    deliveries,
    environments,
    fixes,
    forge_sync,
    handoffs,
    merge_checks,
    network,
    retries,
    slots,
    subtasks,
    switches,
    turns,
)
from a2d2.domain.task.state import Task
from a2d2.workflows.children import open_subtask
from a2d2.workflows.runtime import WorkflowContext, history_is_long, wait

Result = TypeVar("Result")


async def _run_activity(
    ctx: WorkflowContext, activity: Callable[[Task], Awaitable[Result]], then: Callable[[Task, Result], Task]
) -> None:
    """Runs a step's activity and applies `then`. A success resets the count of failures; a failure is retried."""
    await ctx.do(activity, lambda task, result: then(retries.succeed(task), result))


async def prepare_environment(ctx: WorkflowContext) -> None:
    await _run_activity(
        ctx, preparing.prepare_environment, lambda task, result: environments.prepared(task, result, workflow.now())
    )


async def await_base_check(ctx: WorkflowContext) -> None:
    """Waits briefly for the check of the base commit, whose result may show that the recipe is wrong."""
    before = ctx.task
    assert before.environment, "only a task with an environment waits for its check"
    await wait(lambda: ctx.task is not before, until=before.environment.wait_until)
    ctx.apply(environments.stop_waiting, workflow.now())


async def set_up(ctx: WorkflowContext) -> None:
    ctx.apply(turns.claim)
    activity = open_side_conversation if ctx.task.conversation.side else workspace.set_up
    await _run_activity(ctx, activity, lambda task, tree: task.but(set_up=True, tree=tree))


async def take_turn(ctx: WorkflowContext) -> None:
    ctx.apply(turns.begin)
    await ctx.do(run_turn, lambda task, outcome: turns.end(task, outcome, workflow.now()))


async def switch_stage(ctx: WorkflowContext) -> None:
    """Takes a stage switch one step on: opens its review, accepts or withdraws its draft, or leaves the stage."""
    if isinstance(ctx.task.pending_actions[0], Withdrawal):
        await _run_activity(ctx, reviews.withdraw_draft, switches.withdrawn)
        return
    action = ctx.task.action(Switch)
    match action.step:
        case "propose":
            ctx.apply(switches.propose)
        case "accept":
            await _run_activity(ctx, reviews.accept_draft, switches.accept)
        case "leave":
            await _run_activity(ctx, workspace.settle_stage, switches.leave)
        case _:
            assert_never(action.step)


async def hand_off(ctx: WorkflowContext) -> None:
    """Takes the handoff to a fresh conversation one step on."""
    match step := handoffs.current(ctx.task).steps[0]:
        case "prepare":
            await _run_activity(ctx, handoff.prepare_handoff, handoffs.filed)
        case "write":
            ctx.apply(turns.claim)
            await _run_activity(ctx, handoff.write_handoff, handoffs.filed)
        case "review":
            ctx.apply(handoffs.hold)
        case "create":
            await _run_activity(ctx, handoff.create_successor, lambda task, _: handoffs.advance(task))
        case "take":
            await _run_activity(ctx, handoff.take_handoff, handoffs.take)
        case "deliver":  # writes the successor's opening messages; no relation to a `Delivery`
            ctx.apply(turns.claim)
            await _run_activity(ctx, handoff.deliver_handoff, lambda task, _: handoffs.advance(task))
        case _:
            assert_never(step)


async def deliver(ctx: WorkflowContext) -> None:
    """Takes a delivery one step on: keeps the work, makes the commit, checks it, opens a review, or pushes."""
    action = ctx.task.action(Delivery)
    match action.step:
        case "keep":
            await _run_activity(ctx, delivery.ready_delivery, deliveries.readied)
        case "sync":
            await _run_activity(
                ctx, delivery.compare, lambda task, result: deliveries.compared(task, result, workflow.now())
            )
        case "check" | "set-up":
            await _run_activity(ctx, run_check, deliveries.checked)
        case "review":
            ctx.apply(deliveries.propose)
        case "push":
            await _run_activity(
                ctx, delivery.open_pull_request, lambda task, pull: deliveries.pushed(task, pull, workflow.now())
            )
        case _:
            assert_never(action.step)


async def check_merge(ctx: WorkflowContext) -> None:
    """Checks the pull request's merge with its base, and stops as soon as the task has anything else to do."""
    checking = asyncio.create_task(
        ctx.do(
            merge_check.check_merge,
            lambda task, result: merge_checks.checked(task, result, workflow.now()),
            lambda task, failure: merge_checks.failed(task, failure, workflow.now()),
        )
    )
    try:
        await wait(lambda: checking.done() or next_step(ctx.task) != Step.CHECK_MERGE)
    finally:
        is_unfinished = checking.cancel()
    if is_unfinished:
        ctx.apply(merge_checks.put_off, workflow.now())
    else:
        checking.result()


async def begin_fix(ctx: WorkflowContext) -> None:
    if fixes.needs_permission(ctx.task):
        ctx.apply(fixes.ask_permission)
    elif ctx.task.settled:
        await _run_activity(ctx, refresh_clone, fixes.begin)
    else:
        await _run_activity(ctx, workspace.settle_stage, switches.settle)


async def finish_after_merge(ctx: WorkflowContext) -> None:
    # A merge acts in any state, even a block, so a failure here must not lead back here.
    await ctx.do(find_open_after_merge, completion.conclude, completion.unsure)


async def run_pending_action(ctx: WorkflowContext) -> None:
    match action := ctx.task.pending_actions[0]:
        case NetworkCommand():
            await _run_network_command(ctx, action)
        case SubtaskRequest():
            await open_subtask(ctx)
        case Completion():
            await _run_activity(ctx, find_open, completion.complete)
        case WatchRequest():
            await _run_activity(ctx, requests.watch_pull, forge_sync.follow)
        case ReviewReply():
            await _run_activity(ctx, requests.reply_to_review, fixes.replied)
        case Installation():
            await _run_activity(ctx, install_manifests, adoption.installed)
        case Switch() | Withdrawal() | Delivery():
            raise AssertionError("the next-step table gives these actions steps of their own")
        case _:
            assert_never(action)


async def _run_network_command(ctx: WorkflowContext, action: NetworkCommand) -> None:
    match action.step:
        case "propose":
            ctx.apply(network.propose)
        case "run":
            await _run_activity(ctx, run_with_network, network.ran)
        case _:
            assert_never(action.step)


async def absorb_subtasks(ctx: WorkflowContext) -> None:
    finished = subtasks.unabsorbed(ctx.task)
    if ctx.task.settled:
        await _run_activity(ctx, take_in_base, lambda task, refreshed: subtasks.absorb(task, refreshed, finished))
    else:
        await _run_activity(ctx, workspace.settle_stage, switches.settle)


async def run_deferred_command(ctx: WorkflowContext) -> None:
    match command := ctx.task.deferred_commands[0]:
        case SwitchStage():
            await ctx.do(
                find_stage, lambda task, stage: deferred_commands.switch(task, command, stage), deferred_commands.fail
            )
        case Set():
            await ctx.do(check_choices, lambda task, _: deferred_commands.choose(task, command), deferred_commands.fail)
        case Rotate() | Recover():
            ctx.apply(deferred_commands.rotate, command)
        case _:
            assert_never(command)


async def wait_for_change(ctx: WorkflowContext) -> None:
    """Waits until the task changes or its delay ends. The sandbox is stopped first, so that waiting costs nothing."""
    before = ctx.task
    if before.sandbox_up and not before.editing_subagent:
        await ctx.do(preparing.stop_sandbox, environments.sandbox_stopped, environments.sandbox_stopped)
        return
    await wait(lambda: ctx.task is not before or history_is_long(), until=before.delay.until if before.delay else None)
    ctx.apply(retries.lapse, workflow.now())


async def clean_up(ctx: WorkflowContext) -> None:
    ctx.apply(turns.claim)
    await ctx.do(workspace.clean_up, completion.cleaned_up, lambda task, failure: task.but(last_error=failure.message))
    ctx.apply(slots.update_need)
