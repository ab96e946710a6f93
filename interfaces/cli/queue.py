"""`a2d2 queue`: working through the issues of a repository or a Project."""

from typing import TYPE_CHECKING, Any

import click

from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.arguments import asynchronous, json_option, open_tasks

if TYPE_CHECKING:
    from a2d2.adapters.temporal.queues import Queues
    from a2d2.adapters.temporal.receipts import Progress
    from a2d2.domain.forge.sources import Source

source_argument = click.argument("source")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask before running with no label and no assignee.")


@click.group()
def queue() -> None:
    """Work through a repository's or a Project's issues, a few at a time.

    SOURCE is owner/repo, or the URL of a repository or of a GitHub Project.
    """


@queue.command("set")
@source_argument
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Only issues with this label. Repeatable.")
@click.option("--assignee", metavar="LOGIN", help="Only issues assigned to this account; @me is the token's.")
@click.option("--exclude", multiple=True, metavar="LABEL|REF", help="Leave out this label or issue. Repeatable.")
@click.option("--order", type=click.Choice(["oldest", "newest"]), help="Which start first. Initially oldest.")
@click.option("--refresh-seconds", type=float, metavar="N", help="How often to read it all anew. Initially 1800.")
@click.option("--concurrency", type=int, metavar="N", help="How many tasks may work at once. Initially 1.")
@click.option("--max-waiting", type=int, metavar="N", help="Start none while this many wait for you. Initially 5.")
@click.option("--model", metavar="ROUTE", help="The model for every role, as provider/name.")
@click.option("--ceo-model", metavar="ROUTE", help="The ceo's model, instead of --model.")
@click.option("--engineer-model", metavar="ROUTE", help="The engineer's model, instead of --model.")
@click.option("--reviewer-model", metavar="ROUTE", help="The reviewer's model, instead of --model.")
@click.option("--rotate-tokens", metavar="N", help="Hand off to a fresh conversation at this context size.")
@yes_option
@asynchronous
async def set_(source: str, yes: bool, **options: Any) -> None:
    """Create a queue or change it, and list what it would take.

    This starts nothing. An option that is left out keeps its value, and an empty one, such as --label "", clears it.
    """
    import os

    queues, located = _open(source, with_worker=True)
    given = {name: value for name, value in options.items() if value not in (None, ())}
    changes = {name: _cleared(value) for name, value in given.items()}
    await _confirm_unfiltered(queues, located, changes, start=False, yes=yes)
    _claim_checkout(queues, located)
    progress = await queues.set(located, changes, os.environ.get("PATH", os.defpath))
    await _report(queues, located, progress, "The settings are saved.")


@queue.command()
@source_argument
@yes_option
@asynchronous
async def start(source: str, yes: bool) -> None:
    """Let a queue start tasks, and say what they can cost."""
    from a2d2.interfaces.cli.autostart import offer_to_install

    queues, located = _open(source, with_worker=True)
    await _confirm_unfiltered(queues, located, {}, start=True, yes=yes)
    await _report(queues, located, await queues.start(located), "The queue is started.")
    offer_to_install(queues.home)


@queue.command()
@source_argument
@asynchronous
async def pause(source: str) -> None:
    """Start no more tasks. Those under way go on."""
    queues, located = _open(source)
    _acknowledge(await queues.pause(located), f"Paused. Tasks under way go on. To go on: a2d2 queue start {source}")


@queue.command()
@source_argument
@asynchronous
async def refresh(source: str) -> None:
    """Read the source now, and try the refused issues again."""
    queues, located = _open(source, with_worker=True)
    await _report(queues, located, await queues.refresh(located), "The source was not read.")


@queue.command()
@click.argument("source", required=False)
@json_option
@asynchronous
async def show(source: str | None, as_json: bool) -> None:
    """Show a queue's issues; or with no SOURCE, the queues."""
    from a2d2.interfaces.cli.queue_views import queue_list, queue_page
    from a2d2.interfaces.cli.terminal import out, print_json, tell

    if source:
        queues, located = _open(source)
        view = await queues.show(located)
        return print_json(view.public()) if as_json else out.print(queue_page(view))
    views = await _queues().views()
    if as_json:
        return print_json([view.public_status() for view in views])
    if views:
        return out.print(queue_list(views))
    return tell("There are no queues. Create one with: a2d2 queue set OWNER/REPO --label LABEL")


