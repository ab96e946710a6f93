"""Measures a service with very many tasks: what they cost while they wait, and how fast they go side by side."""

import argparse
import asyncio
import os
import statistics
import tempfile
import threading
import time
from pathlib import Path

import psutil

from a2d2.adapters.service.record import running
from a2d2.domain.task.assignment import StartRequest
from benchmarks.figures import report
from tests.support.github.site import running_github
from tests.support.model.answers import call
from tests.support.model.server import ModelServer
from tests.support.product import REST, Service
from tests.support.waiting import wait_until

STARTS_AT_ONCE = 8
IDLE_SECONDS = 40
MODEL_SECONDS = 2
STEPS = 15
PATIENCE_SECONDS = 3600


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--running", type=int, default=50)
    parser.add_argument("--waiting", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="a2d2-scale-") as name:
        folder = Path(name)
        (folder / "github").mkdir()
        with (
            running_github(folder / "github") as site,
            ModelServer() as models,
            Service(folder, site, models, watch={}) as service,
        ):
            service.run("up")
            if options.running:
                measure_running(service, options.running, in_step=False)
                measure_running(service, options.running, in_step=True)
            if options.waiting:
                measure_waiting(service, options.waiting)


def start(service, count, script):
    """That many tasks in one repository, with one model."""
    first = service.prepare(script=script, keep=False)
    numbers = [first.number, *(first.project.open_issue("Totals are wrong") for _ in range(count - 1))]

    async def start_all():
        turns = asyncio.Semaphore(STARTS_AT_ONCE)

        async def start_one(number):
            async with turns:
                await service.client.start(StartRequest(ref=first.ref.but(number=number), path=os.environ["PATH"]))
            if number % 100 == 0:
                report(f"Started {number} of {count}")

        await asyncio.gather(*map(start_one, numbers))

    service.complete(start_all())


def wait_for_rest(service):
    def resting():
        time.sleep(2)  # listing them is itself work
        return all(status.state == "waiting-human" for status in service.complete(service.client.statuses()))

    wait_until(resting, PATIENCE_SECONDS)


def measure_running(service, count, *, in_step):
    """The clocks start once every task has made its first request, so they time steps and not cloning.

    Tasks that set off in the same instant stay in step, since every call takes exactly as long. That is the worst case.
    """
    gate, began, ended = threading.Barrier(count), [], []

    def script(request):
        step = sum(message.role == "tool" for message in request.messages)
        if step == 0:
            place = gate.wait()
            time.sleep(0 if in_step else MODEL_SECONDS * place / count)
            began.append(time.time())
        if step == STEPS:
            ended.append(time.time())
            return REST
        time.sleep(MODEL_SECONDS)
        return call("bash", command=f"echo {step}")

    start(service, count, script)
    wait_until(lambda: len(ended) == count, PATIENCE_SECONDS)
    share = count * STEPS * MODEL_SECONDS / (sum(ended) - sum(began))
    manner = "in step" if in_step else "spread over a call"
    report(f"{count} tasks {manner}, {STEPS} commands each, {MODEL_SECONDS} s a call: {share:.0%} of the ideal rate")
    wait_for_rest(service)


def percent_of_a_core(processes):
    for process in processes:
        process.cpu_percent()
    time.sleep(IDLE_SECONDS)
    return sum(process.cpu_percent() for process in processes)


def measure_waiting(service, count):
    began, earlier = time.time(), len(service.complete(service.client.statuses()))
    start(service, count - earlier, lambda _: REST)
    wait_for_rest(service)
    report(f"{count - earlier} more tasks were started and came to rest in {time.time() - began:.0f} s")
    pids = running(service.home).pids
    processes = [psutil.Process(pid) for pid in (pids.worker, pids.temporal, pids.supervisor)]
    processes += processes[1].children()  # the forwarder
    time.sleep(IDLE_SECONDS)  # each wait's one reminder falls due after 30 s
    before, idle = percent_of_a_core(processes), percent_of_a_core(processes)
    while max(before, idle) > 1.5 * min(before, idle):  # it was still working off the starts
        report(f"Not yet steady: {before:.1f}% of a core, then {idle:.1f}%")
        before, idle = idle, percent_of_a_core(processes)
    report(f"{count} waiting: worker {processes[0].memory_info().rss / 1e6:.0f} MB, service {idle:.1f}% of a core")
    seconds = []
    for _ in range(3):
        began = time.time()
        listed = len(service.json("status"))
        seconds.append(time.time() - began)
    report(f"`status --json` of {listed} tasks: median {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
