"""`a2d2 check`: builds a checkout's environment, and runs its check on the base."""

import codecs
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.arguments import json_option

if TYPE_CHECKING:
    from a2d2.adapters.environment.in_checkout import CheckoutResult

SOURCES = {"settings": "from the settings", "rules": "found in the project's files", "model": "written by a model"}

model_option = click.option("--model", metavar="ROUTE", help="The model that repairs a recipe which fails.")


@click.command()
@model_option
@json_option
def check(model: str | None, as_json: bool) -> None:
    """Build this checkout's environment, and run its check on the base branch, in the sandbox.

    Exits with 0 if the check passes. Only what is committed counts. Unless the settings give the recipe, it is found
    in the project's files; if that one fails and a model's key is set, the model gets one short job to repair it.
    """
    from a2d2.interfaces.cli.terminal import print_json

    outcome = prove(own_checkout(), model)
    if as_json:
        print_json(_public(outcome))
    else:
        report(outcome)
    if not outcome.passed:
        raise SystemExit(1)


def own_checkout() -> Path:
    from a2d2.adapters.forges.locate import checkout_root
    from a2d2.config.home import Home
    from a2d2.config.projects import is_home

    home, checkout = Home.locate(), checkout_root(Path.cwd())
    if checkout is None:
        raise Problem(f"{Path.cwd()} is not in a git checkout. Run this in the checkout of the project to work on.")
    if is_home(home, checkout) or checkout.is_relative_to(home.workspaces):
        raise Problem(f"{checkout} holds a2d2's own files. Run this in your checkout of the project to work on.")
    return checkout


def prove(checkout: Path, model: str | None) -> "CheckoutResult":
    """Builds the environment and runs the check, streaming the commands' output to stderr."""
    import asyncio

    from a2d2.adapters.environment.in_checkout import CheckoutProver
    from a2d2.config.home import Home
    from a2d2.domain.text.escapes import plain

    decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def show(chunk: bytes) -> None:
        click.echo(plain(decoder.decode(chunk)), err=True, nl=False)

    return asyncio.run(CheckoutProver(Home.locate(), checkout, os.environ.get("PATH", ""), model, show).prove())


def report(outcome: "CheckoutResult") -> None:
    from textwrap import indent

    from a2d2.domain.text.escapes import plain
    from a2d2.domain.text.yaml_io import render_yaml
    from a2d2.interfaces.cli.terminal import tell
    from a2d2.interfaces.cli.views import usage

    if not outcome.recipe.empty:
        recipe = indent(render_yaml(outcome.recipe.as_settings()), "  ")
        cached = ", with its environment from the cache" if outcome.cached and outcome.recipe.setup else ""
        click.echo(plain(f"\nThe recipe, {SOURCES[outcome.source]}{cached}:\n{recipe}"))
    click.echo(plain(_conclusion(outcome)))
    if outcome.spend.calls:
        tell(f"Repairing the recipe took {outcome.spend.calls} model calls: {usage(outcome.spend)}")
    if outcome.lacks_model:
        tell("With a model's key, or --model, a model would try to repair the recipe. Or write it under `workspace`.")


def _conclusion(outcome: "CheckoutResult") -> str:
    base = f"{outcome.base} ({outcome.commit[:10]})"
    if outcome.setup_failure:
        return f"Set-up failed on {base}, so no check ran: {outcome.setup_failure.splitlines()[-1]}"
    if outcome.result is None:
        return f"There is no check for {base}, so nothing is tested before a push. Set `workspace.check` to add one."
    return f"The check on {base}: {outcome.summary}"


def _public(outcome: "CheckoutResult") -> dict[str, object]:
    result = outcome.result
    return outcome.recipe.model_dump(mode="json") | {
        "check": "\n".join(outcome.recipe.check) or None,
        "passed": outcome.passed,
        **outcome.model_dump(mode="json", include={"cached", "source", "base", "commit", "setup_failure", "spend"}),
        "tests_passed": result.passes if result else None,
        "tests_failed": result.failures if result else None,
    }
