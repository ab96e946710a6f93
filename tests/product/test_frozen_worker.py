"""A worker that is alive but does not answer, and a machine that sleeps."""

import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.exceptions import ApplicationError

from a2d2.activities.agent.running_calls import UNCLAIMED_SECONDS
from a2d2.adapters.service.processes import is_alive
from a2d2.adapters.service.record import last_record
from a2d2.workers.supervisor.worker_process import Silence
from tests.support.chaos.blows import FREEZE_SECONDS, process_of
from tests.support.installed import A2d2
from tests.support.model.answers import call
from tests.support.product import HOLD, REST, Service, processes_with
from tests.support.waiting import wait_until

STARTED = PendingActivityState.PENDING_ACTIVITY_STATE_STARTED


def test_a_frozen_worker_shows_in_status_doctor_and_up_and_is_replaced(tmp_path):
    with A2d2(tmp_path) as a2d2:
        a2d2.configure({"machine": {"frozen_after_seconds": 12}})
        pids = a2d2.json("up")["pids"]
        supervisor, worker = psutil.Process(pids["supervisor"]), psutil.Process(pids["worker"])

        worker.suspend()
        wait_until(lambda: last_record(a2d2.home).worker_frozen)
        with stopped(supervisor):  # so that the commands find the worker frozen however slow they are
            up = a2d2.popen("up")
            assert "The worker is frozen" in up.stderr.readline()
            assert "The worker is frozen" in a2d2.run("status").stderr
            assert "The worker is frozen" in a2d2.run("doctor", check=False).stdout
        a2d2.finish(up)

        assert not is_alive(worker)
        assert last_record(a2d2.home).info.pids.worker not in (None, worker.pid)
        assert "frozen" not in a2d2.run("status").stderr


@pytest.mark.slow
def test_a_sleep_costs_neither_the_worker_nor_a_command_nor_its_timeout(tmp_path, gitea, model_server):
    less_than_the_sleep = FREEZE_SECONDS - 1
    machine = {"frozen_after_seconds": less_than_the_sleep}
    with Service(tmp_path, gitea, model_server, machine=machine) as service:
        running = service.start(HOLD, REST)
        running.holds()
        finishing = service.start(HOLD, REST, runtime={"command_timeout_seconds": less_than_the_sleep})
        supervisor, worker = process_of(service, "supervisor"), process_of(service, "worker")
        go = finishing.clone.with_name("home") / "go"
        finishing.holds()

        with stopped(supervisor, *supervisor.children(recursive=True)):
            go.touch()
            time.sleep(FREEZE_SECONDS)
        wait_until(lambda: is_retried(running))
        running.release()

        assert [task.asked(2).last.strip() for task in (finishing, running)] == ["released", "released"]
        assert [task.rests(2).spend.calls for task in (finishing, running)] == [2, 2]
        assert process_of(service, "worker") == worker
        service.run("backup", tmp_path / "backup.tar.gz")  # no lock was left behind


def test_a_command_outlasts_an_attempt_that_temporal_gave_up_but_not_its_workflow(service):
    """On a real sleep the worker's clock stands still, so it hears of the timeout only from Temporal."""
    task = service.start(HOLD, call("bash", command="sleep 86399"))
    task.holds()
    workflow = service.temporal().get_workflow_handle(task.ref.workflow_id)
    run = service.complete(workflow.describe())
    [turn] = [each for each in run.raw_description.pending_activities if each.activity_type.name == "run_turn"]
    attempt = service.temporal().get_async_activity_handle(
        workflow_id=run.id, run_id=run.run_id, activity_id=turn.activity_id
    )

    service.complete(attempt.fail(ApplicationError("It timed out.")))
    wait_until(lambda: is_retried(task))
    task.release()

    assert task.asked(2).last.strip() == "released"
    [sleeper] = wait_until(lambda: processes_with("86399"))
    service.complete(workflow.terminate())
    wait_until(lambda: not is_alive(sleeper), timeout=UNCLAIMED_SECONDS / 2)


def is_retried(task):
    """Whether a later attempt is under way. Until it sends a heartbeat, Temporal shows that of the earlier one."""
    run = task.service.complete(task.service.temporal().get_workflow_handle(task.ref.workflow_id).describe())
    retries = (each for each in run.raw_description.pending_activities if each.attempt > 1 and each.state == STARTED)
    return any(each.last_heartbeat_time.ToDatetime() > each.last_started_time.ToDatetime() for each in retries)


@pytest.mark.parametrize(
    ("status", "cpu_seconds_per_tick", "silent_seconds"),
    [
        pytest.param(psutil.STATUS_SLEEPING, 0, 10, id="blocked"),
        pytest.param(psutil.STATUS_RUNNING, 1, 10, id="in an endless loop"),
        pytest.param(psutil.STATUS_RUNNING, 0.2, 2, id="waiting for a core"),
        pytest.param(psutil.STATUS_DISK_SLEEP, 0, 1, id="waiting for the disk"),
    ],
)
def test_a_worker_is_not_silent_for_the_time_that_a_busy_machine_kept_it_waiting(
    status, cpu_seconds_per_tick, silent_seconds
):
    times = ((tick * cpu_seconds_per_tick, 0) for tick in range(1, 11))
    silence = Silence(SimpleNamespace(status=lambda: status, cpu_times=lambda: next(times)))

    for _ in range(10):
        silence.tick()

    assert silence.seconds == pytest.approx(silent_seconds)


@contextmanager
def stopped(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()
