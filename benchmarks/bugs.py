"""Has a model carry real bugs along the packaged road, and judges each delivery with a check that it never saw."""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from a2d2.adapters.sandbox.check import scratch_sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Problem
from a2d2.interfaces.demo.models import real_model
from tests.support.installed import A2d2
from tests.support.people import commit, git
from tests.support.real_bugs import WITH_PYTEST, read_bugs

ANSWER = "Use your recommendation."
MAX_TOUCHES = 20
CHECK_SECONDS = 600
RESTS = "waiting-human,waiting-event,paused,blocked,ended"
HEADING = ("Bug", "Result", "Calls", "Tokens in", "Cached", "Tokens out", "USD", "Approvals", "Answers")


@dataclass
class Outcome:
    name: str
    failure: str | None
    spend: dict
    touches: Counter


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bugs", description=__doc__)
    parser.add_argument("file", type=Path, help="a JSON list of bugs, such as benchmarks/bugs.json")
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--model", metavar="ROUTE", help="for every role, with your own providers and keys")
    job.add_argument("--verify", action="store_true", help="call no model: only prove each entry of the file")
    parser.add_argument("--budget-usd", type=float, default=5, help="for each bug (default: 5)")
    parser.add_argument("--minutes", type=float, default=60, help="for each bug (default: 60)")
    options = parser.parse_args()
    os.environ.update(WITH_PYTEST)
    try:
        bugs = read_bugs(options.file)
        sandbox = load_settings(Home.locate()).sandbox.but(network="never")  # or a model could download the fix
        if options.verify:
            sys.exit(1 if [bug for bug in bugs if not verify(bug, sandbox)] else 0)
        measure(bugs, sandbox, options)
    except (Problem, OSError, ValidationError, AssertionError) as error:
        sys.exit(str(error))


def verify(bug, sandbox):
    with tempfile.TemporaryDirectory(prefix="a2d2-bugs-") as name:
        buggy, fixed = (checkout_of(bug, version, Path(name) / version) for version in (bug.buggy, bug.fixed))
        faults = {
            f"the check passes on {bug.buggy}": passes(bug.reproduction, buggy, "main", sandbox),
            f"the tests fail on {bug.buggy}": not passes(bug.suite, buggy, "main", sandbox),
            f"the check fails on {bug.fixed}": not passes(bug.reproduction, fixed, "main", sandbox),
        }
    print(f"{bug.package}: {'; '.join(fault for fault, found in faults.items() if found) or 'verified'}")
    return not any(faults.values())


def measure(bugs, sandbox, options):
    with real_model(options.model) as settings:
        settings |= {
            "sandbox": sandbox.model_dump(mode="json"),
            "budget": {"task_usd": options.budget_usd, "daily_usd": None},
        }
        folder, outcomes = Path(tempfile.mkdtemp(prefix="a2d2-bugs-")), []
        with A2d2(folder) as a2d2:
            a2d2.env = os.environ | {"A2D2_HOME": str(a2d2.home.path)}
            print(f"| {' | '.join(HEADING)} |\n{'|---' * len(HEADING)}|")
            for number, bug in enumerate(bugs, 1):
                a2d2.configure(settings | {"workspace": {"check": bug.suite}})
                outcomes.append(attempt(a2d2, bug, folder / f"bug-{number}", sandbox, options.minutes))
                print(row(outcomes[-1]), flush=True)
    fixed = sum(outcome.failure is None for outcome in outcomes)
    print(f"\n{options.model} fixed {fixed} of {len(outcomes)}.")
    print(f"To read a transcript: cd {folder}/bug-1; A2D2_HOME={a2d2.home.path} a2d2 log local#1", file=sys.stderr)


def attempt(a2d2, bug, checkout, sandbox, minutes):
    checkout_of(bug, bug.buggy, checkout)
    assert not passes(bug.reproduction, checkout, "main", sandbox), f"The check of {bug.package} passes with no fix."
    issue = checkout.with_suffix(".md")
    issue.write_text(f"# {bug.title}\n\n{bug.issue}\n", encoding="utf-8")
    ref = a2d2.run("start", issue, "--detach", cwd=checkout).stdout.strip()
    touches = Counter()
    failure = attend(lambda *words, **how: a2d2.run(words[0], ref, *words[1:], cwd=checkout, **how), touches, minutes)
    a2d2.run("end", ref, cwd=checkout, check=False)  # it may have ended itself
    status = a2d2.json("status", ref, cwd=checkout)
    if not failure and not passes(bug.reproduction, checkout, status["branch"], sandbox):
        failure = "the hidden check fails"
    return Outcome(f"{bug.package} {bug.buggy}", failure, status["spend"], touches)


def attend(run, touches, minutes):
    """Plays the person until the branch is delivered. Returns why it was not."""
    deadline = time.monotonic() + minutes * 60
    while (seconds := deadline - time.monotonic()) > 0:
        waited = run("wait", "--state", RESTS, "--timeout", seconds, "--json", check=False, timeout=None)
        if waited.returncode:
            return waited.stderr.strip()
        status = json.loads(waited.stdout)
        if status["pull_request"] and not status["review"]:
            return None
        if status["state"] == "waiting-event":  # for a rate limit or a subagent
            time.sleep(2)
        elif status["state"] != "waiting-human":
            return f"{status['state']}: {status['reason']}"
        elif touches.total() == MAX_TOUCHES:
            return f"it still needed a person after {MAX_TOUCHES} touches"
        elif status["review"]:
            run("approve", "--review", status["review"]["id"])
            touches["approvals"] += 1
        else:
            run("say", ANSWER)
            touches["answers"] += 1
    return f"no delivery within {minutes:g} minutes"


def checkout_of(bug, version, folder):
    folder.mkdir()
    git(folder, "init", "--initial-branch=main")
    commit(folder, bug.source(version), f"{bug.package} {version}")
    return folder


def passes(command, checkout, branch, settings):
    """In the sandbox, since the code may be a model's."""
    with scratch_sandbox(settings) as sandbox:
        git(sandbox.clone, "clone", "--no-local", "--branch", branch, checkout, ".")
        return asyncio.run(Shell(sandbox).run(command, timeout_seconds=CHECK_SECONDS)).exit_code == 0


def row(outcome):
    spend, why = outcome.spend, " ".join((outcome.failure or "").replace("|", "/").split())
    counts = [f"{spend[name]:,}" for name in ("calls", "input_tokens", "cached_tokens", "output_tokens")]
    usd = "no price" if spend["usd"] is None else f"{spend['usd']:.2f}"
    touches = [str(outcome.touches[kind]) for kind in ("approvals", "answers")]
    return f"| {' | '.join([outcome.name, f'not fixed: {why}' if why else 'fixed', *counts, usd, *touches])} |"


if __name__ == "__main__":
    main()