@queue.command()
@source_argument
@click.argument("ref")
@asynchronous
async def end(source: str, ref: str) -> None:
    """End one of a queue's issues, whether or not it has started.

    The queue never takes it again. The issue stays open.
    """
    from pathlib import Path

    from a2d2.adapters.forges.locate import locate_issue
    from a2d2.domain.forge.refs import IssueRef, Repository

    queues, located = _open(source)
    if isinstance(located, Repository) and (number := ref.removeprefix("#")).isdecimal():
        issue = IssueRef(repository=located, number=int(number))
    else:
        issue = locate_issue(ref, Path.cwd(), queues.settings)
    _acknowledge(await queues.end(located, issue), f"{issue} is ended.")


@queue.command()
@source_argument
@asynchronous
async def remove(source: str) -> None:
    """Remove a queue. Its tasks go on, with no limit."""
    queues, located = _open(source)
    _acknowledge(await queues.remove(located), "The queue is removed. Its tasks go on; see them with: a2d2 status")


def _queues(*, with_worker: bool = False) -> "Queues":
    from a2d2.adapters.temporal.queues import Queues

    tasks = open_tasks(with_worker=with_worker)
    return Queues(tasks.home, tasks.settings)


def _open(source: str, *, with_worker: bool = False) -> "tuple[Queues, Source]":
    from pathlib import Path

    from a2d2.adapters.forges.locate import locate_source

    queues = _queues(with_worker=with_worker)
    return queues, locate_source(source, Path.cwd(), queues.settings)


def _cleared(value: Any) -> Any:
    if isinstance(value, tuple):
        return [each for each in value if each.strip()]
    return None if value == "" else value


def _claim_checkout(queues: "Queues", source: "Source") -> None:
    """Claims the checkout for the source's repository; for a Project, the one that a bare number means."""
    from pathlib import Path

    from a2d2.adapters.forges.locate import checkout_repositories, checkout_root
    from a2d2.config.projects import claim_project
    from a2d2.domain.forge.sources import Project

    if checkout := checkout_root(Path.cwd()):
        known = checkout_repositories(checkout, queues.settings)
        for repository in known[:1] if isinstance(source, Project) else (it for it in known if it.key == source.key):
            claim_project(queues.home, repository, checkout)


async def _confirm_unfiltered(
    queues: "Queues", source: "Source", changes: dict[str, Any], *, start: bool, yes: bool
) -> None:
    """Asks before a queue begins to take every open issue. A script is not asked: the summary tells it."""
    from a2d2.domain.queue.views import unfiltered_warning
    from a2d2.interfaces.cli.terminal import interactive, tell

    if yes or not interactive() or (count := await queues.count_if_unfiltered(source, changes, start=start)) is None:
        return
    tell(unfiltered_warning(count), "yellow")
    if not click.confirm("Take them all?", default=False, err=True):
        raise Problem(f"Nothing was changed. To take only some: a2d2 queue set {source} --label LABEL")


async def _report(queues: "Queues", source: "Source", progress: "Progress", outcome: str) -> None:
    """Tells what waits in the queue. If its source could not be read, raises with `outcome` and the cause."""
    from a2d2.interfaces.cli.queue_views import queue_error, queue_summary
    from a2d2.interfaces.cli.terminal import tell

    if progress != "done":
        return _acknowledge(progress, outcome)
    view = await queues.show(source)
    if view.status.error:
        raise Problem(f"{outcome} {queue_error(view.status)}")
    return tell(queue_summary(view))


def _acknowledge(progress: "Progress", done: str) -> None:
    from a2d2.interfaces.cli.terminal import tell

    notes = {
        "saved": "Saved, and waiting for a worker. The queue will act on it as soon as one runs; check with: a2d2 up",
        "accepted": "Saved, and under way. Check with: a2d2 queue show",
        "done": done,
    }
    tell(notes[progress])
