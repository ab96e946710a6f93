"""What each protocol's module gives a chat."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from httpx2 import Timeout
from pydantic_ai.models import Model

# The read limit is on silence, not on the reply: a model may think, or a laptop read a prompt, for minutes.
TIMEOUT = Timeout(600, connect=10)

NO_KEY = "none"
"""Given no key, an SDK takes its maker's from the environment and sends it to whichever server it talks to."""


@dataclass(frozen=True)
class Connection:
    model: Model
    close: Callable[[], Awaitable[None]]
