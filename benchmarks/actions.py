"""Counts the actions that Temporal Cloud would bill while nothing happens, with the server's own `action` metric."""

import argparse
import asyncio
import re
import socket
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
from temporalio.testing import WorkflowEnvironment

from a2d2.adapters.programs import ensure_program
from tests.support.gitea import running_gitea
from tests.support.model.server import ModelServer
from tests.support.product import DELIVER, FIX, REST, Service
from tests.support.queues import Queued

ACTION = re.compile(r'^(?:temporal_)?action(?:_total)?\{.*?action_type="(.+?)".*\} (\S+)$', re.MULTILINE)
SETTLE_SECONDS = 10
REFRESH_SECONDS = 10


async def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.actions", description=__doc__)
    parser.add_argument("--seconds", type=int, default=660, help="for how long to count")
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    async with await WorkflowEnvironment.start_local(
        dev_server_existing_path=str(await asyncio.to_thread(ensure_program, "temporal")),
        dev_server_log_level="error",
        dev_server_extra_args=["--metrics-port", str(port)],
    ) as server:
        address = server.client.service_client.config.target_host
        await asyncio.to_thread(measure, address, f"http://127.0.0.1:{port}/metrics", options.seconds)


def measure(address, metrics, seconds):
    with (
        tempfile.TemporaryDirectory(prefix="a2d2-gitea-") as forge,
        tempfile.TemporaryDirectory(prefix="a2d2-actions-") as folder,
        running_gitea(Path(forge)) as site,
        ModelServer() as models,
        Service(folder, site, models, temporal={"address": address}, watch={"no_checks_after_seconds": 1}) as service,
    ):
        service.start(REST).rests(1)
        service.start(FIX, DELIVER).delivered()
        time.sleep(2 * service.client.settings.watch.poll_seconds)  # the watches find what the tasks have just done
        count("Two repositories, with a task that waits for a person and one for a merge", metrics, seconds)
        Queued(service).begin(refresh_seconds=REFRESH_SECONDS)
        count(f"Those, and an empty queue that refreshes every {REFRESH_SECONDS} s", metrics, 4 * REFRESH_SECONDS)


def count(what, metrics, seconds):
    def read():
        totals = Counter()
        for kind, number in ACTION.findall(httpx.get(metrics, trust_env=False).text):
            totals[kind] += int(float(number))
        return totals

    time.sleep(SETTLE_SECONDS)
    before = read()
    assert before, "The server reports no actions."
    time.sleep(seconds)
    actions = read() - before
    print(f"{what}: {actions.total()} actions in {seconds} s", dict(actions), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
