"""The `a2d2` command: the table of commands, and how errors become exit codes.

Help and completion import every command's module. So those import only click at the top, and the rest inside commands.
"""

import atexit
import difflib
import gc
import importlib
import io
import sys
from typing import Any, NoReturn

import click
from click.shell_completion import get_completion_class

from a2d2.domain.errors import BadCredentials, Problem

# Name: (module in this package, attribute, section of the help). The help keeps this order.
COMMANDS = {
    "start": ("start", "start", "Tasks"),
    "new": ("new", "new", "Tasks"),
    "demo": ("demo", "demo", "Tasks"),
    "panel": ("panel", "panel", "Tasks"),
    "status": ("reading", "status", "Tasks"),
    "log": ("reading", "log", "Tasks"),
    "diff": ("reading", "diff", "Tasks"),
    "wait": ("reading", "wait", "Tasks"),
    "report": ("report", "report", "Tasks"),
    "approve": ("steering", "approve", "Deciding"),
    "reject": ("steering", "reject", "Deciding"),
    "dismiss": ("steering", "dismiss", "Deciding"),
    "say": ("steering", "say", "Deciding"),
    "pause": ("steering", "pause", "Steering"),
    "resume": ("steering", "resume", "Steering"),
    "end": ("steering", "end", "Steering"),
    "stage": ("steering", "stage", "Steering"),
    "set": ("steering", "set_", "Steering"),
    "rotate": ("steering", "rotate", "Steering"),
    "recover": ("steering", "recover", "Steering"),
    "focus": ("focus", "focus", "Steering"),
    "next": ("consult", "next_", "Steering"),
    "queue": ("queue", "queue", "Repositories"),
    "watch": ("watch", "watch", "Repositories"),
    "remember": ("lessons", "remember", "Repositories"),
    "lessons": ("lessons", "lessons", "Repositories"),
    "up": ("service", "up", "Service"),
    "down": ("service", "down", "Service"),
    "restart": ("service", "restart", "Service"),
    "serve": ("service", "serve", "Service"),
    "worker": ("service", "worker", "Service"),
    "service": ("autostart", "service", "Service"),
    "relay": ("relay", "relay", "Service"),
    "init": ("init", "init", "Set-up"),
    "check": ("check", "check", "Set-up"),
    "backup": ("backup", "backup", "Set-up"),
    "restore": ("backup", "restore", "Set-up"),
    "journal": ("journal", "journal", "Set-up"),
    "doctor": ("doctor", "doctor", "Set-up"),
    "models": ("models", "models", "Set-up"),
    "clean": ("clean", "clean", "Set-up"),
    "import": ("importing", "import_", "Set-up"),
    "completion": ("main", "completion", "Set-up"),
}

ALIASES = {"run": "start", "stop": "pause"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        return _load(name) if name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and not self.get_command(ctx, args[0]):
            nearest = difflib.get_close_matches(args[0].lower(), [*COMMANDS, *ALIASES], n=1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, (_, _, section) in COMMANDS.items():
            sections.setdefault(section, []).append((name.ljust(width), _load(name).get_short_help_str(limit=120)))
        for section, rows in sections.items():
            with formatter.section(section):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except KeyboardInterrupt:
            click.echo(err=True)
            ctx.exit(130)
        except BadCredentials as problem:
            _fail(str(problem), status=4)
        except Problem as problem:
            _fail(str(problem), status=1)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), status=1)


def _load(name: str) -> click.Command:
    module, attribute, _ = COMMANDS[name]
    command: click.Command = getattr(importlib.import_module(f"a2d2.interfaces.cli.{module}"), attribute)
    return command


def _fail(message: str, *, status: int) -> NoReturn:
    from a2d2.domain.text.escapes import plain

    click.echo(f"Error: {plain(message)}", err=True)
    sys.exit(status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="a2d2", message="%(package)s %(version)s")
def cli() -> None:
    """Carries an issue to a merged pull request."""


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script for tab completion.

    \b
    bash, in ~/.bashrc:                    eval "$(a2d2 completion bash)"
    zsh, in ~/.zshrc:                      eval "$(a2d2 completion zsh)"
    fish, in ~/.config/fish/config.fish:   a2d2 completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(cli, {}, "a2d2", "_A2D2_COMPLETE").source())


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A command is mostly imports, which leave next to no garbage. Looking for it, then and at exit, is wasted.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    cli(prog_name="a2d2")
