"""The standing sandbox: its commands, services and background commands, and every way in which it ends."""

import asyncio
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from a2d2.adapters.sandbox import background, logged_job, services, session
from a2d2.adapters.sandbox.processes import kill
from a2d2.adapters.sandbox.standing import ServiceFailed, StandingSandbox
from a2d2.domain.environment.recipe import Recipe, Service
from a2d2.domain.errors import Problem
from tests.adapters.workspace.test_shell import KINDS, Sleepers
from tests.support.waiting import wait_until

COUNTING = Service(command="echo up >>starts; echo $$ >pid; exec flock lock sleep 600", ready="! flock -n lock true")
ANOTHER_WORKER = """
import asyncio, pickle, sys
from a2d2.adapters.sandbox.standing import StandingSandbox
async def main():
    await StandingSandbox(pickle.load(sys.stdin.buffer)).run_in_background(sys.argv[1])
    print(flush=True)
    await asyncio.Future()
asyncio.run(main())
"""


@pytest.fixture
async def standing_with(workspace, open_with):
    def standing_with(kind="bubblewrap", **recipe):
        sandbox = open_with(kind=kind, command=KINDS[kind]).sandbox
        return StandingSandbox(replace(sandbox, recipe=Recipe(**recipe)))

    yield standing_with
    await standing_with().stop()


async def said(standing, command, **options):
    return (await standing.run(command, timeout_seconds=60, **options)).text


async def until(condition):
    await asyncio.to_thread(wait_until, condition)


async def start_sleepers(standing):
    sleepers = Sleepers()
    started = await standing.run_in_background(f"{sleepers.start} trap - TERM; echo begun; sleep 600")
    await until(lambda: len(sleepers.alive()) == 3)
    return sleepers, started


@pytest.mark.parametrize("kind", KINDS)
async def test_a_command_has_a_fresh_shell_no_input_and_leaves_nothing(standing_with, kind):
    standing, sleepers = standing_with(kind), Sleepers()
    output = await standing.run(f"cat; cd /; x=1; {sleepers.start} echo 一 >/dev/stderr; exit 3", timeout_seconds=60)
    assert (output.text, output.exit_code, sleepers.alive()) == ("一\n", 3, [])
    output = await standing.run(f"{sleepers.start} cat app.py; echo $x; while :; do :; done", timeout_seconds=1)
    assert (output.text, output.exit_code, sleepers.alive()) == ("one\n\n", None, [])
    assert await said(standing, "yes | head -1; ls /dev/fd") == "y\n0\n1\n2\n3\n"


async def test_nothing_outlives_a_cancelled_command(standing_with):
    sleepers = Sleepers()
    running = asyncio.create_task(said(standing_with(), f"{sleepers.start} sleep 600"))
    await until(lambda: len(sleepers.alive()) == 3)
    running.cancel()
    await asyncio.wait([running])
    assert not sleepers.alive()


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
async def test_a_background_command_runs_until_it_is_killed(standing_with, kind):
    standing = standing_with(kind)
    sleepers, started = await start_sleepers(standing)
    await until(lambda: Path(started.log).read_text())
    assert await said(standing, f"cat {started.log}; kill {started.pid}") == "begun\n"
    await until(lambda: "[exit code 143]" in Path(started.log).read_text())
    assert not sleepers.alive()
    await standing.stop()
    assert standing.take_ended_commands() == []


