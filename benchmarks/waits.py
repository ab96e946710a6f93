"""Times what a person waits for while the service is up, on a real Gitea."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.figures import report
from tests.support.gitea import running_gitea
from tests.support.model.answers import call
from tests.support.model.server import ModelServer
from tests.support.product import PLAN_AND_BUILD, REST, SHOP, Service

TO_BUILD = call("goto_stage", stage="build")
PATIENCE_SECONDS = 600


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.waits", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--files", type=int, default=50_000, help="in the large repository")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="a2d2-gitea-") as forge,
        tempfile.TemporaryDirectory(prefix="a2d2-waits-") as folder,
        running_gitea(Path(forge)) as site,
        ModelServer() as models,
        Service(folder, site, models, watch={}) as service,
    ):
        measure(service, SHOP)  # brings the service up
        small = [measure(service, SHOP) for _ in range(options.rounds)]
        large = measure(service, {f"part{n // 100}/file{n}.txt": f"{n}\n" * 200 for n in range(options.files)})
    print(f"| Seconds | 2 files, median of {options.rounds} | {options.files:,} files, once |\n|---|---|---|")
    for name, seconds in large.items():
        print(f"| {name} | {statistics.median(each[name] for each in small):.2f} | {seconds:.2f} |")
    report("\nEach start is the first in its repository, so it fetches it")


def measure(service, files):
    task = service.prepare(TO_BUILD, REST, files=files, stages=PLAN_AND_BUILD)

    def until_request(number, act):
        began = time.time()
        act()
        while len(task.model.requests) < number:  # asking for its status meanwhile would slow it
            assert time.time() - began < PATIENCE_SECONDS, task.status
            time.sleep(0.05)
        return task.model.requests[number - 1].received_at - began

    def whole(*arguments):
        began = time.time()
        service.run(*arguments)
        return time.time() - began

    seconds = {"`start` to the first request": until_request(1, task.start)}
    task.review("r1")
    time.sleep(2)  # nobody approves while the review is still being announced
    approve = service.temporal().get_workflow_handle(task.ref.workflow_id).signal("approve")
    seconds["signalled approval to the next request"] = until_request(2, lambda: service.complete(approve))
    task.rests(2)
    time.sleep(1)
    return seconds | {"`status`": whole("status", task.url), "`--help`": whole("--help")}


if __name__ == "__main__":
    main()
