"""The command that reports what was done and what it cost. It reads only the journal, so it starts no service."""

from typing import TYPE_CHECKING

import click

from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.arguments import json_option, user_settings

if TYPE_CHECKING:
    from datetime import datetime

PIPE_WIDTH = 240
"""So that no name is broken over two lines in a file or a pipe."""


@click.command()
@click.option(
    "--since",
    metavar="WHEN",
    default="all",
    show_default=True,
    help="Such as 12h, 7d, 2w, 3mo, today, yesterday, monday or 2026-03-01.",
)
@json_option
def report(since: str, as_json: bool) -> None:
    """Show what was done and what it cost, by repository and by model.

    A start, a merge, a revert, an end and a model call each count at the time when they happened. Runs that
    `start --again` has replaced count too. It needs no service.
    """
    from datetime import datetime

    from a2d2.adapters.journal.opening import open_home_database
    from a2d2.adapters.journal.reporting import read_report
    from a2d2.domain.report.figures import has_news
    from a2d2.interfaces.cli.terminal import out, print_json, tell

    now = datetime.now().astimezone()
    start = _parse(since, now)
    result = read_report(open_home_database(*user_settings()), start, now)
    if as_json:
        print_json(result.model_dump(mode="json"))
    elif has_news(result):
        from a2d2.interfaces.cli.report_views import report_page

        if not out.is_terminal:
            out.width = PIPE_WIDTH
        out.print(report_page(result, out.width))
    elif start:
        tell(f"Nothing has happened since {start:%Y-%m-%d %H:%M}. For all time, run: a2d2 report")
    else:
        tell("There are no tasks yet. Start one with: a2d2 start ISSUE_URL")


def _parse(since: str, now: "datetime") -> "datetime | None":
    from a2d2.domain.report.periods import parse_since

    try:
        return parse_since(since, now)
    except Problem as problem:
        raise click.BadParameter(str(problem), param_hint="--since") from None
