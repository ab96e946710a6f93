"""A commit's check: on a fresh checkout, in the pristine environment, and once for each tree."""

import asyncio
from dataclasses import replace

import pytest

from a2d2.adapters.environment import cache
from a2d2.adapters.environment.builder import with_recipe
from a2d2.adapters.environment.cache import CacheEntry
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.environment.checks import CheckResult, CommandResult

TOTAL = {"total.txt": "wrong\n"}
# As an editable install does, the tool names the folder in which set-up ran.
SETUP = """mkdir -p .venv/bin; printf '#!/bin/sh\\ncat %s/total.txt\\n' "$PWD" >.venv/bin/total; chmod +x .venv/bin/*"""
STORE = {"command": "touch ~/rows; cp ~/rows /tmp/served; sleep 600", "ready": "test -e /tmp/served"}


async def test_nothing_that_only_a_tasks_workspace_holds_makes_the_check_pass(project):
    places = ["total", "cat .venv/extra", "cat needed.log", "cat ~/rows", "cat /tmp/served", "git config shop.total"]
    checks = [f"{place} | grep right" for place in places]
    build = await project.plan(TOTAL, setup=SETUP, check=checks, services={"store": STORE})

    async with project.builder.checkout(build.commit) as task:
        await project.builder.install(build, task)
        fill = "echo right | tee total.txt .venv/extra needed.log ~/rows; git config shop.total right"
        await task.shell.run(fill, timeout_seconds=60)
        standing = StandingSandbox(with_recipe(task.sandbox, build.recipe))
        in_task = await standing.run(" && ".join(checks), timeout_seconds=60)
        by_real_path = build.recipe.but(check=(*checks, f"grep right {task.clone}/total.txt"))
        result = await project.builder.check(replace(build, recipe=by_real_path), build.commit)
        await standing.stop()

    assert in_task.exit_code == 0
    assert [each.passed for each in result.commands] == [False] * 7


async def test_an_editable_install_sees_the_commit_and_no_check_leaves_anything_for_the_next(project):
    build = await project.plan(TOTAL, setup=SETUP, check="total; ls ~/left .venv/left; touch ~/left .venv/left")

    await project.builder.check_base(build)
    result = await project.builder.check(build, await project.commit({"total.txt": "right\n"}))

    assert result.commands[0].output.startswith("right\n")
    assert result.commands[0].output.count("No such file") == 2


async def test_one_tree_is_checked_once_whatever_its_commit_and_however_many_ask(project):
    build = await project.plan(TOTAL, check="echo $RANDOM; grep right total.txt")
    fixed, undone = await project.commit({"total.txt": "right\n"}), await project.commit(TOTAL)
    another_task = replace(project.builder, owner="other")

    first, second = await asyncio.gather(project.builder.check_base(build), another_task.check(build, undone))

    assert (first, project.runs(build)) == (second, 1)
    assert (await project.builder.check(build, fixed)).passed
    assert await project.builder.known_result(build) == first


async def test_another_check_or_another_sandbox_has_a_result_of_its_own(project):
    build, settings = await project.plan(TOTAL, check="false"), project.builder.settings
    looser = settings.model_copy(update={"sandbox": settings.sandbox.model_copy(update={"env": ("DATABASE",)})})

    await project.builder.check_base(build)

    assert await project.builder.known_result(build)
    assert not await project.builder.known_result(replace(build, recipe=build.recipe.but(check=("true",))))
    assert not await replace(project.builder, settings=looser).known_result(build)


@pytest.mark.parametrize(
    ("recipe", "runs"),
    [
        ({"check": "kill -KILL $$"}, 2),
        ({"check": "echo full >/dev/full"}, 2),
        ({"check": "true", "services": {"store": {"command": "false", "ready": "false"}}}, 2),
        ({"check": "ulimit -c 0; kill -SEGV $$"}, 1),
    ],
)
async def test_a_run_that_says_nothing_of_the_tree_is_made_again(project, recipe, runs):
    build = await project.plan(TOTAL, **recipe)

    results = [await project.builder.check_base(build) for _ in range(2)]

    assert not any(result.passed for result in results)
    assert project.runs(build) == runs


def test_results_count_towards_the_caches_size_and_the_oldest_go(home, monkeypatch):
    monkeypatch.setattr(cache, "RESULTS_KEPT", 2)
    entry = CacheEntry(home, "key")
    entry.mark_built()

    for name in "abc":
        entry.save_result(name, CheckResult(commands=(CommandResult(command="", passed=True, output="x" * 50_000),)))

    assert sum(entry.result(name) is not None for name in "abc") == 2
    assert entry.size_bytes > 100_000


async def test_a_failure_in_the_middle_of_a_long_output_comes_first_for_the_model(project):
    tests = "import unittest\nclass Total(unittest.TestCase):\n  def test_sum(self): self.assertEqual(1, 2)\n"
    build = await project.plan({"test_a.py": tests}, check="seq 9000; python3 -m unittest; seq 9000; false")

    told = (await project.builder.check_base(build)).for_model()

    assert told.startswith("FAILED test_sum (test_a.Total")
    assert told.index("AssertionError: 1 != 2") < told.index("8999")
    assert len(told) < 5000
