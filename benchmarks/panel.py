"""Times how long the panel's pages take to open in Chromium, in a home with many tasks and one long conversation."""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.transcript import Epoch, Transcript
from a2d2.config.loading import load_settings
from a2d2.domain.names import STATUS, TASK_WORKFLOW
from a2d2.domain.task.states import State
from a2d2.domain.transcript import Call, Reply, Result
from a2d2.interfaces.panel.rendering import task_url
from tests.support.gitea import running_gitea
from tests.support.model.server import ModelServer
from tests.support.product import REST, Service

OPENINGS = 7
ONE_OPEN_IN = 10
OPEN_STATES = (State.RUNNING, State.WAITING_HUMAN, State.WAITING_EVENT)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.panel", description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--messages", type=int, default=5000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="a2d2-gitea-") as forge,
        tempfile.TemporaryDirectory(prefix="a2d2-panel-") as folder,
        running_gitea(Path(forge)) as site,
        ModelServer() as model_server,
        Service(folder, site, model_server) as service,
    ):
        status = service.start(REST).rests(1)
        journal = Journal.open(service.home, load_settings(service.home))
        lengthen(journal, status, options.messages)
        service.complete(multiply(service.temporal(), journal, status, options.tasks))
        pages = {f"Overview, {options.tasks:,} tasks": "/", f"Task, {options.messages:,} messages": task_url(status)}
        report(service.json("up")["panel"], pages)


def lengthen(journal, status, messages):
    transcript = Transcript(journal, status.conversation.id, Epoch(turn=1000, attempt=1))
    for step in range(messages // 2):
        call = Call(id="call", name="bash", arguments=f'{{"command": "pytest tests/test_{step}.py"}}')
        reply = Reply(route="chat/model", text=f"Step {step} needs **one** more `check`. " * 5, calls=(call,))
        transcript.add_reply([], reply, transcript.count_call(reply.route), effort=None)
        transcript.add_results([Result(call_id=call.id, tool=call.name, text="one more test has passed\n" * 60)])


async def multiply(client, journal, status, count):
    """Copies of a real task, in Temporal and in the journal. No worker serves their queue, so they stay as they are."""
    task = journal.last_task(status.workflow_id)
    for number in range(2, count + 1):
        ref = status.assignment.ref.but(number=number)
        assignment = status.assignment.but(id=f"copy-{number}", ref=ref)
        state = State.DONE if number % ONE_OPEN_IN else OPEN_STATES[number % len(OPEN_STATES)]
        copy = status.but(ref=str(ref), workflow_id=ref.workflow_id, assignment=assignment, state=state)
        run = await client.start_workflow(TASK_WORKFLOW, id=ref.workflow_id, task_queue="nobody", memo={STATUS: copy})
        journal.save(task.but(assignment=assignment), copy)
        if state.over:
            await run.terminate()


def report(link, pages):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(0)
        page.goto(link.replace("/?", "/static/icon.svg?"))  # starts the panel's process and logs in
        root = page.url.removesuffix("/static/icon.svg")
        print("| Page | First, s | Median, s | Best, s |\n|---|---|---|---|")
        for name, path in pages.items():
            seconds = [opening(page, root + path) for _ in range(OPENINGS)]
            print(f"| {name} | {seconds[0]:.2f} | {statistics.median(seconds):.2f} | {min(seconds):.2f} |")
    print(f"\n{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}.")


def opening(page, url):
    page.goto("about:blank")
    began = time.monotonic()
    assert page.goto(url).ok
    return time.monotonic() - began


if __name__ == "__main__":
    main()
