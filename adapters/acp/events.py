"""The events that an external agent produces during a prompt."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from a2d2.domain.images import Part
from a2d2.domain.transcript import Usage
from a2d2.domain.value import Value

SERVER_NAME = "a2d2"
"""The name of our MCP server, which agents put in the names of its tools."""


class Words(Value):
    """The next piece of the agent's reply."""

    text: str


class OwnCall(Value):
    """A call of one of the agent's own tools, as far as the agent has reported it."""

    id: str
    name: str
    task_tool: str | None = None
    """Set if this only reports a `TaskCall`."""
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
    """The cost of the whole session so far."""


class ToolAnswer(Value):
    text: str
    refused: bool = False
    images: tuple[Part, ...] = ()


@dataclass(frozen=True)
class TaskCall:
    """A call of one of a2d2's tools. The agent waits for the result."""

    name: str
    arguments: str
    answer: asyncio.Future[ToolAnswer]


class PromptEnd(Value):
    reason: Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]
    usage: Usage | None
    models: tuple[str, ...] = ()
    """The models that it says it has used."""


Event = Words | OwnCall | UsageUpdate | TaskCall | PromptEnd
