"""Times a failed CI status to the model's next request, and counts what waiting tasks cost the forge."""

import argparse
import os
import statistics
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from a2d2.domain.task.assignment import StartRequest
from benchmarks.figures import report
from tests.support.gitea import running_gitea
from tests.support.model.server import ModelServer
from tests.support.product import Service, Task
from tests.support.proxy import Proxy
from tests.support.relay import Relay, mend
from tests.support.waiting import wait_until

PATIENCE_SECONDS = 600
COUNTED_POLLS = 10
TASKS_AT_ONCE = 4


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.relay", description=__doc__)
    parser.add_argument("--events", type=int, default=15)
    parser.add_argument("--tasks", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="a2d2-relay-") as name:
        folder = Path(name)
        (folder / "gitea").mkdir()
        with (
            running_gitea(folder / "gitea") as site,
            ModelServer() as models,
            Proxy(site) as proxy,
            Relay(folder / "relay", site, proxy.settings).start() as relay,
            Service(folder, site, models, forges=[proxy.settings], relay={"url": relay.url}) as service,
        ):
            time_events(service, relay, options.events)
            service.end_tasks()
            count_requests(service, relay, proxy, options.tasks)


def time_events(service, relay, events):
    task = service.prepare(script=mend, watch={"poll_seconds": 3600, "max_fix_rounds": events})
    relay.install(task.project)
    task.start()
    seconds, failed = [], None
    for _ in range(events):
        head = pushed_head(task, other_than=failed)
        time.sleep(2)  # CI is never done before the echoes of the push have died down
        asked, failed, began = len(task.model.requests), head, time.time()
        task.project.set_status(head, "failure")
        seconds.append(task.asked(asked + 1).received_at - began)
    pushed_head(task, other_than=failed)
    spread = f"{min(seconds):.2f} to {max(seconds):.2f} s, {events} events"
    report(f"Failed status to model request: median {statistics.median(seconds):.2f} s ({spread})")


def count_requests(service, relay, proxy, most):
    """Each task waits on a pull request of its own, whose CI has passed."""
    first = service.prepare(script=mend, keep=False, watch={"poll_seconds": 0.5})
    project = first.project
    relay.install(project)
    bring_to_wait([first])
    report(f"Forge requests per poll, 1 waiting task: {requests_per_poll(proxy, project)}")
    numbers = [project.open_issue("Totals are wrong") for _ in range(most - 1)]
    others = [Task(service, project, number, first.model, first.route) for number in numbers]
    for start in range(0, len(others), TASKS_AT_ONCE):
        bring_to_wait(others[start : start + TASKS_AT_ONCE])
    report(f"Forge requests per poll, {most} waiting tasks: {requests_per_poll(proxy, project)}")


def bring_to_wait(tasks):
    for task in tasks:
        task.service.complete(task.service.client.start(StartRequest(ref=task.ref, path=os.environ["PATH"])))
    for task in tasks:
        task.project.set_status(pushed_head(task), "success")
    for task in tasks:
        task.until("waiting-event", lambda status: status.pull_request.checks == "success", PATIENCE_SECONDS)


def pushed_head(task, other_than=None):
    def pushed(status):
        return status.pull_request and status.kept != other_than

    return task.until("waiting-event", pushed, PATIENCE_SECONDS).kept


def requests_per_poll(proxy, project):
    """The relay's and the service's together, from each listing of the issues to the next, once no task is reading."""
    repository = f"/repos/{project.repository}/"

    def next_polls(count):
        proxy.requests.clear()
        wait_until(lambda: len(proxy.seen("GET", f"{repository}issues")) > count, PATIENCE_SECONDS)
        paths = [request.url.path for request in proxy.requests if repository in request.url.path]
        listings = [index for index, path in enumerate(paths) if path.endswith("/issues")]
        return [paths[start:end] for start, end in pairwise(listings[: count + 1])]

    wait_until(lambda: not any("/comments" in path for poll in next_polls(3) for path in poll), PATIENCE_SECONDS)
    counts = Counter(map(len, next_polls(COUNTED_POLLS)))
    return ", ".join(f"{requests} in {polls} of {COUNTED_POLLS} polls" for requests, polls in counts.most_common())


if __name__ == "__main__":
    main()
