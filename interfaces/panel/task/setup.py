"""The end of a task's set-up output."""

from a2d2.domain.environment.setup_log import SetupLog
from a2d2.domain.value import Value
from a2d2.interfaces.formatting import readable

SHOWN_CHARACTERS = 30_000


class Setup(Value):
    text: str
    cut: bool
    """Earlier output is left out."""
    under_way: bool
    """The task works on its environment, and has no conversation yet."""


def setup_of(log: SetupLog, *, under_way: bool) -> Setup | None:
    if not log.text:
        return None
    text = readable(log.text[-SHOWN_CHARACTERS:]).strip("\n")
    return Setup(text=text, cut=log.end > SHOWN_CHARACTERS, under_way=under_way)
