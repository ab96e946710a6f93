"""`a2d2 models`: which model each role would use, and whether it answers."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from a2d2.domain.errors import BadCredentials, Problem
from a2d2.interfaces.cli.arguments import asynchronous, json_option

if TYPE_CHECKING:
    from rich.table import Table

    from a2d2.adapters.models.candidates import Offer
    from a2d2.config.settings import Price


@click.command()
@click.option("--test", is_flag=True, help="Make one tiny call to each candidate that has its key.")
@click.option("--model", metavar="ROUTE", help="List or test only this route, such as claude-code/default.")
@json_option
@asynchronous
async def models(test: bool, model: str | None, as_json: bool) -> None:
    """List each role's models, with their windows and prices.

    A role uses the first candidate that has its key, marked with *, and falls back on the next. Prices are dollars per
    million tokens of input, cached input and output. In a checkout, its project's settings count.

    With --test, each is ok, refused (its key or quota), rate-limited or error, and the command fails unless all are ok.
    An external agent is ok only if it calls one of a2d2's tools.
    """
    from a2d2.adapters.forges.locate import project_around
    from a2d2.adapters.models.candidates import list_offers, try_offers
    from a2d2.adapters.models.routes import routes_for
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.config.secrets import Secrets
    from a2d2.interfaces.cli.terminal import out, print_json, spinner

    home = Home.locate()
    settings, secrets = load_settings(home, project_around(Path.cwd(), home, load_settings(home))), Secrets(home)
    if model:
        settings = settings.but(model=model, roles={})
    offers = list_offers(settings, secrets)
    if test:
        with spinner("Calling each model"):
            offers = await try_offers(offers, settings, secrets)
    print_json([offer.public() for offer in offers]) if as_json else out.print(_table(offers))
    if test:
        _require_ok(offers)
        for stage in settings.stages:
            routes_for(stage.role, settings, secrets)  # raises if the role has no usable candidate


def _require_ok(offers: "list[Offer]") -> None:
    failed = {offer.trial.cause: offer.trial.outcome for offer in offers if offer.trial and offer.trial.cause}
    if failed:
        raise (BadCredentials if set(failed.values()) == {"refused"} else Problem)("\n".join(failed))


def _table(offers: "list[Offer]") -> "Table":
    from rich.table import Column, Table
    from rich.text import Text

    from a2d2.interfaces.formatting import one_line, tokens

    columns = (Column(name, overflow="fold") for name in ("ROLE", "", "MODEL", "WINDOW", "PRICE", ""))
    table = Table(*columns, box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for offer in offers:
        route = offer.route
        table.add_row(
            offer.role,
            "*" if offer.chosen else "",
            Text(one_line(route.name + (f" ({route.reasoning_effort})" if route.reasoning_effort else ""))),
            tokens(route.context_window) if route.context_window else "unknown",
            "as reported" if route.provider.external and not offer.price else _price(offer.price),
            offer.trial.outcome if offer.trial else "no key" if offer.missing_key else "",
            style="dim" if offer.missing_key else "",
        )
    return table


def _price(price: "Price | None") -> str:
    if price is None:
        return "unknown"
    cached = price.input if price.cached is None else price.cached
    return f"${price.input:g}/{cached:g}/{price.output:g}"
