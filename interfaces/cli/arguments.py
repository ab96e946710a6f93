"""The arguments that task commands share, their completion, and the lookup of a task by its REF."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import click
from click.shell_completion import CompletionItem

from a2d2.domain.errors import NotFound, Problem

if TYPE_CHECKING:
    from a2d2.adapters.temporal.tasks import Tasks
    from a2d2.config.home import Home
    from a2d2.config.settings import Settings
    from a2d2.domain.task.status import Status

Arguments = ParamSpec("Arguments")

REF_HELP = "REF is an issue's URL, owner/repo#12, or 12 inside its checkout; a task with no forge is local#1."

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
budget_usd_option = click.option(
    "--budget-usd", type=click.FloatRange(0, 1e6, min_open=True), metavar="N", help="The most that it may cost in all."
)


def asynchronous(command: Callable[Arguments, Coroutine[Any, Any, None]]) -> Callable[Arguments, None]:
    @wraps(command)
    def run(*args: Arguments.args, **options: Arguments.kwargs) -> None:
        import asyncio

        asyncio.run(command(*args, **options))

    return run


def user_settings() -> "tuple[Home, Settings]":
    """Returns the home and its settings. Broken settings fall back to the last good ones."""
    from a2d2.config.home import Home
    from a2d2.config.loading import current_settings
    from a2d2.interfaces.cli.terminal import warn

    home = Home.locate()
    settings, fault = current_settings(home, None)
    if fault:
        warn(f"{fault} The last good settings are in use.")
    return home, settings


def open_tasks(*, with_worker: bool = False) -> "Tasks":
    """Returns the task client, starting the service if needed."""
    from a2d2.adapters.service.control import ensure_service
    from a2d2.adapters.temporal.tasks import Tasks

    home, settings = user_settings()
    ensure_service(home, settings, with_worker=with_worker)
    return Tasks(home, settings)


async def open_task(ref: str) -> "tuple[Tasks, Status]":
    from pathlib import Path

    from a2d2.adapters.forges.locate import locate_issue

    tasks = open_tasks()
    issue = locate_issue(ref, Path.cwd(), tasks.settings)
    try:
        return tasks, await tasks.status(issue)
    except NotFound:
        # owner/repo#12 names no forge, so with several forges the guess may have been wrong.
        namesakes = [status for status in await tasks.statuses() if status.ref.lower() == ref.lower()]
        if len(namesakes) != 1 or issue.repository.traits.is_checkout:
            raise
        return tasks, namesakes[0]


def complete_ref(context: click.Context, parameter: click.Parameter, begun: str) -> list[CompletionItem]:
    """Completes a REF. It starts no service and prints no error."""
    import asyncio

    from a2d2.adapters.temporal.tasks import Tasks
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.interfaces.formatting import one_line

    home = Home.locate()
    try:
        statuses = asyncio.run(Tasks(home, load_settings(home)).statuses()) if home.path.exists() else []
    except Problem:
        return []
    fitting = (status for status in statuses if status.ref.lower().startswith(begun.lower()))
    return [CompletionItem(status.ref, help=one_line(f"{status.state}: {status.title}")) for status in fitting]


def complete_stage(context: click.Context, parameter: click.Parameter, begun: str) -> list[CompletionItem]:
    from pathlib import Path

    from a2d2.adapters.forges.locate import checkout_root, locate_issue
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings, settings_of
    from a2d2.interfaces.formatting import one_line

    home, cwd = Home.locate(), Path.cwd()
    try:
        if ref := context.params.get("ref"):
            stages = settings_of(home, locate_issue(ref, cwd, load_settings(home)).repository).stages
        else:
            stages = load_settings(home, checkout_root(cwd)).stages
    except Problem:
        return []
    return [
        CompletionItem(stage.name, help=one_line(stage.summary)) for stage in stages if stage.name.startswith(begun)
    ]


ref_argument = click.argument("ref", shell_complete=complete_ref)
