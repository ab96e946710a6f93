"""The command that prepares a checkout."""

from pathlib import Path

import click

from a2d2.domain.errors import Problem


@click.command()
def init() -> None:
    """Propose this checkout's set-up and check, in .a2d2/config.yaml.

    Makes the checkout the folder that holds its repository's settings, task documents and handoffs, unless another
    already is. Never overwrites a file.
    """
    from a2d2.adapters.forges.locate import checkout_repositories, checkout_root
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.config.projects import claim_project, is_home

    home = Home.locate()
    checkout = checkout_root(Path.cwd())
    if checkout is None:
        raise Problem(f"{Path.cwd()} is not in a git checkout. Run this in the checkout of the project to work on.")
    if is_home(home, checkout) or checkout.is_relative_to(home.workspaces):
        raise Problem(f"{checkout} holds a2d2's own files. Run this in your checkout of the project to work on.")
    settings = load_settings(home, checkout)
    _offer_settings(checkout, {"setup": settings.workspace.setup, "check": settings.workspace.check})
    repositories = checkout_repositories(checkout, settings)
    if not repositories:
        _say("No remote is on a known forge. Start a task from a file with: a2d2 start ISSUE.md")
    elif (folder := claim_project(home, repositories[0], checkout)) != checkout:
        _say(f"Tasks of {repositories[0]} take their settings from {folder}, which came first. Copy the file there.")
    else:
        _say(f"Tasks of {repositories[0]} keep their documents here. Start one with: a2d2 start ISSUE_NUMBER")


def _offer_settings(checkout: Path, in_force: dict[str, str | None]) -> None:
    from a2d2.config.files import project_file, write_text
    from a2d2.config.proposals import propose, starter_settings

    path = project_file(checkout, "config.yaml")
    proposal = propose(checkout)
    fresh = not path.exists()
    if fresh:
        write_text(path, starter_settings(proposal))
    _say(f"Wrote {path}. Check that its commands suit the project." if fresh else f"Left {path} as it is.")
    for key, proposed in proposal._asdict().items():
        if command := (fresh and proposed) or in_force[key]:
            _say(f"  workspace.{key}: {command}")
        elif proposed:
            _say(f"  workspace.{key} is not set. This may suit: {proposed}")
        else:
            _say(f"  workspace.{key} is not set, and the project's files suggest nothing. Add it if there is one.")


def _say(line: str) -> None:
    from a2d2.interfaces.cli.terminal import plain

    click.echo(plain(line), err=True)
