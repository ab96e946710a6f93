"""Runs the demo, scene by scene. A real model may skip a scene or end early, so each one checks the task's state."""

import asyncio
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from a2d2.adapters.forges.locate import enrol_issue_file
from a2d2.adapters.service.control import ensure_service
from a2d2.adapters.service.processes import find_marked, worker_mark
from a2d2.adapters.temporal.embedded.program import ensure_server_program
from a2d2.adapters.temporal.tasks import Refused, Tasks
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Problem
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.commands import Approve, Command, Rotate, Say
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status
from a2d2.interfaces.cli import views
from a2d2.interfaces.cli.following import at_a_stop, follow
from a2d2.interfaces.cli.keyboard import confirm
from a2d2.interfaces.cli.prompts import ask_person
from a2d2.interfaces.cli.terminal import err, spinner, tell
from a2d2.interfaces.cli.transcript import Bookmark
from a2d2.interfaces.demo.models import real_model, scripted_model
from a2d2.interfaces.demo.scratch import CHECK, Scratch, scratch
from a2d2.interfaces.formatting import tokens

# A real model that goes round in circles must not run up a bill.
CALL_LIMIT = 100
CALLS_BEFORE_ROTATING = 2

ANSWER = "Go with what you recommend."


def run_demo(route: str | None, *, attended: bool) -> None:
    tell("a2d2 takes a bug in a small sample repository from issue to merge.", "bold")
    with scratch() as place, real_model(route) if route else scripted_model(place.home) as settings:
        tell("It all happens in a temporary folder, and Ctrl-C ends it at any time.")
        place.populate(settings)
        with asyncio.Runner() as loop:  # one for all of it: Ctrl-C while a loop is being made ends in a traceback
            Tour(place, loop, scripted=route is None, attended=attended).take()
    _show_next_steps()


