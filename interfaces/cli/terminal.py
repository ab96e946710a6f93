"""Where output goes: data to `out`, everything else to `err`. Text that others wrote goes through `plain` first."""

import json
import os
import sys
from contextlib import AbstractContextManager, nullcontext

from rich.console import Console
from rich.text import Text

from a2d2.domain.text.escapes import CONTROL_CHARACTER, plain

# Without markup, emoji and highlighting, "[red]" or ":bug:" in a title stays what its author typed.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def tell(text: str, style: str = "") -> None:
    """Prints to stderr. Only the terminal wraps the text, so that a command or a link can be copied whole."""
    err.print(plain(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    err.print(plain(f"Warning: {text}"), style="yellow", soft_wrap=not err.is_terminal)


def spinner(text: str) -> AbstractContextManager[object]:
    return err.status(Text(plain(text))) if err.is_interactive else nullcontext()


def print_json(data: object, *, indent: int | None = 2) -> None:
    """Prints plain data, such as a value's `model_dump(mode="json")`, to stdout."""
    text = json.dumps(data, indent=indent, ensure_ascii=False)
    # JSON leaves the controls above ASCII as they are; escaped, they parse to the same text.
    print(CONTROL_CHARACTER.sub(lambda control: json.dumps(control[0])[1:-1], text), flush=True)


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def in_background() -> bool:
    """Whether the shell runs this as a background job, so that the terminal is another's."""
    try:
        return os.tcgetpgrp(2) != os.getpgrp()
    except OSError:  # not the terminal of this session, so it has no jobs
        return False


def interactive() -> bool:
    """Whether a person is there to answer a prompt."""
    return has_terminal() and not in_background()
