"""The message that a person is typing, and what each key does to it. No I/O."""

import re
from dataclasses import dataclass, field

from a2d2.domain.text.escapes import plain

PASTE_START = "\x1b[200~"
KEY = re.compile(
    r"""
      \x1b\[200~ .*? \x1b\[201~                                        # a paste
    | (?P<unfinished> \x1b (?: \[200~ .* | \[ [0-?]* [ -/]* | O )? \Z )
    | \x1b \[ [0-?]* [ -/]* [@-~] | \x1b O . | \x1b [^\x1b]            # an arrow, a function key, Alt and a key
    | \r\n | .
    """,
    re.VERBOSE | re.DOTALL,
)
ENTER = ("\r", "\n", "\r\n")


@dataclass
class Draft:
    before: str = ""
    """The text before the cursor."""
    after: str = ""
    entered: list[str] = field(default_factory=list)
    """The messages that were ended with Enter, and are not yet sent."""
    _unfinished: str = ""

    @property
    def text(self) -> str:
        return self.before + self.after

    @property
    def is_begun(self) -> bool:
        return bool(self.text.strip() or self._unfinished)

    def type(self, keys: str, *, may_enter: bool = True) -> None:
        """Applies keys that arrived together. Only a final Enter ends the message: an earlier one was pasted."""
        if not keys and not self._unfinished.startswith(PASTE_START):
            self._unfinished = ""  # it was the Escape key, and no sequence
        keys, self._unfinished = self._unfinished + keys, ""
        for key in KEY.finditer(keys):
            if key["unfinished"]:
                self._unfinished = key[0]
            elif key[0] in ENTER and may_enter and key.end() == len(keys):
                self._enter()
            else:
                self._press(key[0])

    def put_back(self, text: str) -> None:
        """Puts text that could not be sent in front of what has been typed since."""
        if text := plain(text).strip():
            self.before = f"{text}\n{self.before}" if self.text else text

    def unsent(self) -> str:
        texts = (*self.entered, self.text + _pasted(self._unfinished))
        return "\n".join(text.strip() for text in texts if text.strip())

    def _enter(self) -> None:
        if text := self.text.strip():
            self.entered.append(text)
        self.before = self.after = ""

    def _press(self, key: str) -> None:
        before, after = self.before, self.after
        match key:
            case "\x7f" | "\b":
                self.before = before[:-1]
            case "\x1b[3~":  # Delete
                self.after = after[1:]
            case "\x17" | "\x1b\x7f":  # Ctrl-W, Alt-Backspace
                self.before = before.rstrip().removesuffix("".join(before.split()[-1:]))
            case "\x15":  # Ctrl-U
                self.before = self.after = ""
            case "\x1b[D" | "\x1bOD":  # Left
                self.before, self.after = before[:-1], before[-1:] + after
            case "\x1b[C" | "\x1bOC":  # Right
                self.before, self.after = before + after[:1], after[1:]
            case "\x1b[H" | "\x1bOH" | "\x1b[1~" | "\x01":  # Home, Ctrl-A
                self.before, self.after = "", before + after
            case "\x1b[F" | "\x1bOF" | "\x1b[4~" | "\x05":  # End, Ctrl-E
                self.before, self.after = before + after, ""
            case "\r" | "\n" | "\r\n" | "\x1b\r":  # the last is Alt-Enter
                self.before += "\n" if before else ""
            case _:
                self.before += _pasted(key) if key.startswith("\x1b") else plain(key)


def _pasted(key: str) -> str:
    """The text of a paste. Any other escape sequence has none."""
    return plain(re.sub(r"\r\n?", "\n", key)) if key.startswith(PASTE_START) else ""
