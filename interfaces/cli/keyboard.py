"""Takes what is typed while a command runs, so that neither the shell nor a later prompt gets it.

The terminal is read, and its modes are changed, only while the command is the foreground job.
"""

import asyncio
import codecs
import os
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext
from typing import Any, Literal

import click

from a2d2.interfaces.cli.draft import Draft
from a2d2.interfaces.cli.terminal import err, interactive, tell

POLL_SECONDS = 0.03
PAUSE_SECONDS = 2
"""After this long without a key, a person has stopped typing."""
SIGNALS = (signal.SIGTSTP, signal.SIGTERM, signal.SIGQUIT)
MARK_PASTES, STOP_MARKING_PASTES = "\x1b[?2004h", "\x1b[?2004l"

Mode = Literal["lent", "lines", "keys"]
"""Who handles keys: the shell, a prompt or an editor; the terminal, which echoes and keeps them; or `listening`."""


class Keyboard:
    def __init__(self) -> None:
        self.draft = Draft()
        self._mode: Mode = "lent"
        self._original: list[Any] | None = None
        """The terminal's modes as the shell left them. None while they are in force."""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._last_key = 0.0
        self._signals: list[int] = []
        self._hint = ""

    @contextmanager
    def held(self, hint: str = "") -> Iterator[None]:
        """Holds the keyboard. Whatever is unsent at the end is printed, with the hint on how to send it."""
        if self._mode != "lent":
            yield
            return
        self._hint = hint
        handled = [number for number in SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
        for number in handled:
            signal.signal(number, self._on_signal)
        try:
            self._switch("lines")
            yield
        finally:
            self._release()
            self._mode, self.draft = "lent", Draft()
            for number in handled:
                signal.signal(number, signal.SIG_DFL)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Leaves the keyboard to a prompt or an editor. What was typed before it stays in the draft."""
        with self._in_mode("lent"):
            yield

    def catch_up(self) -> None:
        """Moves what has been typed so far into the draft."""
        self._switch(self._mode)

    @asynccontextmanager
    async def listening(self, redraw: Callable[[], None], clear: Callable[[], None]) -> AsyncIterator[None]:
        """Edits the draft as keys arrive. `redraw` shows it, and `clear` takes the live display off the screen."""
        with self._in_mode("keys"):
            listener = asyncio.create_task(self._listen(redraw, clear))
            try:
                yield
            finally:
                listener.cancel()
                clear()
                self._obey_signals(clear)

    @property
    def is_in_use(self) -> bool:
        """Whether a person is in the middle of a message, and still typing."""
        return self.draft.is_begun and time.monotonic() - self._last_key < PAUSE_SECONDS

    async def _listen(self, redraw: Callable[[], None], clear: Callable[[], None]) -> None:
        # It polls, because no signal says that a running job has come to the foreground.
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self._obey_signals(clear)
            if self._mode != "keys" or not interactive():
                continue
            if self._original is None:
                self._switch("keys")
            keys = self._read()
            self.draft.type(keys)
            if keys:
                redraw()

    def _read(self) -> str:
        keys = b""
        while select.select([sys.stdin], [], [], 0)[0] and (more := os.read(sys.stdin.fileno(), 4096)):
            keys += more
            self._last_key = time.monotonic()
        return self._decoder.decode(keys)

    @contextmanager
    def _in_mode(self, mode: Mode) -> Iterator[None]:
        earlier = self._mode
        try:
            self._switch(mode)
            yield
        finally:
            self._switch(earlier)

    def _switch(self, mode: Mode) -> None:
        earlier, self._mode = self._mode, mode
        if not interactive():
            return
        was_listening = earlier == "keys" and self._original is not None
        original = self._original = self._original or termios.tcgetattr(sys.stdin)
        # The terminal gives up a line that has no Enter yet only when it is read key by key.
        termios.tcsetattr(sys.stdin, termios.TCSANOW, _modes(original, "keys"))
        if keys := self._read():
            self.draft.type(keys, may_enter=was_listening)  # else it was typed with no message line in sight
        termios.tcsetattr(sys.stdin, termios.TCSANOW, _modes(original, mode))
        if was_listening != (mode == "keys") and err.is_interactive:
            print(MARK_PASTES if mode == "keys" else STOP_MARKING_PASTES, end="", file=sys.__stderr__, flush=True)

    def _release(self) -> None:
        if self._original:
            self._switch("lent")
            self._original = None
        show_unsent(self.draft.unsent(), self._hint)

    def _on_signal(self, number: int, _: object) -> None:
        if self._mode == "keys":
            self._signals.append(number)  # the live display may be half drawn
        else:
            self._obey(number)

    def _obey_signals(self, clear: Callable[[], None]) -> None:
        while self._signals:
            clear()
            self._obey(self._signals.pop())

    def _obey(self, number: int) -> None:
        """Gives the terminal back, and stops or ends as the signal asks. The draft is still there after `fg`."""
        mode = self._mode
        self._release()
        err.show_cursor()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        signal.signal(number, self._on_signal)
        if mode != "lent":
            self._switch(mode)


def _modes(original: list[Any], mode: Mode) -> list[Any]:
    modes: list[Any] = [*original[: tty.CC], list(original[tty.CC])]
    if mode != "lent":
        modes[tty.LFLAG] |= termios.NOFLSH  # or Ctrl-C would discard what is not yet read
    if mode == "keys":
        modes[tty.IFLAG] &= ~termios.ICRNL
        modes[tty.LFLAG] &= ~(termios.ICANON | termios.ECHO)
        modes[tty.CC][termios.VMIN], modes[tty.CC][termios.VTIME] = 1, 0
    return modes


keyboard = Keyboard()


def confirm(question: str, *, default: bool) -> bool:
    """Asks for a yes or a no. Nothing that was typed before the question answers it."""
    with keyboard.held(), keyboard.lent():
        # The Enter that ends a sentence begun earlier must not choose the default.
        return click.confirm(question, default=None if keyboard.draft.is_begun else default, err=True)


def only_reading(ref: object) -> AbstractContextManager[None]:
    """Holds the keyboard for a command that takes no messages. In a pipe it does not: a pager may want the keys."""
    return keyboard.held(say_hint(ref)) if sys.stdout.isatty() else nullcontext()


def show_unsent(text: str, hint: str = "") -> None:
    if text.strip():
        tell("\nYou typed this, and it was not sent:", "yellow")
        tell(text)
        if hint:
            tell(hint, "dim")


def say_hint(ref: object) -> str:
    return f'To send it: a2d2 say {ref} "MESSAGE"'
