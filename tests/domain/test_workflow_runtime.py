"""How workflows receive signals and stop their reconcilers, with no Temporal."""

import asyncio
import logging

import pytest
from temporalio import workflow

from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.environment.state import Environment
from a2d2.domain.forge.watches import CommandWatch, Watch
from a2d2.domain.names import SUBSCRIBE, WATCH_COMMANDS
from a2d2.domain.task.rules import environments
from a2d2.workflows.background import Background, BaseChecker
from a2d2.workflows.runtime import WorkflowContext
from a2d2.workflows.signals import receive
from a2d2.workflows.watch import WATCH_SIGNALS, WatchWorkflow
from tests.support.tasks import NEW_TASK, NOON, SHOP

WATCHING = Watch(repository=SHOP, command_watch=CommandWatch(since=NOON, path="/bin"))


@pytest.mark.parametrize(
    ("name", "arguments", "stops"),
    [
        (WATCH_COMMANDS, [b""], True),
        (WATCH_COMMANDS, [b"null"], True),
        (WATCH_COMMANDS, [], False),
        (SUBSCRIBE, [b"{"], False),
        ("misspelt", [b"null"], False),
    ],
)
def test_null_stops_a_watch_and_a_malformed_signal_is_dropped(monkeypatch, caplog, name, arguments, stops):
    monkeypatch.setattr(workflow, "logger", logging.getLogger(__name__))
    running = WatchWorkflow(WATCHING)

    receive(WATCH_SIGNALS, name, arguments, running.apply)

    assert running.watch == (Watch(repository=SHOP) if stops else WATCHING)
    assert ("Dropped a signal" in caplog.text) != stops


async def test_finishing_a_run_cancels_the_check_of_the_base_and_leaves_it_to_the_next_run(monkeypatch):
    started = asyncio.Event()

    async def endless_activity(activity):
        started.set()
        await asyncio.Event().wait()

    async def wait_condition(condition):
        for _ in range(100):
            if condition():
                return
            await asyncio.sleep(0)
        raise AssertionError("It still waits for the check.")

    environment = Environment(recipe=Recipe(check="make test"), key="key", commit="base", settings="")
    ctx = WorkflowContext(environments.prepared(NEW_TASK, environments.Prepared(environment=environment), NOON))
    monkeypatch.setattr(ctx, "call", endless_activity)
    monkeypatch.setattr(workflow, "wait_condition", wait_condition)
    background = Background(ctx, [BaseChecker])
    await started.wait()

    await background.finish()

    assert environments.needs_base_check(ctx.task)
