"""The command reference, made from `--help`. Run as a program, it writes the page."""

from itertools import groupby
from pathlib import Path

import click

from a2d2.interfaces.cli.arguments import REF_HELP
from a2d2.interfaces.cli.main import COMMANDS, cli

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"

OPENING = """\
# Commands

<!-- Written by bin/reference from each command's --help. -->

`REF` names a task: its issue's URL, `owner/repo#12`, or `12` inside the repository's checkout. A task with no forge is
`local#1`, inside its checkout.

- A command that needs the service starts it in the background.
- Data goes to stdout and the rest to stderr. Nothing prompts without a terminal, and `NO_COLOR` is honoured.
- A command that tells a task something returns once that has taken effect. If no worker answers within 5 s, or the
  current step lasts another 30 s, it says that the command is saved and exits with 0. The task obeys it later.

| Exit code | Meaning |
|---|---|
| 0 | Success |
| 1 | Failure, or the task refused the command |
| 2 | The command line is wrong |
| 4 | A key or token is missing or refused |
"""


def reference():
    root = click.Context(cli, info_name="a2d2", terminal_width=110, max_content_width=110)
    parts = [OPENING]
    for section, names in groupby(sorted(COMMANDS, key=_section_rank), key=lambda name: COMMANDS[name][2]):
        parts.append(f"## {section}\n")
        parts += (f"### {name}\n\n```text\n{_help(root, name)}\n```\n" for name in names)
    return "\n".join(parts)


def _section_rank(name):
    return [section for _, _, section in COMMANDS.values()].index(COMMANDS[name][2])


def _help(root, name):
    command = cli.get_command(root, name)
    text = command.get_help(click.Context(command, info_name=name, parent=root, help_option_names=[]))
    for child, subcommand in getattr(command, "commands", {}).items():
        context = click.Context(subcommand, info_name=f"{name} {child}", parent=root, help_option_names=[])
        text += f"\n\n{subcommand.get_help(context)}"
    return text.removesuffix(REF_HELP).rstrip()


if __name__ == "__main__":
    PAGE.parent.mkdir(exist_ok=True)
    PAGE.write_text(reference(), encoding="utf-8")
