"""A transcript as messages that every provider accepts, whichever provider wrote it.

How an entry is mapped depends only on the entries before it. So a request always begins with the one before, even
from another process, and providers' caches hold.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model
from pydantic_core import from_json, to_json

from a2d2.adapters.models.images import ImageSource
from a2d2.adapters.models.replies import clean, replayed_parts, unused
from a2d2.domain.transcript import Entry, Message, Reply, Result

# OpenAI takes IDs of 40 characters, and a repeated one needs room for a number.
CALL_ID_LENGTH = 34
TOOL_NAME_LENGTH = 64
NO_RESULT = "(no result)"
NO_TEXT = "(empty)"


class History:
    def __init__(self, route: str, model: Model, images: ImageSource | None = None) -> None:
        self._route = route
        self._model = model
        self._images = images
        self._start_over()

    def _start_over(self) -> None:
        self.messages: list[ModelMessage] = []
        self._mapped: list[Entry] = []
        self._call_ids: set[str] = set()
        self._unanswered: dict[str, ToolReturnPart] = {}
        if self._images:
            self._images.start_over()

    def catch_up(self, entries: Sequence[Entry]) -> list[ModelMessage] | None:
        """Map what was added since the last time. Returns that, if no provider would join it to what came before."""
        entries = list(entries)
        if entries[: len(self._mapped)] != self._mapped:  # the messages of a failed request were withdrawn
            self._start_over()
        known, added = len(self.messages), entries[len(self._mapped) :]
        for entry in added:
            match entry:
                case Message():
                    self.messages.append(ModelRequest([UserPromptPart(_visible(entry.text))]))
                    self._add_images(entry.text)
                case Reply() if not entry.empty:
                    self._add_reply(entry)
                case Result() if entry.call_id in self._unanswered:
                    self._unanswered.pop(entry.call_id).content = _visible(entry.text)
                    self._add_images(entry.text)
        self._mapped = entries
        begins_with_reply = added and isinstance(added[0], Reply) and not added[0].empty
        return self.messages[known:] if known and begins_with_reply else None

    def _add_images(self, text: str) -> None:
        """Adds them as the user's, after all of a reply's results: Chat Completions takes none in a result."""
        if self._images and (parts := self._images.parts_after(text)):
            content = [it if isinstance(it, str) else BinaryContent(it.data, media_type=it.media_type) for it in parts]
            self.messages.append(ModelRequest([UserPromptPart(content)]))

    def _add_reply(self, reply: Reply) -> None:
        calls = [
            ToolCallPart(_plain(call.name, TOOL_NAME_LENGTH), _arguments(call.arguments), self._new_id(call.id))
            for call in reply.calls
        ]
        self.messages.append(self._response(reply, calls))
        # One call with no result in the very next message would spoil every later request, so each gets its place now.
        results = [ToolReturnPart(call.tool_name, NO_RESULT, call.tool_call_id) for call in calls]
        self._unanswered = {call.id: result for call, result in zip(reply.calls, results, strict=True)}
        if results:
            self.messages.append(ModelRequest(results))

    def _response(self, reply: Reply, calls: list[ToolCallPart]) -> ModelResponse:
        text, maker = clean(reply.text), self._model.system
        if reply.route == self._route and isinstance(reply.replay, list):
            parts = replayed_parts(reply.replay, text, calls, maker)
            return ModelResponse(parts, provider_name=maker, provider_url=self._model.base_url)
        texts: list[ModelResponsePart] = [TextPart(text)] if text.strip() else []
        return ModelResponse([*texts, *calls])

    def _new_id(self, given: str) -> str:
        call_id = unused(_plain(given, CALL_ID_LENGTH), self._call_ids)
        self._call_ids.add(call_id)
        return call_id


def _visible(text: str) -> str:
    return clean(text) if text.strip() else NO_TEXT


def _plain(name: str, length: int) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:length] or "_"


def _arguments(written: str) -> dict[str, Any]:
    """Returns a call's arguments as a JSON object. Providers refuse anything else, so that is wrapped in one."""
    written = clean(written)
    with suppress(ValueError):
        if isinstance(arguments := from_json(to_json(from_json(written), inf_nan_mode="strings")), dict):
            return arguments
    return {"malformed_arguments": written}
