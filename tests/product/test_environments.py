"""A task's environment: found, proved, mended, cached, and made again when what it is made from changes."""

import shutil

import pytest

from tests.support.model.answers import call, in_order, reply
from tests.support.product import DELIVER, FIX, REST, SHOP, Task

# Each run of set-up leaves another number, and the tool that it installs names its own absolute path.
SETUP = """mkdir -p .venv/bin; echo $RANDOM$RANDOM >.venv/build; cp requirements.txt .venv/; echo Installing now
printf '#!/bin/sh\\ncat %s/.venv/requirements.txt\\n' "$PWD" >.venv/bin/installed; chmod +x .venv/bin/installed"""
PROJECT = SHOP | {"requirements.txt": "left-pad\n"}
LOOK = call("bash", command="installed; cat .venv/build")
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def second_task(task, *answers):
    model = task.service.model_server.add(in_order(*answers))
    other = Task(task.service, task.project, task.project.open_issue("Another"), model, f"chat/{model.name}")
    task.service.tasks.append(other)
    return other


def test_tasks_share_one_build_and_one_check_of_the_base_and_none_can_change_them(service):
    spoil = call("bash", command=f"echo spoilt >.venv/requirements.txt; touch {service.home.environments}/*/build/x")
    workspace = {"setup": SETUP, "check": "installed; echo Run $RANDOM$RANDOM"}
    first = service.prepare(LOOK, spoil, REST, files=PROJECT, workspace=workspace)
    second, third = (second_task(first, LOOK, REST) for _ in range(2))

    starts = [service.popen("start", each.url, "--detach", "--model", each.route) for each in (first, second)]
    for start in starts:
        service.finish(start)
    first.rests(3)
    third.start("--model", third.route)

    tasks = first, second, third
    assert len({each.asked(2).last for each in tasks}) == 1
    assert first.asked(2).last.startswith("left-pad\n")
    assert len({each.asked(1).messages[1].text for each in tasks}) == 1
    assert "The check on the untouched base: It passed." in third.asked(1).text
    assert "No such file" in first.asked(3).last
    assert "Installing now" in first.run("log").stdout + second.run("log").stdout


def test_a_change_of_recipe_reaches_a_task_under_way_and_leaves_its_work(service):
    task = service.start(FIX, REST, LOOK, REST, files=PROJECT, workspace={"setup": "mkdir .venv; touch .venv/old"})
    task.rests(2)

    task.configure(workspace={"setup": SETUP})
    task.send("say", text="Go on.")

    assert task.asked(4).last.startswith("left-pad\n")
    assert "The environment has changed" in task.asked(3).text
    assert not (task.clone / ".venv/old").exists()
    assert (task.clone / "total.txt").read_text() == "right\n"


def test_the_check_runs_in_the_pristine_environment_and_a_changed_manifest_needs_one_approval(service):
    cheat = call("bash", command="echo right > total.txt; echo right-pad >>.venv/requirements.txt")
    declare = call("bash", command="echo right-pad >>requirements.txt")
    workspace = {"setup": SETUP, "check": "grep -q wrong total.txt || installed | grep right-pad"}
    answers = cheat, DELIVER, declare, DELIVER, reply("", call("bash", command="echo >>total.txt"), DELIVER)
    task = service.start(*answers, files=PROJECT, workspace=workspace, watch={"batch_seconds": 0})

    assert task.review("r1").subject == "setup"
    assert "the check failed" in task.asked(3).last
    assert "+right-pad" in task.posted("set-up with the changed manifests").body
    task.run("approve")
    task.project.comment(task.delivered().number, "Once more.")

    assert task.delivered_again(5).kept == task.project.branches()["a2d2/issue-1"]


def test_an_approved_command_that_changes_a_manifest_is_that_one_approval(service):
    add = call("run_with_network", command="echo right-pad >>requirements.txt", reason="It is needed.")
    task = service.start(add, DELIVER, files=PROJECT, workspace={"setup": SETUP, "check": "installed"})

    task.review("r1")
    task.send("approve")

    assert task.delivered()


def test_set_up_has_a_time_limit_of_its_own(service):
    task = service.start(workspace={"setup": "echo Begun; sleep 600", "setup_timeout_seconds": 0.5})

    reason = task.until("blocked").reason

    assert "Begun" in reason
    assert "workspace.setup_timeout_seconds" in reason


def test_a_repository_with_nothing_to_set_up_or_with_auto_off_gets_no_environment(service):
    tasks = service.start(REST), service.start(REST, files=PROJECT | {"test_x.py": ""}, workspace={"auto": False})

    assert "No file looks like a test" in service.prepare(REST).run("start", "--detach").stderr
    for task in tasks:
        assert task.rests(1).spend.calls == 1
        assert [message.text.split()[0] for message in task.asked(1).messages] == ["You", "Current"]


@needs_make
def test_a_recipe_that_fails_is_mended_once_by_a_model_that_never_sees_the_issue(service):
    files = SHOP | {
        "Makefile": "test:\n\tsh tests/run.sh\n",
        "tests/run.sh": "cat ~/fixture\n",
        "HACKING": "make ~/fixture",
    }
    narrow, mended = {"check": ["true"]}, {"setup": "echo 3 tests passed >~/fixture", "check": ["make test"]}
    job = call("bash", command="cat HACKING"), call("try_recipe", **narrow), call("try_recipe", **mended)
    network = call("run_with_network", command="true", reason="To look.")
    task = service.start(*job, network, reply("", FIX, DELIVER), files=files, body="A secret word.")

    assert "echo 3 tests passed" in task.review("r1").recipe
    assert "echo 3 tests passed" in task.posted("A model wrote this recipe").body
    task.send("approve")
    task.delivered()
    later = second_task(task, REST)
    later.start("--model", later.route)

    assert "fixture: No such file" in task.asked(1).last
    assert "make ~/fixture" in task.asked(2).last
    assert "not kept" in task.asked(3).last
    assert "A secret word" not in task.asked(3).text
    assert "`make test` passed" in task.project.pulls()[0].body
    assert (task.status.spend.calls, later.rests(1).spend.calls) == (5, 1)
    assert "3 tests passed" in later.asked(1).text
