"""The keyboard of a command that runs under a real shell, on a real terminal."""

import os
import shlex
import signal
import sys

import pytest

from tests.support.shell import Shell

PROGRAM = """
import asyncio, os, sys
from a2d2.interfaces.cli.keyboard import confirm, keyboard

async def main():
    async with keyboard.listening(lambda: print(f"<{keyboard.draft.text}>", flush=True), lambda: None):
        print(f"listening in {os.getpid()}.", flush=True)
        while not os.path.exists("go"):
            await asyncio.sleep(0.01)

with keyboard.held():
    if sys.argv[1] == "listen":
        asyncio.run(main())
    else:
        print("busy", flush=True)
        while not os.path.exists("go"):
            os.sched_yield()
    if sys.argv[1] == "confirm":
        print("answered", confirm("Merge it?", default=True))
"""


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    with Shell(tmp_path, os.environ) as shell:
        yield shell


def program(mode):
    return shlex.join([sys.executable, "program.py", mode])


def listen(shell):
    shell.sendline(program("listen"))
    shell.expect(r"listening in (\d+)\.")
    return int(shell.match[1])


@pytest.mark.parametrize("ending", ["return", "ctrl-c", "kill", "ctrl-z"])
def test_unsent_text_is_printed_and_kept_from_the_shell_and_the_modes_are_restored(shell, tmp_path, ending):
    modes = shell.modes()
    pid = listen(shell)
    shell.send("touch ran\r")
    shell.expect_exact("<>")
    shell.send("touch 字")
    shell.expect_exact("<touch 字>")

    {
        "return": (tmp_path / "go").touch,
        "ctrl-c": shell.sendintr,
        "kill": lambda: os.kill(pid, signal.SIGTERM),
        "ctrl-z": lambda: shell.sendcontrol("z"),
    }[ending]()

    shell.expect_exact("\x1b[?2004l")
    shell.expect_exact("not sent:\r\ntouch ran\r\ntouch 字")
    shell.expect_prompt()
    assert shell.modes() == modes
    assert not list(tmp_path.glob("[r字]*"))


def test_a_suspended_command_leaves_the_keys_alone_in_the_background_and_has_its_draft_after_fg(shell):
    listen(shell)
    shell.send("keep it")
    shell.expect_exact("<keep it>")
    shell.sendcontrol("z")
    shell.expect_prompt()

    shell.run("bg")
    assert "Running" in shell.run("jobs")
    shell.sendline("fg")
    shell.expect_exact("\x1b[?2004h")
    shell.send(" small")

    shell.expect_exact("<keep it small>")


def test_a_job_started_in_the_background_reads_nothing_and_is_not_stopped(shell, tmp_path):
    shell.run(f"{program('listen')} &")
    shell.expect_exact("listening")

    assert "Running" in shell.run("jobs")
    assert "status 0" in shell.run("touch go; wait $!; echo status $?")


def test_ctrl_c_does_not_discard_what_was_typed_at_a_command_that_takes_no_messages(shell, tmp_path):
    shell.sendline(program("wait"))
    shell.expect_exact("busy")
    shell.send("touch ran\rhalf a li")
    shell.sendintr()

    shell.expect_exact("not sent:\r\ntouch ran\r\nhalf a li")
    shell.expect_prompt()
    assert "ran" not in shell.run("ls")


def test_neither_a_y_typed_ahead_nor_the_enter_after_it_answers_a_question(shell, tmp_path):
    shell.sendline(program("confirm"))
    shell.expect_exact("busy")
    shell.send("y\rand onl")
    shell.expect_exact("and onl")
    (tmp_path / "go").touch()

    for typed in "", "n":
        shell.expect_exact("Merge it?")
        shell.sendline(typed)

    shell.expect_exact("answered False")
    shell.expect_exact("not sent:\r\ny\r\nand onl")
