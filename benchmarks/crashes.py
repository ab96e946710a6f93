"""Kills a service again and again while it carries whole tasks, and times each kill to the next model request."""

import argparse
import os
import shutil
import statistics
import tempfile
from functools import partial
from pathlib import Path

from tests.support.chaos.blows import KILLS, freeze_worker
from tests.support.chaos.storm import plan, storm_over
from tests.support.gitea import running_gitea
from tests.support.model.server import ModelServer

KILLS_PER_LOSS = 4


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crashes", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--freezes", type=int, default=4, help="each takes about half a minute")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    kills = options.kills
    aims = plan(options.seed, kills=kills, freezes=options.freezes, losses=kills // KILLS_PER_LOSS)
    folder = Path(tempfile.mkdtemp(prefix="a2d2-crashes-"))
    (folder / "gitea").mkdir()
    with (
        running_gitea(folder / "gitea") as site,
        ModelServer() as model_server,
        storm_over(folder, site, model_server, options.seed) as storm,
    ):
        storm.run(aims, report=partial(print, flush=True))
    shutil.rmtree(folder)  # after a failure it stays, for its logs
    report(storm)


def report(storm):
    losses = sum(not aim.blow for aim in storm.struck)
    print(f"\n{len(storm.tasks)} tasks finished unaided with every invariant held. {losses} replies were lost.")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f} over the last five minutes.\n")
    print("| Failure | Times | Timed | Median, s | Worst, s |\n|---|---|---|---|---|")
    for blow in (*KILLS, freeze_worker):
        if aims := [aim for aim in storm.struck if aim.blow is blow]:
            print(row(aims[0].name, aims))
    print(row("all kills", [aim for aim in storm.struck if aim.blow in KILLS]))
    print("\nA failure after a task's last model request is not timed.")


def row(name, aims):
    seconds = [aim.recovery_seconds for aim in aims if aim.asked_at]
    figures = f"{statistics.median(seconds):.1f} | {max(seconds):.1f}" if seconds else " | "
    return f"| {name} | {len(aims)} | {len(seconds)} | {figures} |"


if __name__ == "__main__":
    main()
