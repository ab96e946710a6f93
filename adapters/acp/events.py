"""What an external agent does during a prompt, in our own terms."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from a2d2.domain.transcript import Usage
from a2d2.domain.value import Value

SERVER_NAME = "a2d2"
"""The name of our MCP server, which agents put in the names of its tools."""


class Words(Value):
    """The next piece of what it says."""

    text: str


class OwnCall(Value):
    """All that it has reported so far of a call that it makes itself."""

    id: str
    name: str
    title: str = ""
    arguments: str = "{}"
    output: str = ""
    status: Literal["pending", "in_progress", "completed", "failed"] = "pending"

    @property
    def over(self) -> bool:
        return self.status in ("completed", "failed")


class UsageUpdate(Value):
    context_tokens: int
    usd: float | None
    """For the whole session so far."""


class ToolAnswer(Value):
    text: str
    refused: bool = False


@dataclass(frozen=True)
class TaskCall:
    """It has called one of our tools, and waits."""

    name: str
    arguments: str
    answer: asyncio.Future[ToolAnswer]


class PromptEnd(Value):
    reason: Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]
    usage: Usage | None


Event = Words | OwnCall | UsageUpdate | TaskCall | PromptEnd