async def test_background_commands_and_their_logs_are_bounded(standing_with, monkeypatch):
    monkeypatch.setattr(background, "MAX_RUNNING", 1)
    standing = standing_with()
    log = Path((await standing.run_in_background("yes | head -c 3000000; echo END; sleep 600")).log)
    await until(lambda: log.read_text().endswith("END\n"))
    assert log.stat().st_size <= logged_job.MAX_LOG_BYTES
    with pytest.raises(Problem, match="First kill one of"):
        await standing.run_in_background("true")


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
@pytest.mark.parametrize("end", ["stop", "workspace", "next attempt", "recipe"])
async def test_it_ends_whole_says_so_once_and_its_services_come_back(standing_with, workspace, kind, end):
    standing, marked = standing_with(kind, services={"counting": COUNTING}), []
    sleepers, _ = await start_sleepers(standing)
    assert await said(standing, "cat starts", on_start=marked.append) == "up\n"
    assert (standing.is_up, standing.take_ended_commands()) == (True, [])

    match end:
        case "stop":
            await standing.stop()
        case "workspace":
            await workspace.stop()
        case "next attempt":
            await asyncio.to_thread(kill, marked[0])
        case "recipe":
            standing = standing_with(kind, services={"counting": COUNTING}, env={"NEW": "1"})
            await said(standing, "true")

    assert (standing.is_up, sleepers.alive()) == (end == "recipe", [])
    assert await said(standing, "cat starts") == "up\nup\n"
    assert [len(standing.take_ended_commands()) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(("kind", "end"), [("bubblewrap", "killed"), ("none", "killed"), ("bubblewrap", "stopped")])
async def test_another_workers_sandbox_can_be_stopped_and_ends_with_that_worker(standing_with, kind, end):
    standing, sleepers = standing_with(kind), Sleepers()
    command = [sys.executable, "-c", ANOTHER_WORKER, f"{sleepers.start} sleep 600"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        try:
            pickle.dump(standing._sandbox, worker.stdin)
            worker.stdin.close()
            worker.stdout.readline()
            await until(lambda: len(sleepers.alive()) == 3)
            assert standing.is_up
            if end == "stopped":
                await standing.stop()
                assert not sleepers.alive()
        finally:
            worker.kill()
    await until(lambda: not sleepers.alive() and not standing.is_up)
    assert len(standing.take_ended_commands()) == 1


async def test_a_superseded_attempt_neither_runs_nor_ends_the_sandbox(standing_with):
    def refuse(_):
        raise RuntimeError("stale epoch")

    sleepers, _ = await start_sleepers(standing_with())
    for stale in (standing_with(), standing_with(env={"OLD": "1"})):
        with pytest.raises(RuntimeError, match="stale epoch"):
            await said(stale, "touch ran", on_start=refuse)
    assert len(sleepers.alive()) == 3
    assert await said(standing_with(), "test -e ran || echo no") == "no\n"


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
async def test_a_command_that_signals_the_processes_above_it_holds_nothing_up(standing_with, monkeypatch, signal):
    monkeypatch.setattr(session, "STOP_SECONDS", 0.2)
    standing, sleepers = standing_with(), Sleepers()
    await standing.run(f"{sleepers.start} kill -{signal} 1 $PPID; sleep 600", timeout_seconds=1)
    assert not sleepers.alive()
    assert await said(standing, "echo on") == "on\n"


async def test_a_service_that_has_died_is_started_again(standing_with, workspace):
    standing = standing_with(services={"counting": COUNTING})
    await said(standing, "kill $(cat pid)")
    await until(lambda: "exit code" in (workspace.sandbox.outputs / "service-counting.log").read_text())
    assert await said(standing, "cat starts") == "up\nup\n"


@pytest.mark.parametrize(("then", "how"), [("exit 1", "ended"), ("sleep 600", "was not ready")])
async def test_a_failed_service_is_reported_with_its_output(standing_with, monkeypatch, then, how):
    monkeypatch.setattr(services, "READY_SECONDS", 1)
    standing, failures = standing_with(services={"db": Service(command=f"echo no disk; {then}", ready="false")}), []
    with pytest.raises(ServiceFailed, match=f"(?s)`db` {how}.*no disk"):
        await said(standing, "true")
    assert await said(standing, "echo ran", on_service_failure=failures.append) == "ran\n"
    assert len(failures) == 1


async def test_a_server_of_the_users_own_is_not_taken_for_the_service(standing_with):
    with pytest.raises(ServiceFailed, match="another server"):
        await said(standing_with("none", services={"db": Service(command="sleep 600", ready="true")}), "true")


@pytest.mark.parametrize(
    ("greedy", "limit"),
    [
        ("for n in $(seq 40); do sleep 600 & done; wait", "30 processes and threads"),
        (
            "python3 -c 'import threading as t; [t.Timer(600, print).start() for _ in range(40)]'",
            "30 processes and threads",
        ),
        ("for n in 1 2 3; do python3 -c 'import time; x = b\"x\" * 2**26; time.sleep(600)' & done; wait", "150 MB"),
    ],
    ids=["processes", "threads", "memory"],
)
async def test_commands_past_a_limit_are_killed_with_the_reason_and_services_return(
    workspace, open_with, greedy, limit
):
    sandbox = open_with(max_processes=30, max_memory_mb=150).sandbox
    sandbox = replace(sandbox, recipe=Recipe(services={"db": COUNTING}))
    standing = StandingSandbox(sandbox)
    try:
        output = await standing.run(f"echo begun; {greedy}", timeout_seconds=60)
        assert output.exit_code == 137
        assert output.text.startswith("begun\n")
        assert f"Killed: the sandbox's commands together used more than {limit}" in output.text
        assert await said(standing, "cat starts") == "up\nup\n"
    finally:
        await standing.stop()


async def test_memory_that_processes_share_is_counted_once(workspace, open_with):
    standing = StandingSandbox(open_with(max_memory_mb=150).sandbox)
    forking = "import os, time; x = b'x' * 2**26; os.fork(); os.fork(); time.sleep(1.2)"
    try:
        assert (await standing.run(f'python3 -c "{forking}"', timeout_seconds=60)).exit_code == 0
    finally:
        await standing.stop()


async def test_a_service_with_no_ready_command_has_begun_before_a_command_runs(standing_with, monkeypatch):
    run = logged_job.LoggedJob._run

    async def slowly(*arguments):
        await asyncio.sleep(0.5)  # as on a busy machine
        await run(*arguments)

    monkeypatch.setattr(logged_job.LoggedJob, "_run", slowly)
    standing = standing_with(services={"db": Service(command="exec sleep 600.31")})
    assert await said(standing, "grep -qs '600.3[1]' /proc/*/cmdline && echo found") == "found\n"
