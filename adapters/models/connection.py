"""The interface between a `Chat` and the module of each provider protocol."""

from dataclasses import dataclass
from typing import Literal

from pydantic_ai.models import Model

from a2d2.adapters.models.splicing import Splicer

NO_KEY = "none"
"""Given no key, an SDK takes its maker's from the environment and sends it to whichever server it talks to."""


@dataclass(frozen=True)
class PromptCache:
    key: str
    lifetime: Literal["5m", "1h"]
    """Only Claude is told it."""


@dataclass(frozen=True)
class Connection:
    model: Model
    http: Splicer
