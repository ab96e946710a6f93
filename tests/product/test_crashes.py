"""Nothing lost and nothing repeated, whatever is killed and whenever."""

import psutil
import pytest

from a2d2.adapters.service.processes import is_alive
from tests.support.chaos.blows import frozen_worker, kill, process_of
from tests.support.chaos.storm import SCENARIOS, plan, storm_over
from tests.support.model.answers import call, reply
from tests.support.product import REST, Service
from tests.support.waiting import wait_until

SEED = 1
TWO_CALLS = reply("", call("bash", command="echo a >> log"), call("bash", command="echo b >> log; sleep 300"))


def start_the_second_call(service):
    """Returns the task, and the process that its second call is held up by."""
    task = service.start(TWO_CALLS, REST, REST)
    worker = process_of(service, "worker")

    def sleeper():
        try:
            return next((each for each in worker.children(recursive=True) if each.name() == "sleep"), None)
        except psutil.NoSuchProcess:
            return None

    return task, wait_until(sleeper)


def check_that_each_call_ran_once(task, sleeper):
    first, second = (message.text for message in task.model.requests[-1].messages if message.call_id in ids(task))
    assert first == "(no output)"
    assert "was interrupted" in second
    assert "Check what took effect before you redo it" in second
    assert (task.clone / "log").read_text() == "a\nb\n"
    assert not is_alive(sleeper)


def ids(task):
    return [each.id for message in task.model.requests[1].messages for each in message.calls]


def test_a_command_whose_worker_is_killed_is_reported_as_interrupted_and_never_run_again(own_service):
    task, sleeper = start_the_second_call(own_service)

    kill(own_service, "worker")

    assert task.rests(2).spend.calls == 2
    check_that_each_call_ran_once(task, sleeper)


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_and_its_late_result_is_dropped(own_service):
    task, sleeper = start_the_second_call(own_service)

    with frozen_worker(own_service) as second:
        task.rests(2)
    second.kill()
    task.send("say", text="Are you there?")  # only the woken worker is left to answer

    assert task.rests(3).spend.calls == 3
    check_that_each_call_ran_once(task, sleeper)


def test_without_a_sandbox_a_command_still_ends_with_its_worker(tmp_path, gitea, model_server):
    with Service(tmp_path, gitea, model_server, sandbox={"kind": "none"}) as service:
        _, sleeper = start_the_second_call(service)

        kill(service, "supervisor", "worker")

        wait_until(lambda: not is_alive(sleeper))


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.slow
def test_a_whole_task_comes_through_a_storm_unaided(tmp_path, gitea, model_server, scenario):
    with storm_over(tmp_path, gitea, model_server, SEED) as storm:
        aims = plan(SEED, kills=5, freezes=0, losses=2, scenarios=[scenario])
        storm.run(aims, tasks=1, scenarios=[scenario], report=print)

    assert sum(aim.blow is not None for aim in storm.struck) >= 2
