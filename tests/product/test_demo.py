"""The demo off its plainest path, which test_packaging.py takes."""

import os
import signal

import pexpect
import pytest

from tests.support.demo import Newcomer, assert_in_order, on_a_terminal
from tests.support.model.answers import call, refuse, say
from tests.support.waiting import wait_until


@pytest.fixture
def user(tmp_path):
    with Newcomer(tmp_path) as user:
        yield user


def refuse_bubblewrap(user):
    refusing = user.folder / "programs" / "bwrap"
    refusing.parent.mkdir()
    refusing.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace'\nexit 1\n")
    refusing.chmod(0o755)
    user.env["PATH"] = f"{refusing.parent}{os.pathsep}{user.env['PATH']}"


def with_a_model(user, model_server, script):
    model = model_server.add(script, key="a-key-of-the-users")
    provider = model_server.providers["chat"] | {"api_key_env": "OWN_KEY"}
    user.configure({"providers": {"own": provider}})
    user.save_secret("OWN_KEY", "a-key-of-the-users")
    return model, f"own/{model.name}"


def test_a_person_answers_objects_approves_and_merges_even_where_bubblewrap_is_refused(user):
    refuse_bubblewrap(user)

    with on_a_terminal(user) as demo:
        demo.expect_exact("no working sandbox")
        for shown, prompt, typed in [
            ("Who pays the odd cents?", "Your answer:", "The first."),
            ("Review r1", "Your decision:", "Make it shorter."),
            ("Review r2", "Your decision:", "a"),
            ("divmod(cents, people)", "Merge it?", "y"),
        ]:
            demo.expect_exact(shown)
            demo.expect_exact(prompt)
            demo.sendline(typed)
        demo.expect_exact("the task is done")
        demo.expect(pexpect.EOF)

    assert demo.exitstatus == 0
    assert not user.leftovers()


def test_ctrl_c_at_a_prompt_leaves_nothing(user):
    with on_a_terminal(user) as demo:
        demo.expect_exact("Your answer:")
        demo.sendintr()
        demo.expect_exact("The demo is stopped")
        demo.expect(pexpect.EOF)

    assert demo.exitstatus == 130
    assert not user.leftovers()


def test_ctrl_c_just_after_the_kill_ends_the_dead_workers_command_too(user):
    refuse_bubblewrap(user)
    demo = user.popen("demo")
    next(line for line in demo.stderr if "kill -9" in line)

    demo.send_signal(signal.SIGINT)

    assert user.finish(demo, check=False).returncode == 130
    assert not user.leftovers()


def test_being_terminated_while_the_service_starts_leaves_nothing(user):
    demo = user.popen("demo")
    wait_until(lambda: list(user.temporary.glob("*/home/logs/supervisor.log")))

    demo.send_signal(signal.SIGTERM)

    assert user.finish(demo, check=False).returncode == 130
    assert not user.leftovers()


def test_a_model_of_the_users_own_is_rotated_and_merged_whatever_road_it_takes(user, model_server):
    def script(request):
        if request.last.startswith("Write the handoff"):
            return say("Look around, then make the change.")
        if "Current stage: grill" in request.text:
            return call("goto_stage", stage="implement", handoff="Give the first person the odd cents.")
        if "Current stage: code-review" in request.text:
            return call("open_pull_request", title="Mend", body="So.")
        if "Look around, then" not in request.text:
            return call("bash", command=f"sleep 1; echo {len(request.messages)}")
        if "mended-it" in request.text:
            return call("goto_stage", stage="code-review", handoff="Made.")
        fix = "[cents \\/\\/ people + (n < cents % people) for n in range(people)]"
        return call("bash", command=f"sed -i 's/return .*/return {fix}/' bills.py && printf mended-%s it")

    _, route = with_a_model(user, model_server, script)

    said = user.run("demo", "--model", route).stderr

    assert_in_order(said, f"The model is {route}", "A rotation", "kill -9", "for n in range(people)", "task is done")
    assert "SCRIPTED" not in said
    assert not user.leftovers()


def test_a_model_that_is_refused_ends_the_demo_with_the_cause(user, model_server):
    _, route = with_a_model(user, model_server, lambda request: refuse(401, "That key is revoked."))

    result = user.run("demo", "--model", route, check=False)

    assert result.returncode == 1
    assert_in_order(result.stderr, "with no branch to merge", "OWN_KEY")
    assert not user.leftovers()


def test_a_model_without_its_key_names_the_users_own_file(user):
    result = user.run("demo", "--model", "anthropic/claude-opus-5-5", check=False)

    assert result.returncode == 4
    assert f"ANTHROPIC_API_KEY in {user.home.secrets_file}" in result.stderr
    assert not user.leftovers()
