"""What providers demand of a history. Each protocol adds the demands that are its alone."""

import json
import re

from tests.support.model.request import Call, Message, Violation

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def check(messages: list[Message]) -> None:
    if not messages or messages[-1].role == "assistant":
        raise Violation("The conversation must end with a user message.")
    unanswered: set[str] = set()
    seen: set[str] = set()
    for index, message in enumerate(messages):
        if message.role == "tool":
            if message.call_id not in unanswered:
                raise Violation(f"messages.{index}: the result for {message.call_id} answers no open tool call.")
            unanswered.remove(message.call_id)
            continue
        if unanswered:
            break
        if not (message.calls or message.images or message.text.strip()):
            raise Violation(f"messages.{index}: content must be non-empty.")
        for call in message.calls:
            _check_call(call, seen)
            seen.add(call.id)
            unanswered.add(call.id)
    if unanswered:
        raise Violation(f"Tool calls were found without results immediately after: {', '.join(sorted(unanswered))}.")


def _check_call(call: Call, seen: set[str]) -> None:
    if not NAME.fullmatch(call.id) or not NAME.fullmatch(call.name):
        raise Violation(f"The ID {call.id!r} and name {call.name!r} of a tool call must match {NAME.pattern}.")
    if call.id in seen:
        raise Violation(f"Tool call IDs must be unique: {call.id}.")
    try:
        is_object = isinstance(call.arguments, dict)
    except json.JSONDecodeError:
        is_object = False
    if not is_object:
        raise Violation(f"The arguments of {call.id} are not a JSON object.")
