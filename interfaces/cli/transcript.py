"""A task's set-up and conversations as one growing text: in full for `log`, and in brief for following."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from textwrap import indent
from typing import NamedTuple

from rich.text import Text

from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.environment.setup_log import RECIPE_CONVERSATION
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status
from a2d2.domain.text.escapes import plain
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import Entry, Message, Reply, Result
from a2d2.interfaces.cli.setup_output import SETUP_NUMBER, SetupOutput, unread_output
from a2d2.interfaces.formatting import arguments_of, gist_of, one_line, readable

POLL_SECONDS = 0.25
BRIEF_CHARACTERS = 400
SETUP_ROWS = 8
"""Of the set-up output that arrives at once. After FLOOD_CHARACTERS in all, only its last row shows."""
FLOOD_CHARACTERS = 20_000

STAGE_OPENING = re.compile(r"Current stage: (\S+)")
SWITCH_OPENING = "Stage switched to "
PARAGRAPH = "\n\n"
SENTENCE_END = re.compile(r"\n|(?<=\.) ")


class Line(NamedTuple):
    conversation: int
    position: int
    """In its conversation, from 0."""
    entry: Entry
    opening: bool
    """No reply has come yet in its conversation."""

    def public(self) -> dict[str, object]:
        return {"conversation": self.conversation, **self.entry.model_dump(mode="json", exclude={"replay"})}


class _Cursor:
    """A reading position in one conversation."""

    def __init__(self, number: int, name: str | None = None) -> None:
        self.number = number
        self._name = name or number
        self._read = 0
        self._opening = True

    async def read(self, tasks: Tasks, status: Status) -> list[Line]:
        lines = []
        for entry in await tasks.entries(status, self._name, self._read):
            self._opening = self._opening and not isinstance(entry, Reply)
            lines.append(Line(self.number, self._read, entry, self._opening))
            self._read += 1
        return lines


class Bookmark:
    """A reading position across a task's conversations. It includes the set-up unless `last` or `subagent` is set."""

    def __init__(self, tasks: Tasks, *, first: int = 1, last: int | None = None, subagent: str | None = None) -> None:
        self.tasks = tasks
        self._cursor = _Cursor(first, subagent)
        self._last = first if subagent else last
        self._subagent = subagent
        self._recipe = _Cursor(SETUP_NUMBER, RECIPE_CONVERSATION)
        self._setup_position = 0

    async def read(self, status: Status, *, last_time: bool = False) -> list[Line | SetupOutput]:
        """Returns the new lines. A conversation is left only once `status` shows a later one, so nothing is missed."""
        lines = await self._read_setup(status, last_time) if self._last is None else []
        while True:
            lines += await self._cursor.read(self.tasks, status)
            if self._cursor.number >= min(status.conversation.number, self._last or status.conversation.number):
                return lines
            self._cursor = _Cursor(self._cursor.number + 1)

    async def _read_setup(self, status: Status, last_time: bool) -> list[Line | SetupOutput]:
        log, may_grow = await self.tasks.setup_log(status), status.state == State.RUNNING and not last_time
        if output := unread_output(log, self._setup_position, whole_lines=may_grow):
            self._setup_position = output.end
        return [*([output] if output else []), *await self._recipe.read(self.tasks, status)]

    def at_end(self, status: Status) -> bool:
        if self._subagent:
            return all(each.id != self._subagent for each in status.subagents)
        return status.state.over or (self._last is not None and status.conversation.number > self._last)


async def read_on(bookmark: Bookmark, status: Status, *, follow: bool) -> AsyncIterator[Line | SetupOutput]:
    while True:
        for line in await bookmark.read(status, last_time=not follow):
            yield line
        if not follow or bookmark.at_end(status):
            return
        await asyncio.sleep(POLL_SECONDS)
        status = await bookmark.tasks.status_through_outages(status.assignment.ref)


