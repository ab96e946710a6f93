"""Typing at a command that follows a task."""

import threading

import pytest

from tests.product.test_following import ASK, PLAN_THEN_ENGINEER, PROPOSE, answer
from tests.support.installed import COMMAND
from tests.support.model.answers import in_order
from tests.support.product import FIX, REST
from tests.support.shell import Shell
from tests.support.waiting import wait_until

INVITATION = "Type a message"


@pytest.fixture
def shell(service, tmp_path):
    with Shell(tmp_path, service.env) as shell:
        yield shell


def follow_a_slow_model(service, shell, *answers, **options):
    """Returns the task, and the event that lets its model reply."""
    go_on, script = threading.Event(), in_order(*answers)
    task = service.prepare(script=lambda request: go_on.wait(60) and script(request), **options)
    shell.sendline(f"{COMMAND} start {task.url}")
    shell.expect_exact(INVITATION)
    wait_until(lambda: shell.expect([INVITATION]) == 0 and task.model.requests)
    return task, go_on


def test_typed_text_is_shown_and_sent_and_the_rest_is_kept_from_the_shell(service, shell):
    modes = shell.modes()
    task, go_on = follow_a_slow_model(service, shell, FIX, ASK)

    shell.send("保持小的\x7f\x1b[A \x1b[200~one\rtwo\x1b[201~")
    answer(shell, "> 保持小 one↵two", "")
    shell.expect_exact("The model gets your message")
    shell.send("touch ran")
    shell.expect_exact("> touch ran")
    go_on.set()
    shell.expect_exact("Round up or down?")
    shell.sendintr()

    shell.expect_exact("not sent:\r\ntouch ran")
    shell.expect_exact(f"a2d2 say {task.ref}")
    shell.expect_prompt()
    assert "保持小 one\ntwo" in task.asked(2).text
    assert "ran" not in shell.run("ls")
    assert shell.modes() == modes


def test_a_message_begun_before_a_review_decides_nothing_and_arrives_whole(service, shell):
    task, go_on = follow_a_slow_model(service, shell, PROPOSE, REST, stages=PLAN_THEN_ENGINEER)
    shell.send("Keep it tid")
    shell.expect_exact("> Keep it tid")
    go_on.set()

    answer(shell, "This is only a message", "y")
    shell.expect_exact("Your decision:")
    assert "is still open" in shell.before
    shell.send("a\r")

    shell.expect_exact("Your message:")
    assert task.status.stage == "build"
    assert "Keep it tidy" in task.model.requests[-1].text


def test_a_message_begun_before_a_question_does_not_answer_it(service, shell):
    task, go_on = follow_a_slow_model(service, shell, ASK, REST)
    shell.send("Keep it small.")
    shell.expect_exact("> Keep it small.")
    go_on.set()

    answer(shell, "This is only a message", "")
    shell.expect_exact("is still open")
    answer(shell, "Your answer:", "Down.")

    assert "Keep it small." in task.asked(2).text
    assert "Down." in task.asked(2).text


def test_feedback_is_not_lost_to_ctrl_z_or_to_a_decision_elsewhere(service, shell):
    task = service.prepare(PROPOSE, stages=PLAN_THEN_ENGINEER)
    modes = shell.modes()
    shell.sendline(f"{COMMAND} start {task.url}")
    shell.expect_exact("Your decision:")
    shell.send("Smaller\x1a")
    shell.expect_exact("not sent:\r\nSmaller")
    shell.expect_prompt()
    assert shell.modes() == modes
    shell.sendline("fg")
    shell.expect_exact("Your decision:")

    task.send("end")

    shell.expect_exact("not sent:\r\nSmaller")
    shell.expect_prompt()
    assert shell.modes() == modes


def test_a_background_job_asks_once_it_is_in_the_foreground(service, shell):
    task = service.prepare(ASK, REST)
    shell.run(f"{COMMAND} start {task.url} &")
    shell.expect_exact("Round up or down?")
    assert "Running" in shell.run("jobs")

    shell.sendline("fg")
    answer(shell, "Your answer:", "Down.")

    assert "Down." in task.asked(2).last


def test_text_typed_at_a_followed_log_is_not_run(service, shell):
    task = service.start(ASK)
    shell.sendline(f"{COMMAND} log --follow {task.url}")
    answer(shell, "Round up or down?", "touch ran")

    task.run("end")

    shell.expect_exact("not sent:\r\ntouch ran")
    shell.expect_prompt()
    assert "ran" not in shell.run("ls")
