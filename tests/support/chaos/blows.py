"""What can be done to a service from outside. Only the processes of its own home are ever signalled.

A blow is a generator. Up to its first `yield` it is dealt while the moment is held still. The rest runs beside the
task until the service is whole. A second `yield` marks where the failure really ended, if that was later.
"""

import time
from contextlib import contextmanager, suppress

import psutil

from a2d2.adapters.service.processes import end, find_supervisor, is_alive, server_mark, worker_mark
from a2d2.adapters.service.record import last_record
from a2d2.workflows.runtime import HEARTBEAT_TIMEOUT
from tests.support.waiting import wait_until

FREEZE_SECONDS = HEARTBEAT_TIMEOUT.total_seconds() + 5


def process_of(service, part):
    """Waits for it, if it is being replaced."""

    def find():
        if part == "supervisor":
            return find_supervisor(service.home)
        mark = (worker_mark if part == "worker" else server_mark)(service.home)
        with suppress(psutil.Error):
            if pid := getattr(last_record(service.home).info.pids, part):
                process = psutil.Process(pid)
                return set(mark) <= set(process.cmdline()) and process
        return None

    return wait_until(find)


def kill(service, *parts):
    processes = [process_of(service, part) for part in parts]
    for process in processes:
        process.kill()
    wait_until(lambda: not any(map(is_alive, processes)))


@contextmanager
def frozen_worker(service):
    """Stops the service's worker and starts another by hand, which is left alone with the work for the block."""
    worker = process_of(service, "worker")
    worker.suspend()
    try:
        with (service.home.logs / "second-worker.log").open("a") as log:
            yield psutil.Process(service.popen("worker", stdout=log, stderr=log).pid)
    finally:
        with suppress(psutil.NoSuchProcess):  # the supervisor has replaced it
            worker.resume()


def kill_worker(service):
    kill(service, "worker")
    yield


def kill_temporal(service):
    kill(service, "temporal")
    yield


def kill_supervisor(service):
    """Its orphans work on, so the failure lasts until the next supervisor has ended them."""
    orphan = process_of(service, "worker")
    kill(service, "supervisor")
    yield
    login_service = service.popen("up")
    wait_until(lambda: not is_alive(orphan))
    yield
    service.finish(login_service)


def kill_everything(service):
    kill(service, "supervisor", "worker", "temporal")
    yield
    service.run("up")


def freeze_worker(service):
    with frozen_worker(service) as second:
        yield
        time.sleep(FREEZE_SECONDS)
    time.sleep(1)  # for whatever harm the woken worker can do beside the other
    end(second, grace_seconds=5)


KILLS = (kill_worker, kill_temporal, kill_supervisor, kill_everything)
