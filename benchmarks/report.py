"""Times `a2d2 report`, with Python's start and imports, on a journal of many tasks. It starts no service."""

import argparse
import random
import resource
import statistics
import tempfile
import time

from sqlalchemy import insert

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.config.loading import load_settings
from a2d2.domain.report.runs import Run
from benchmarks.figures import report
from tests.support.installed import A2d2

ROUNDS = 7
DAYS = 180
REPOSITORIES = ("acme/shop", "acme/billing", "acme/docs", "acme/mobile-app", "acme/infrastructure")
MODELS = ("anthropic/claude-opus-5-5", "anthropic/claude-sonnet-5-5", "openai/gpt-5.5")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--calls", type=int, default=100, help="for each task, on average")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="a2d2-report-") as folder, A2d2(folder) as a2d2:
        calls = fill(Journal.open(a2d2.home, load_settings(a2d2.home)), options.tasks, options.calls)
        assert a2d2.json("report")["tasks"] == options.tasks
        print(f"| {options.tasks:,} tasks, {calls:,} calls | Seconds | CPU seconds |\n|---|---|---|")
        for arguments in ("report",), ("report", "--since", "7d"), ("report", "--json"):
            walls, cpus = zip(*(measure(a2d2, arguments) for _ in range(ROUNDS)), strict=True)
            print(f"| `{' '.join(arguments)}` | {statistics.median(walls):.2f} | {statistics.median(cpus):.2f} |")
    report(f"\nMedians of {ROUNDS}")


def measure(a2d2, arguments):
    began, cpu_before = time.monotonic(), cpu_seconds()
    a2d2.run(*arguments)
    return time.monotonic() - began, cpu_seconds() - cpu_before


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fill(journal, tasks, calls_per_task):
    """Adds made-up runs and their calls, in the order of time. Returns how many calls there are."""
    chance, now = random.Random(0), time.time()
    runs = [made_up_run(chance, number, now - chance.uniform(0.2, DAYS) * 86400) for number in range(tasks)]
    calls = [call for run in runs for call in made_up_calls(chance, run, calls_per_task)]
    with journal.database.transaction() as connection:
        connection.execute(insert(tables.runs), [run._asdict() for run in runs])
        connection.execute(insert(tables.calls), sorted(calls, key=lambda call: call["sent_at"]))
    return len(calls)


def made_up_run(chance, number, started_at):
    name, merges = chance.choice(REPOSITORIES), chance.random() < 0.7
    over_at = started_at + chance.uniform(3600, 14400)
    return Run(
        id=f"{chance.getrandbits(48):012x}",
        started_at=started_at,
        workflow_id=f"task/github.com/{name}/{number}",
        repository=f"github.com/{name}",
        repository_name=name,
        state="done" if merges else "ended",
        over_at=over_at,
        pull_opened_at=started_at + chance.uniform(600, 3600),
        merged_at=over_at if merges else None,
        fix_rounds=chance.choice((0, 0, 1, 2)) if merges else None,
        reverted_at=over_at + 600 if merges and chance.random() < 0.03 else None,
        approvals=chance.randint(1, 2),
        answers=chance.randint(0, 1),
        waited_seconds=chance.uniform(60, 1800),
    )


def made_up_calls(chance, run, average):
    count, (planner, builder) = chance.randint(average // 5, average * 9 // 5), chance.sample(MODELS, 2)
    for step in range(count):
        who = {"task": run.id, "account": run.id, "conversation": f"conv-{run.id}-{step // 40 + 1}"}
        usage = {"input_tokens": 40_000, "cached_tokens": 36_000, "output_tokens": 400, "usd": chance.uniform(0, 0.05)}
        yield who | usage | {"route": planner if step < count / 4 else builder, "sent_at": run.started_at + 15 * step}


if __name__ == "__main__":
    main()
