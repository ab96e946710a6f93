"""The command that prepares a checkout."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from a2d2.interfaces.cli.check import model_option, own_checkout, prove, report

if TYPE_CHECKING:
    from a2d2.domain.environment.recipe import Recipe


@click.command()
@model_option
def init(model: str | None) -> None:
    """Find and prove this checkout's recipe, as `check` does, and write it into .a2d2/config.yaml.

    Makes the checkout the folder that holds its repository's settings, task documents and handoffs, unless another
    already is. Settings that are there stay as they are.
    """
    from a2d2.adapters.forges.locate import checkout_repositories
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.config.projects import claim_project
    from a2d2.interfaces.cli.generated import explaining_ignored
    from a2d2.interfaces.cli.terminal import tell

    home, checkout = Home.locate(), own_checkout()
    settings = load_settings(home, checkout)
    with explaining_ignored(checkout):
        _write_settings(checkout, _proved_recipe(checkout, model) if settings.workspace.finds_recipe else None)
    if not settings.workspace.finds_recipe:
        tell("The settings decide the set-up and the check. Try them with: a2d2 check")
    repositories = checkout_repositories(checkout, settings)
    if not repositories:
        tell("No remote is on a known forge. Start a task from a file with: a2d2 start ISSUE.md")
    elif (folder := claim_project(home, repositories[0], checkout)) != checkout:
        tell(f"Tasks of {repositories[0]} take their settings from {folder}, which came first. Copy the file there.")
    else:
        tell(f"Tasks of {repositories[0]} keep their documents here. Start one with: a2d2 start ISSUE_NUMBER")


def _proved_recipe(checkout: Path, model: str | None) -> "Recipe | None":
    """Returns a recipe that runs tests, even if some of them fail on the base."""
    from a2d2.adapters.environment.in_checkout import NoCommits
    from a2d2.interfaces.cli.terminal import tell

    try:
        outcome = prove(checkout, model)
    except NoCommits as problem:
        tell(str(problem))
        return None
    report(outcome)
    if outcome.passed or (
        outcome.result and all(each.explained for each in outcome.result.failed) and outcome.result.passes
    ):
        return outcome.recipe
    if not outcome.recipe.empty:
        tell("That recipe is not proved, so it is not written into the settings.")
    return None


def _write_settings(checkout: Path, recipe: "Recipe | None") -> None:
    from a2d2.config.editing import rewrite, with_recipe
    from a2d2.config.files import project_file, read_if_present, read_text, write_text
    from a2d2.config.loading import STARTER_FILE
    from a2d2.interfaces.cli.terminal import tell

    path = project_file(checkout, "config.yaml")
    present = read_if_present(path)
    text = read_text(STARTER_FILE) if present is None else present
    if recipe:
        rewrite(path, with_recipe(text, recipe))
        tell(f"Wrote the recipe into {path}. Commit that file.")
    elif present is None:
        write_text(path, text)
        tell(f"Wrote {path}.")
    else:
        tell(f"Left {path} as it is.")
