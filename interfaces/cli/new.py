"""`a2d2 new`: files an issue from a text, and hands it to `start`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.arguments import open_tasks
from a2d2.interfaces.cli.start import start

if TYPE_CHECKING:
    from a2d2.adapters.filing import Filed
    from a2d2.domain.task.assignment import Choices


@click.command(params=[each for each in start.params if isinstance(each, click.Option)])
@click.argument("text")
@click.option("--repo", metavar="OWNER/REPO", help="File it there, or `local`. Default: this checkout's.")
@click.pass_context
def new(context: click.Context, /, text: str, repo: str | None, **options: Any) -> None:
    """File an issue from a sentence, start it, and follow it.

    The first line of TEXT is the title. If TEXT is -, it is read from standard input. In a checkout with no remote on a
    known forge, or with `--repo local`, nothing is posted: the task is local, and its result is a branch there.

    Keys, options and access are checked before anything is filed, and a text that holds a credential is refused. The
    same text again leads to the same issue, until that is closed or its task is done.
    """
    from a2d2.domain.task.assignment import Choices
    from a2d2.interfaces.cli.terminal import tell

    choices = Choices(model=options["model"], budget_usd=options["budget_usd"])
    filed = _file(_read(text), repo, options["stage"], choices)
    is_local = filed.ref.repository.traits.is_checkout
    issue = str(filed.ref) if is_local else filed.url
    if filed.has_task:
        tell(f"That text is {filed.ref} already: {filed.url}")
    else:
        tell(f"Saved as the local task {filed.ref}. Nothing is posted." if is_local else f"Filed {filed.url}")
    try:
        context.invoke(start, issue=issue, **options)
    except Problem as problem:
        if not _has_task(filed):
            again = "Once that is fixed, run the same command again. It files no second one."
            problem.args = (f"{problem}\nThe issue is filed: {issue}\n{again}",)
        raise


def _has_task(filed: "Filed") -> bool:
    import asyncio

    try:
        return asyncio.run(open_tasks().find(filed.ref)) is not None
    except Problem:
        return False


def _read(text: str) -> str:
    from a2d2.domain.forge.new_issues import MAX_CHARACTERS
    from a2d2.interfaces.cli.terminal import tell

    if text != "-":
        return text
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        tell("Type the issue, then press Ctrl-D.")
    if len(data := sys.stdin.buffer.read(4 * MAX_CHARACTERS + 1)) > 4 * MAX_CHARACTERS:
        raise Problem(f"That text has more than the {MAX_CHARACTERS:,} characters that an issue holds. Shorten it.")
    return data.decode("utf-8-sig", errors="surrogateescape")


def _file(text: str, repo: str | None, stage: str | None, choices: "Choices") -> "Filed":
    import asyncio

    from a2d2.adapters.filing import destination, file_issue
    from a2d2.adapters.forges.locate import claim_checkout
    from a2d2.adapters.service.control import ensure_service
    from a2d2.adapters.temporal.tasks import Tasks
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.config.machine import machine_name
    from a2d2.domain.forge.new_issues import new_issue
    from a2d2.domain.forge.refs import NOT_FILED, IssueRef
    from a2d2.domain.task.assignment import StartRequest
    from a2d2.interfaces.cli.keys import offering_keys
    from a2d2.interfaces.cli.terminal import spinner

    issue, home = new_issue(text), Home.locate()
    settings = load_settings(home)
    repository = destination(repo, Path.cwd(), settings)
    claim_checkout(home, repository, Path.cwd(), settings)
    ensure_service(home, settings, with_worker=True)
    start_request = StartRequest(
        ref=IssueRef(repository=repository, number=NOT_FILED),
        path=os.environ.get("PATH", os.defpath),
        stage=stage,
        choices=choices,
        machine=machine_name(home, settings),
    )

    def attempt() -> "Filed":
        with spinner("Checking that the task can start"):
            return asyncio.run(file_issue(Tasks(home, settings), settings, issue, start_request))

    return offering_keys(home, attempt)
