"""The client's side of the protocol: it turns what an agent sends into events."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from acp import RequestError, schema
from pydantic import ValidationError

from a2d2.adapters.acp.events import SERVER_NAME, Event, OwnCall, UsageUpdate, Words
from a2d2.adapters.models.replies import clean
from a2d2.adapters.sandbox.output import HEAD_BYTES, TAIL_BYTES
from a2d2.domain.text.lazy_text import clip

CallUpdate = schema.ToolCallStart | schema.ToolCallProgress


class Listener:
    """The ACP client. It offers no files and no terminal, so the agent uses its own, inside the sandbox."""

    def __init__(self, emit: Callable[[Event], None], task_tools: Sequence[str]) -> None:
        self._emit, self._task_tools = emit, task_tools
        self._calls: dict[str, OwnCall] = {}
        self.listening = False
        """Whether updates become events. Not before the prompt, since loading a session replays its old updates."""
        self.permitting = False
        self.last_update_at = time.monotonic()
        self.subscribed = False
        """Whether the agent says that it is logged in to a plan, and not with a key."""
        self.resets_at: datetime | None = None
        """When the last of the plan's limits that have been reached ends."""
        self.failure: str | None = None
        """Codex ends a failed prompt like any other. It only marks its thread, and then says the error as a reply."""

    async def handle(self, method: str, params: Any, is_notification: bool) -> schema.RequestPermissionResponse | None:
        """Takes any message. Agents are newer than we are, so a notification that is not understood is ignored."""
        if method == "session/request_permission":
            return self._permit(schema.RequestPermissionRequest.model_validate(params))
        if not is_notification:
            raise RequestError.method_not_found(method)
        match method, params:
            case "session/update", _:
                self.last_update_at = time.monotonic()
                if self.listening:
                    with suppress(ValidationError):
                        self._update(schema.SessionNotification.model_validate(params).update)
            case "_auth/status_update", {"authStatus": {"kind": kind}}:
                self.subscribed = kind == "account"
            case "quota/status_update", {"pools": [*pools]}:
                with suppress(AttributeError, TypeError):
                    meters = (meter for pool in pools for meter in pool.get("meters", ()))
                    ends = (moment(it.get("resetsAt")) for it in meters if it.get("status") == "exceeded")
                    self.resets_at = max(filter(None, ends), default=None)
        return None

    def _permit(self, request: schema.RequestPermissionRequest) -> schema.RequestPermissionResponse:
        """Answers without asking a person. An agent need not ask at all, so the sandbox is what limits it."""
        wanted = "allow" if self.permitting else "reject"
        fitting = [it for kind in ("once", "always") for it in request.options if it.kind == f"{wanted}_{kind}"]
        if not (fitting and self.listening):
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        # Gemini CLI does not say that the call begins. It gives no arguments, so none are waited for.
        call = self._calls.get(request.tool_call.tool_call_id)
        if self.permitting and call and call.status == "pending" and request.tool_call.status == "pending":
            self._report(call.but(status="in_progress"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=fitting[0].option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    def _update(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                if self.failure is None:
                    self._emit(Words(text=clean(text)))
                else:
                    self.failure += clean(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._follow(update)
            case schema.UsageUpdate(used=used, cost=cost):
                # An agent that knows no price for its model reports a cost of 0.
                usd = cost.amount if cost and cost.currency == "USD" and cost.amount > 0 else None
                self._emit(UsageUpdate(context_tokens=used, usd=usd))
            case schema.SessionInfoUpdate(field_meta={"codex": {"threadStatus": {"type": state}}}):
                self.failure = (self.failure or "") if state == "systemError" else None

    def _follow(self, update: CallUpdate) -> None:
        """Merges an update into the call that it belongs to. An update holds only what has changed."""
        call = self._calls.get(update.tool_call_id) or OwnCall(id=clean(update.tool_call_id), name=_name(update))
        if call.over:
            return
        status = update.status or call.status
        if status == "pending" and isinstance(update.raw_input, dict) and update.raw_input.get("command"):
            status = "in_progress"  # Claude Code calls a command pending until it is over
        self._report(
            call.but(
                task_tool=call.task_tool or self._task_tool(update),
                title=clean(update.title or call.title),
                arguments=_json(update.raw_input) if update.raw_input else call.arguments,
                output=clip(_output(update, call.output), HEAD_BYTES + TAIL_BYTES) or call.output,
                status=status,
            )
        )

    def _report(self, call: OwnCall) -> None:
        self._calls[call.id] = call
        self._emit(call)

    def _task_tool(self, update: CallUpdate) -> str | None:
        """Finds which of a2d2's tools a call is to. Codex says so in the input, and Gemini CLI only in the ID."""
        match update.raw_input:
            case {"server": str(server), "tool": str(tool)}:
                names = [f"{server} {tool}"]
            case _:
                names = [_name(update), update.tool_call_id]
        found = (tool for tool in self._task_tools for name in names if SERVER_NAME in name and tool in name)
        return max(found, key=len, default=None)


def moment(text: object) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(str(text)).astimezone()
    return None


def _name(update: CallUpdate) -> str:
    """Derives a tool's name, which few agents give. A title is prose, except for a tool of no known kind."""
    return clean(update.name or (update.title if update.kind in (None, "other") else update.kind) or "tool")


def _output(update: CallUpdate, earlier: str) -> str:
    match update.field_meta:
        case {"terminal_output_delta": {"data": str(more)}}:  # Codex
            return earlier + clean(more)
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
