"""`a2d2 start`: starts a task on an issue, and follows it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.shell_completion import CompletionItem

from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.arguments import REF_HELP, budget_usd_option, complete_ref, complete_stage
from a2d2.interfaces.cli.autostart import offer_to_install

if TYPE_CHECKING:
    from a2d2.adapters.temporal.tasks import Start, Tasks
    from a2d2.config.home import Home
    from a2d2.config.settings import Settings
    from a2d2.domain.forge.refs import IssueRef
    from a2d2.domain.task.assignment import StartRequest
    from a2d2.domain.task.status import Status

FILE_SUFFIXES = (".md", ".markdown", ".txt")


def _complete(context: click.Context, parameter: click.Parameter, begun: str) -> list[CompletionItem]:
    return complete_ref(context, parameter, begun) or [CompletionItem(begun, type="file")]


@click.command(epilog=REF_HELP)
@click.argument("issue", metavar="REF|FILE.md", shell_complete=_complete)
@click.option("--model", metavar="ROUTE", help="The model for every role, as provider/name.")
@click.option("--stage", metavar="NAME", shell_complete=complete_stage, help="Begin in this stage, with no review.")
@budget_usd_option
@click.option("--again", is_flag=True, help="Run a task that is over afresh. An issue gets a new branch.")
@click.option("--detach", is_flag=True, help="Print the task's REF and return at once.")
def start(
    issue: str, model: str | None, stage: str | None, budget_usd: float | None, again: bool, detach: bool
) -> None:
    """Start a task on an issue, or attach to it, and follow it. Also: run.

    On a terminal it takes reviews and answers in place. It returns once the pull request is open, and prints its
    address; or once the task is paused, blocked (exit 1) or over. Ctrl-C only detaches.

    While it follows, type a message and press Enter to send it, as `say` does. Alt-Enter begins a new line, and Ctrl-U
    clears it. A message never decides a review or answers a question. What is unsent at the end is printed.

    Given a pull request, it adopts that: it fixes the failing checks and open reviews, and pushes to its branch.

    In a git checkout, a Markdown file can stand for the issue. The result is then a branch in that checkout.
    """
    from contextlib import nullcontext

    from a2d2.adapters.service.control import ensure_service
    from a2d2.adapters.temporal.tasks import Tasks
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.config.machine import machine_name
    from a2d2.config.projects import project_folder
    from a2d2.domain.task.assignment import Choices, StartRequest
    from a2d2.interfaces.cli.generated import explaining_ignored
    from a2d2.interfaces.cli.keyboard import keyboard, say_hint

    home = Home.locate()
    settings = load_settings(home)
    ref = _locate(issue, home, settings)
    path = os.environ.get("PATH", os.defpath)
    choices = Choices(model=model, budget_usd=budget_usd)
    start_request = StartRequest(ref=ref, path=path, stage=stage, choices=choices, again=again)
    with nullcontext() if detach else keyboard.held(say_hint(ref)):
        ensure_service(home, settings, with_worker=True)
        tasks = Tasks(home, settings)
        with explaining_ignored(project_folder(home, ref.repository)):
            status = _begin(tasks, start_request.but(machine=machine_name(home, settings)))
        offer_to_install(home)
        if detach:
            click.echo(status.ref)
            click.echo(f"Follow it with: a2d2 start {status.ref}", err=True)
        else:
            _follow(tasks, status)


def _locate(issue: str, home: "Home", settings: "Settings") -> "IssueRef":
    from a2d2.adapters.forges.locate import claim_checkout, enrol_issue_file, locate_issue

    cwd = Path.cwd()
    is_file = issue.lower().endswith(FILE_SUFFIXES) and "://" not in issue
    ref = enrol_issue_file(Path(issue), cwd) if is_file else locate_issue(issue, cwd, settings)
    claim_checkout(home, ref.repository, cwd, settings)
    return ref


def _begin(tasks: "Tasks", start_request: "StartRequest") -> "Status":
    import asyncio

    from a2d2.interfaces.cli.keys import offer_to_save, offering_keys, only_in_shell, unsaved
    from a2d2.interfaces.cli.terminal import err, spinner, tell, warn
    from a2d2.interfaces.cli.views import heading

    def attempt() -> "Start":
        with spinner(f"Checking {start_request.ref}"):
            return asyncio.run(tasks.start(start_request))

    started = offering_keys(tasks.home, attempt)
    err.print(heading(started.status), soft_wrap=True)
    if started.created and started.status.assignment.adopted:
        tell(f"Adopted the pull request. Fixes go to its branch, {started.status.branch}.", "dim")
    elif started.created:
        tell(f"Started on the branch {started.status.branch}.", "dim")
    elif start_request.stage or start_request.choices.model or start_request.choices.budget_usd:
        warn("This task exists, so your options were not used. Change it with `a2d2 set`, `stage` or `resume`.")
    for warning in started.warnings:
        warn(warning)
    if (variables := only_in_shell(tasks.home, started.variables)) and not offer_to_save(tasks.home, variables):
        warn(unsaved(tasks.home, variables))
    return started.status


def _follow(tasks: "Tasks", status: "Status") -> None:
    import asyncio
    from functools import partial

    from a2d2.interfaces.cli.following import follow
    from a2d2.interfaces.cli.lessons import tell_of_proposals
    from a2d2.interfaces.cli.prompts import PromptAborted, ask_person
    from a2d2.interfaces.cli.terminal import has_terminal

    decide = partial(ask_person, tasks) if has_terminal() else None
    try:
        status = asyncio.run(follow(tasks, status.assignment.ref, decide=decide, attended=has_terminal()))
        tell_of_proposals(tasks, status)
        _conclude(status)
    except (KeyboardInterrupt, PromptAborted):
        click.echo(f"\nDetached; the task goes on. Come back with: a2d2 start {status.ref}", err=True)


def _conclude(status: "Status") -> None:
    from a2d2.domain.task.states import State
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.terminal import err, tell
    from a2d2.interfaces.cli.views import STATE_STYLES, cost, road

    err.print()
    err.print(road(status), f" {cost(status.spend)}", soft_wrap=True)
    if status.state == State.BLOCKED:
        raise Problem(status.reason)
    tell(status.reason or "", STATE_STYLES[status.state])
    if status.state == State.DONE:
        tell(f"Read what happened with: a2d2 log {status.ref}\nTo run it afresh: a2d2 start {status.ref} --again")
    elif status.state == State.WAITING_EVENT:
        tell(f'See the change with: a2d2 diff {status.ref}\nTo ask for more: a2d2 say {status.ref} "MESSAGE"')
        if status.assignment.ref.repository.traits.is_checkout:
            tell(f"To accept it, on {status.assignment.base}: git merge {status.branch}")
    if status.pull_request:
        click.echo(plain(status.pull_request.url))
