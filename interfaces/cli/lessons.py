"""`a2d2 remember` and `a2d2 lessons`. They work on a file and the journal, so they need no service."""

from typing import TYPE_CHECKING

import click

from a2d2.domain.errors import NotFound, Problem
from a2d2.interfaces.cli.arguments import json_option

if TYPE_CHECKING:
    from a2d2.adapters.lessons import Lessons, Listing
    from a2d2.adapters.temporal.tasks import Tasks
    from a2d2.config.home import Home
    from a2d2.config.settings import Settings
    from a2d2.domain.task.status import Status

repo_option = click.option("--repo", metavar="REPOSITORY", help="owner/repo or its URL, if not this checkout's.")


@click.command()
@click.argument("text", nargs=-1, required=True, metavar="TEXT")
@repo_option
def remember(text: tuple[str, ...], repo: str | None) -> None:
    """Save a lesson, which every later task of the project starts with.

    It is added to .a2d2/lessons.md, with its source. To change or remove a lesson, edit that file.
    """
    import getpass

    from a2d2.interfaces.cli.terminal import tell

    project = _project(repo, claim=True)
    if project is None:
        raise Problem("This is not a project's checkout. Run this in one, or name it: --repo owner/repo")
    is_new = project.add(" ".join(text), project.word("lessons.source.terminal", by=getpass.getuser()))
    tell(project.word("lessons.added" if is_new else "lessons.known", path=str(project.path)))


@click.command()
@click.argument("action", required=False, metavar="[keep ID | drop ID]", type=click.Choice(["keep", "drop"]))
@click.argument("id", required=False, metavar="")
@repo_option
@json_option
def lessons(action: str | None, id: str | None, repo: str | None, as_json: bool) -> None:
    """List a project's lessons, or keep or drop one that the model has proposed.

    Outside a checkout, it lists those of every project.
    """
    from a2d2.adapters.lessons import known_lessons
    from a2d2.interfaces.cli.terminal import print_json, tell

    if action:
        if not id:
            raise click.UsageError(f"Give the proposal's ID, which `a2d2 lessons` shows: a2d2 lessons {action} ID")
        _decide(action, id, as_json)
        return
    project = _project(repo, claim=False)
    listings = [each.listing() for each in ([project] if project else known_lessons(*_home_and_settings()))]
    if as_json:
        print_json([each.model_dump(mode="json") for each in listings])
        return
    shown = [each for each in listings if each.lessons or each.proposals or each.fault]
    for listing in shown:
        _print(listing)
    if not shown:
        tell('There are no lessons yet. To add one: a2d2 remember "TEXT"')


def tell_of_proposals(tasks: "Tasks", status: "Status") -> None:
    """Shows the open proposals of one task."""
    from contextlib import suppress

    from a2d2.adapters.journal.journal import Journal
    from a2d2.adapters.journal.proposals import Proposals
    from a2d2.interfaces.cli.terminal import tell

    ref = status.assignment.ref
    with suppress(Problem):  # a status must still show when the journal is broken
        for each in Proposals(Journal.open(tasks.home, tasks.settings), ref.repository).all():
            if each.state == "open" and each.issue.number == ref.number:
                tell(f"\nThe model proposes a lesson for later tasks: {each.text}\n{_choices(each.id)}")


def _decide(action: str, id: str, as_json: bool) -> None:
    import getpass

    from a2d2.adapters.lessons import known_lessons
    from a2d2.interfaces.cli.terminal import print_json, tell

    project = next((each for each in known_lessons(*_home_and_settings()) if each.proposals.find(id.lower())), None)
    if project is None:
        raise NotFound(f"No proposed lesson has the ID {id[:50]!r}. To see those that are open: a2d2 lessons")
    proposal = (project.keep if action == "keep" else project.drop)(id, getpass.getuser())
    if as_json:
        print_json(proposal.model_dump(mode="json"))
    else:
        tell(project.word(f"lessons.{proposal.state}", text=proposal.text, path=str(project.path)))


def _print(listing: "Listing") -> None:
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.terminal import warn

    lines = [f"{listing.project}: {listing.file} ({listing.characters:,} of {listing.limit:,} characters)"]
    lines += (f"  {each.text}" + (f"  ({each.source})" if each.source else "") for each in listing.lessons)
    lines += (f"\n  Proposed in {each.issue}: {each.text}\n  {_choices(each.id)}" for each in listing.proposals)
    click.echo(plain("\n".join(lines)))
    if listing.fault:
        warn(listing.fault)


def _choices(id: str) -> str:
    return f"To keep it: a2d2 lessons keep {id}   To drop it: a2d2 lessons drop {id}"


def _home_and_settings() -> "tuple[Home, Settings]":
    from a2d2.config.home import Home
    from a2d2.config.loading import current_settings

    home = Home.locate()
    home.create()
    return home, current_settings(home, None)[0]


def _project(repo: str | None, *, claim: bool) -> "Lessons | None":
    """The lessons of the named repository, or else of this checkout. None if there is neither."""
    from pathlib import Path

    from a2d2.adapters.forges.local.checkout import Checkout
    from a2d2.adapters.forges.locate import checkout_repositories, checkout_root, locate_repository
    from a2d2.adapters.lessons import Lessons
    from a2d2.config.projects import claim_project, has_checkout

    (home, settings), cwd = _home_and_settings(), Path.cwd()
    root = checkout_root(cwd)
    if root and root.resolve().is_relative_to(home.workspaces):
        root = None  # a task's clone
    remotes = checkout_repositories(cwd, settings) if root else []
    if repo:
        repository = locate_repository(repo, cwd, settings)
    elif root:
        repository = remotes[0] if remotes else Checkout(root).repository
    else:
        return None
    if not root or repository.key not in (each.key for each in remotes) or has_checkout(home, repository):
        return Lessons(home, settings, repository)
    if claim:
        claim_project(home, repository, root)
        return Lessons(home, settings, repository)
    # Reading claims nothing. So until something does, the checkout's file is shown if a2d2 has none of its own.
    unclaimed = Lessons(home, settings, repository)
    return unclaimed if unclaimed.read()[0] else Lessons(home, settings, repository, root)