def in_full(line: Line | SetupOutput) -> Text:
    if isinstance(line, SetupOutput):
        return _setup_in_full(line)
    text = Text()
    if line.position == 0:
        title = "Repairing the recipe" if line.conversation == SETUP_NUMBER else f"Conversation {line.conversation}"
        text.append(f"═══ {title} ═══\n\n", "bold")
    match line.entry:
        case Message(by=by, text=body):
            _add_part(text, by or "a2d2", "bold yellow", body)
        case Reply(route=route, text=body, calls=calls, truncated=truncated, fallbacks=fallbacks):
            for fallback in fallbacks:
                _add_part(text, f"{fallback.route} (passed over)", "red", fallback.cause)
            _add_part(text, route + (" (cut off at the output limit)" if truncated else ""), "bold cyan", body)
            for call in calls:
                _add_part(text, f"→ {call.name}", "cyan", "\n".join(map(_argument, arguments_of(call).items())))
        case Result(tool=tool, text=body, refused=refused):
            _add_part(text, f"← {tool}" + (" (refused)" if refused else ""), "red" if refused else "green", body)
    return text


def in_brief(line: Line | SetupOutput) -> Iterator[Text]:
    """Renders a line briefly: the stage, what the model says and runs, and what it is told or refused."""
    if isinstance(line, SetupOutput):
        yield from _setup_in_brief(line)
        return
    if line.position == 0 and line.conversation == SETUP_NUMBER:
        yield Text("\n● Repairing the recipe", "bold cyan", no_wrap=True)
    if line.position == 0 and line.conversation > 1:
        yield _row(f"↻ Conversation {line.conversation} takes over", "blue")
    match line.entry:
        case Message(by=None, text=body) if stage := STAGE_OPENING.match(body):
            yield Text(f"\n● {plain(stage[1])}", "bold cyan", no_wrap=True)
        case Message(by=str(), text=body):
            # The first paragraph says who wrote, and the second begins what they wrote.
            yield _row(f"› {' '.join(body.split(PARAGRAPH)[:2])}", "yellow")
        case Message(text=body) if not (line.opening or body.startswith(SWITCH_OPENING)):
            yield _row(f"· {SENTENCE_END.split(body.strip(), maxsplit=1)[0]}", "dim")
        case Reply(route=route, text=body, calls=calls, fallbacks=fallbacks):
            yield from (Text(one_line(f"✗ {each.cause} Went on to {route}."), "yellow") for each in fallbacks)
            if body.strip():
                yield Text(clip(one_line(body), BRIEF_CHARACTERS))
            yield from (_row(f"→ {call.name} {gist_of(call)}", "dim") for call in calls)
        case Result(refused=True, text=body):
            yield _row(f"✗ {body}", "red")


def _setup_in_full(output: SetupOutput) -> Text:
    """Renders set-up output with a margin, to tell it from a conversation that runs at the same time."""
    text = Text()
    if output.start == output.missed:
        text.append("═══ Set-up ═══\n\n", "bold")
    if output.missed:
        text.append(f"… {output.missed:,} characters of set-up output were not kept\n", "dim")
    return text.append("\n".join(f"│ {row}" for row in readable(output.text.removesuffix("\n")).split("\n")))


def _setup_in_brief(output: SetupOutput) -> Iterator[Text]:
    rows = list(filter(str.strip, readable(output.text).split("\n")))
    shown = rows[-(SETUP_ROWS if output.start < FLOOD_CHARACTERS else 1) :]
    for index, row in enumerate(shown):
        follows_gap = index == 0 and (output.missed or len(shown) < len(rows))
        yield _row(f"{'⋮' if follows_gap else '│'} {row}", "dim")


def _row(text: str, style: str) -> Text:
    return Text(f"  {one_line(text)[:BRIEF_CHARACTERS]}", style, no_wrap=True, overflow="ellipsis")


def _add_part(text: Text, label: str, style: str, body: str) -> None:
    """Appends a label and its body. The body is indented, so that nothing in it can pass for a label."""
    text.append(f"{one_line(label)}\n", style)
    if body.strip():
        text.append(indent(plain(body).strip("\n"), "  ") + "\n")


def _argument(argument: tuple[str, object]) -> str:
    name, value = argument
    return f"{name}:\n{indent(value, '  ')}" if isinstance(value, str) and "\n" in value else f"{name}: {value}"
