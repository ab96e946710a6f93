import asyncio
import os
import subprocess
import tracemalloc
from uuid import uuid4

import psutil
import pytest

from a2d2.adapters.sandbox.output import SAVED_BYTES, SAVED_FILES, Capture
from a2d2.adapters.sandbox.processes import Process, kill
from a2d2.domain.errors import Problem
from tests.adapters.workspace.origin import bash
from tests.support.waiting import wait_until

KINDS = {"bubblewrap": (), "none": (), "command": ("env", "LAUNCHED={clone}")}


@pytest.fixture(params=KINDS)
def each_kind(request, workspace, open_with):
    return open_with(kind=request.param, command=KINDS[request.param])


class Sleepers:
    """Background processes that get as far from their parent as they can."""

    def __init__(self):
        self.seconds = f"600.{uuid4().int % 10**9}"
        ways = ("", "setsid", "env -i setsid nohup")
        self.start = "trap '' TERM; " + "".join(f"({way} sleep {self.seconds} &); " for way in ways)

    def alive(self):
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", self.seconds]]

    async def under_way(self, workspace, **options):
        running = asyncio.create_task(workspace.shell.run(f"{self.start} sleep 600", timeout_seconds=600, **options))
        await asyncio.to_thread(wait_until, lambda: len(self.alive()) == 3)
        return running


async def test_output_is_merged_in_order_with_the_exit_code(each_kind):
    output = await each_kind.shell.run("echo 一; echo two >&2; yes | head -1; exit 3", timeout_seconds=60)
    assert (output.text, output.exit_code, output.saved_at) == ("一\ntwo\ny\n", 3, None)


async def test_a_command_that_kills_its_shell_reports_the_signal(each_kind):
    output = await each_kind.shell.run("kill -9 $$", timeout_seconds=60)
    assert (output.text, output.exit_code) == ("", 137)


async def test_nothing_waits_for_a_person(each_kind):
    output = await each_kind.shell.run("cat; tty; echo 2 >app.py; git commit -a", timeout_seconds=60)
    assert output.exit_code == 1
    assert "not a tty" in output.text
    assert "empty commit message" in output.text


async def test_nothing_outlives_a_command_that_returns(each_kind):
    sleepers = Sleepers()
    assert await bash(each_kind, f"{sleepers.start} sleep 0.2; echo done") == "done\n"
    assert not sleepers.alive()


async def test_a_timeout_keeps_what_was_printed_and_leaves_nothing(each_kind):
    sleepers = Sleepers()
    output = await each_kind.shell.run(f"{sleepers.start} echo busy; while :; do :; done", timeout_seconds=1.5)
    assert (output.text, output.exit_code) == ("busy\n", None)
    assert not sleepers.alive()


async def test_nothing_outlives_a_cancelled_command(each_kind):
    sleepers = Sleepers()
    running = await sleepers.under_way(each_kind)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not sleepers.alive()


async def test_a_stored_process_is_enough_to_kill_what_a_frozen_worker_left(each_kind):
    sleepers, stored = Sleepers(), []
    running = await sleepers.under_way(each_kind, on_start=lambda process: stored.append(process.model_dump_json()))
    kill(Process.model_validate_json(stored[0]))
    assert not sleepers.alive()
    assert (await running).exit_code != 0


async def test_another_worker_can_stop_the_workspace(each_kind, open_with):
    sleepers = Sleepers()
    running = await sleepers.under_way(each_kind)
    await open_with().stop()
    assert not sleepers.alive()
    assert (await running).exit_code != 0


def test_a_process_that_only_shares_the_id_is_spared():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        process = Process.of(bystander.pid)
        kill(process.but(started_at=process.started_at - 1))
        assert bystander.poll() is None
        kill(process)
        assert bystander.wait() == -9


async def test_a_command_that_could_not_be_marked_started_never_runs(each_kind):
    started = []

    def refuse(process):
        started.append(process)
        wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        raise RuntimeError("stale epoch")

    with pytest.raises(RuntimeError, match="stale epoch"):
        await each_kind.shell.run("touch ran", timeout_seconds=60, on_start=refuse)
    await asyncio.to_thread(wait_until, lambda: not psutil.pid_exists(started[0].pid))
    assert not (each_kind.clone / "ran").exists()


async def test_only_named_variables_reach_a_command(each_kind, open_with, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "secret-token")
    monkeypatch.setenv("HTTPS_PROXY", "http://user:secret-password@proxy.invalid")
    assert "secret-" not in await bash(each_kind, "env", network=True)
    assert await bash(open_with(env=("GH_TOKEN",)), "echo $GH_TOKEN") == "secret-token\n"


async def test_the_launcher_wraps_the_command(workspace, open_with):
    launched = open_with(kind="command", command=KINDS["command"])
    assert await bash(launched, "echo $LAUNCHED") == f"{workspace.clone}\n"


async def test_a_flood_is_cut_in_flat_memory_and_its_start_can_be_read(workspace):
    tracemalloc.start()
    output = await workspace.shell.run("echo START; yes | head -c 200000000; echo END", timeout_seconds=200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert output.head.startswith("START\n")
    assert output.tail.endswith("END\n")
    assert len(output.head) + output.omitted_bytes + len(output.tail) == 200_000_010
    assert peak < 10_000_000
    assert output.saved_at in output.text
    assert await bash(workspace, f"head -1 {output.saved_at}; wc -c <{output.saved_at}") == f"START\n{SAVED_BYTES}\n"


def test_only_the_latest_long_outputs_are_kept_each_of_them_whole(tmp_path):
    folder = tmp_path / "outputs"
    folder.mkdir()
    for _ in range(SAVED_FILES + 2):
        capture, chunks = Capture(folder), [os.urandom(7_000) for _ in range(6)]
        for chunk in chunks:
            capture.add(chunk)
    assert len(list(folder.iterdir())) == SAVED_FILES
    assert (folder / capture.output(0).saved_at).read_bytes() == b"".join(chunks)


async def test_any_bytes_become_text(workspace):
    assert await bash(workspace, r"printf 'a\xff\x00\xf0'") == "a\ufffd\ufffd\ufffd"


@pytest.mark.parametrize(
    ("command", "advice"), [("echo \0", "NUL"), ("#" * 3_000_000, "too long")], ids=["nul", "long"]
)
async def test_a_command_that_cannot_be_passed_on_says_why(workspace, command, advice):
    with pytest.raises(Problem, match=advice):
        await bash(workspace, command)