class Tour:
    def __init__(self, place: Scratch, loop: asyncio.Runner, *, scripted: bool, attended: bool) -> None:
        self.place, self.loop, self.scripted, self.attended = place, loop, scripted, attended
        self.tasks = Tasks(place.home, load_settings(place.home))
        self.bookmark = Bookmark(self.tasks)
        self.ref = enrol_issue_file(Path("issue.md"), place.checkout)

    def take(self) -> None:
        self._start()
        status = self._follow(lambda status: status.stage == "implement" and status.state == State.RUNNING)
        if not _has_stopped(status):
            self._rotate(status)
        status = self._follow(self._is_time_to_kill)
        if not _has_stopped(status):
            self._kill_worker(status)
        status = self._follow(_has_stopped)
        if status.state != State.WAITING_EVENT or not at_a_stop(status):
            self._show_bill(status)
            raise Problem(f"The demo ends here, with no branch to merge. {_why_stopped(status)}")
        self._show_bill(self._merge(status))

    def _start(self) -> None:
        ensure_server_program(self.place.home)  # its progress bar and the spinner would overwrite each other
        with spinner("Starting Temporal and a worker"):
            service = ensure_service(self.place.home, self.tasks.settings, with_worker=True)
            # The sample's tests need a python3, and this is the one that is sure to exist.
            path = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))
            status = self.loop.run(self.tasks.start(StartRequest(ref=self.ref, path=path))).status
        err.print()
        err.print(views.heading(status), soft_wrap=True)
        err.print(f"Follow it in the browser too: {service.panel}", soft_wrap=True)
        who = "You are the maintainer: answer here or there" if self.attended else "The demo plays the maintainer"
        _narrate(
            f"The model asks first, in the stage `grill`, and builds nothing until its plan is approved. {who}. "
            "The a2d2 commands that show along the way are for tasks of your own."
        )
        _narrate("First a2d2 runs the sample's tests. They fail: the traceback below is the bug, not a crash.")

    def _rotate(self, before: Status) -> None:
        """Shows a rotation. The script asks for one; a real model never fills its context here, so it is told to."""
        if not self.scripted:
            calls = before.spend.calls + CALLS_BEFORE_ROTATING
            before = self._follow(lambda status: status.spend.calls >= calls)
            if _has_stopped(before):
                return
            try:
                self.loop.run(self.tasks.send(before, Rotate()))
            except Refused:
                return
        number = before.conversation.number
        status = self._follow(lambda status: status.state == State.ROTATE or status.conversation.number > number)
        if not _has_stopped(status):
            _narrate(
                "A rotation: the model writes a handoff, and a fresh conversation takes over from it. "
                "This happens by itself whenever a context fills up."
            )

    def _is_time_to_kill(self, status: Status) -> bool:
        # A real model's commands may all be too quick to catch.
        in_command = status.tool is not None and status.tool.name == "bash" and status.state == State.RUNNING
        return in_command or (status.stage == "code-review" and status.state == State.RUNNING)

    def _kill_worker(self, status: Status) -> None:
        moment = "in mid-command" if status.tool else "in mid-task"
        for worker in find_marked(worker_mark(self.place.home)):
            worker.kill()
            _narrate(
                f"A simulated crash: kill -9 {worker.pid}. That was the worker, {moment}. "
                "A new one goes on from the journal, with no finished step lost and no command run twice."
            )

    def _merge(self, status: Status) -> Status:
        _narrate(f"a2d2 itself ran the check ({CHECK}), then pushed. The sample has no forge, so you get a branch:")
        patch = self.place.git("diff", f"main...{status.branch}")
        err.print(views.coloured_patch(f"{patch}\n"), soft_wrap=True)
        if self.attended and not confirm("Merge it?", default=True):
            _narrate("Not merged. A real task would wait, for days if need be, without one model call.")
            return status
        tell(f"$ git merge {status.branch}", "yellow")
        self.place.git("merge", status.branch)
        with spinner("Waiting for a2d2 to see the merge"):
            status = self.loop.run(self.tasks.wait(status, lambda now: now.state.needs_person))
        if status.state != State.DONE:
            raise Problem(f"The branch is merged, but the task is not done. {_why_stopped(status)}")
        _narrate("a2d2 saw the merge, and the task is done.")
        return status

    def _show_bill(self, status: Status) -> None:
        spend = status.spend
        err.print(views.road(status), soft_wrap=True)
        usage = f"{tokens(spend.input_tokens)} tokens in, {tokens(spend.output_tokens)} out"
        tell(f"The bill: {views.cost(spend)}, {usage}" + (" (at made-up prices)" if self.scripted else ""))

    def _follow(self, until: Callable[[Status], bool]) -> Status:
        return self.loop.run(
            follow(
                self.tasks,
                self.ref,
                decide=self._decide,
                attended=self.attended,
                until=lambda status: until(status) or _has_stopped(status),
                bookmark=self.bookmark,
            )
        )

    async def _decide(self, status: Status) -> Command:
        if self.attended:
            return await ask_person(self.tasks, status)
        tell("The demo approves." if status.review else f"The demo answers: {ANSWER}", "yellow")
        return Approve() if status.review else Say(text=ANSWER)


def _has_stopped(status: Status) -> bool:
    return at_a_stop(status) or status.state.over or status.spend.calls >= CALL_LIMIT


def _why_stopped(status: Status) -> str:
    if status.spend.calls >= CALL_LIMIT:
        return f"The model has used the {CALL_LIMIT} calls that the demo allows. Try another with --model."
    return f"The task is {status.state}. A task of your own would be kept, and say:\n{status.reason}"


def _narrate(text: str) -> None:
    err.print(f"\n{text}\n", style="bold magenta")


def _show_next_steps() -> None:
    _narrate("The demo's folder and processes are gone. Now for an issue of your own:")
    alias = (
        [] if shutil.which("a2d2") else [f"alias a2d2={shlex.quote(shlex.quote(str(Path(sys.argv[0]).absolute())))}"]
    )
    for row in (
        *alias,
        "export ANTHROPIC_API_KEY=...  # or OPENAI_, DEEPSEEK_ or OPENROUTER_API_KEY",
        "export GH_TOKEN=...           # or: gh auth login",
        "a2d2 start https://github.com/OWNER/REPO/issues/12",
    ):
        tell(f"  {row}")
    tell('\nWith no issue yet, or no forge, in your checkout: a2d2 new "TEXT"')
