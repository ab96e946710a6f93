"""The client's side of the protocol: it turns what an agent sends into events."""

import json
import time
from collections.abc import Callable
from typing import Any

from acp import schema

from a2d2.adapters.acp.events import Event, OwnCall, UsageUpdate, Words
from a2d2.adapters.models.replies import clean
from a2d2.adapters.sandbox.output import HEAD_BYTES, TAIL_BYTES
from a2d2.domain.text.lazy_text import clip


class Listener:
    """The ACP client. It offers no files and no terminal, so the agent uses its own, inside the sandbox."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._calls: dict[str, OwnCall] = {}
        self.listening = False
        """Whether updates become events. Not before the prompt, since loading a session replays its old updates."""
        self.permitting = False
        self.last_update_at = time.monotonic()

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Answers without asking a person. An agent need not ask at all, so the sandbox is what limits it."""
        wanted = "allow" if self.permitting else "reject"
        fitting = [option for kind in ("once", "always") for option in options if option.kind == f"{wanted}_{kind}"]
        if not (fitting and self.listening):
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=fitting[0].option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def session_update(self, update: object, **_: Any) -> None:
        self.last_update_at = time.monotonic()
        if not self.listening:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._emit(Words(text=clean(text)))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._follow(update)
            case schema.UsageUpdate(used=used, cost=cost):
                # An agent that knows no price for its model reports a cost of 0.
                usd = cost.amount if cost and cost.currency == "USD" and cost.amount > 0 else None
                self._emit(UsageUpdate(context_tokens=used, usd=usd))

    def _follow(self, update: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        """Merges an update into the call that it belongs to. An update holds only what has changed."""
        call = self._calls.get(update.tool_call_id) or OwnCall(id=clean(update.tool_call_id), name=_name(update))
        if call.over:
            return
        call = self._calls[update.tool_call_id] = call.but(
            title=clean(update.title or call.title),
            arguments=_json(update.raw_input) if update.raw_input else call.arguments,
            output=clip(_output(update), HEAD_BYTES + TAIL_BYTES) or call.output,
            status=update.status or call.status,
        )
        self._emit(call)


def _name(update: schema.ToolCallStart | schema.ToolCallProgress) -> str:
    """Derives a tool's name, which few agents give. A title is prose, except for a tool of no known kind."""
    return clean(update.name or (update.title if update.kind in (None, "other") else update.kind) or "tool")


def _output(update: schema.ToolCallStart | schema.ToolCallProgress) -> str:
    parts = []
    for part in update.content or ():
        match part:
            case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
                parts.append(text)
            case schema.FileEditToolCallContent(path=path, new_text=text):
                parts.append(f"{path}:\n{text}")
    if parts or not update.raw_output:
        return clean("\n".join(parts))
    return clean(update.raw_output) if isinstance(update.raw_output, str) else _json(update.raw_output)


def _json(value: object) -> str:
    return clean(json.dumps(value, ensure_ascii=False))
