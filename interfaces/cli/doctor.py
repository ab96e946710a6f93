"""`a2d2 doctor`: what would stop a task, and the fix."""

from pathlib import Path

import click

from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.arguments import asynchronous, json_option

STYLES = {"ok": "green", "warning": "yellow", "failure": "bold red"}


@click.command()
@json_option
@asynchronous
async def doctor(as_json: bool) -> None:
    """Check everything that a task needs, and say how to fix what is wrong.

    In a checkout it also checks the project's settings, its task documents and your access to the repository. It exits
    with 1 if something would stop a task. It starts no service and calls no model: for that, see `models --test`.
    """
    from rich.text import Text

    from a2d2.adapters.doctor import check_up
    from a2d2.config.home import Home
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.terminal import out, print_json

    findings = await check_up(Home.locate(), Path.cwd())
    if as_json:
        print_json([finding.model_dump() for finding in findings])
    else:
        for finding in findings:
            label = Text.assemble((f"{finding.verdict:<9}", STYLES[finding.verdict]), f"{finding.subject:<14}")
            out.print(label + plain(finding.text).replace("\n", "\n" + " " * len(label)), soft_wrap=True)
    if failed := [finding.subject for finding in findings if finding.verdict == "failure"]:
        raise Problem(f"These would stop a task: {', '.join(failed)}.")
