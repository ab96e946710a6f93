"""Follows a task: prints what the model does, shows its live status, and takes messages and decisions."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from a2d2.adapters.temporal.tasks import Refused, Sent, Tasks
from a2d2.domain.errors import Unavailable
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.task.commands import Command, Say
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status
from a2d2.domain.text.escapes import plain
from a2d2.interfaces.cli import views
from a2d2.interfaces.cli.gauges import Gauges
from a2d2.interfaces.cli.keyboard import keyboard
from a2d2.interfaces.cli.terminal import err, in_background, tell
from a2d2.interfaces.cli.transcript import POLL_SECONDS, Bookmark, in_brief
from a2d2.interfaces.formatting import acknowledgement

RECAP_ROWS = 12

Decide = Callable[[Status], Coroutine[Any, Any, Command | None]]
"""Answers a task that waits for a person, or gives None to leave that to others.

It has the terminal to itself, and is cancelled if the matter is decided elsewhere.
"""


def at_a_stop(status: Status) -> bool:
    """Whether the task has gone as far as it can until its pull request is reviewed or a person lets it go on."""
    pull = status.pull_request
    idle = status.state in (State.WAITING_EVENT, State.WAITING_HUMAN) and not (status.review or status.question)
    delivered = idle and pull is not None and pull.state == "open"
    return delivered or status.state in (State.PAUSED, State.BLOCKED)


async def follow(
    tasks: Tasks,
    ref: IssueRef,
    *,
    decide: Decide | None = None,
    attended: bool = False,
    until: Callable[[Status], bool] = at_a_stop,
    bookmark: Bookmark | None = None,
) -> Status:
    """Shows the task on stderr until the condition holds or it is over.

    If it is attended, what is typed is sent as messages; the caller holds the keyboard.
    To follow a task in several stretches, pass each the same bookmark. Without one, it begins with a short recap.
    """
    status = await tasks.status(ref)
    if bookmark is None:
        bookmark = Bookmark(tasks, first=status.conversation.number)
        await _recap(bookmark, status)
    gauges = Gauges(keyboard.draft if attended else None)
    follower = _Follower(tasks, bookmark, gauges, decide, attended=attended)
    try:
        async with keyboard.listening(gauges.redraw, gauges.hide) if attended else nullcontext():
            while True:
                await follower.catch_up(status)
                status = await follower.send_messages(status)
                if not (until(status) or status.state.over):
                    await follower.attend(status)
                # To return in mid-sentence would leave the rest of it to the shell.
                elif not (keyboard.is_in_use and (at_a_stop(status) or status.state.over)):
                    await follower.catch_up(status)
                    return status
                status = await follower.next_status(status)
    finally:
        gauges.hide()


async def show_review(tasks: Tasks, status: Status, console: Console = err) -> None:
    review = status.review
    assert review, "only an open review is shown"
    text = await tasks.under_review(status, review)
    title = f"Review {review.id}: {review.title}"
    _show_document(f"{text.strip()}\n\n{review.acceptance}", title, console)
    if review.recipe:  # apart, so that no unclosed comment in the model's text can hide it
        _show_document(review.recipe, "Recipe", console)
    if review.document and tasks.is_here(status):
        console.print(plain(review.document), style="dim", soft_wrap=True)


def _show_document(text: str, title: str, console: Console = err) -> None:
    console.print()
    if console.is_terminal:
        console.print(views.document(text, title))
    else:
        console.print(plain(f"{title}\n\n{text.strip()}\n"), soft_wrap=True)


def _show_row(row: Text) -> None:
    """Prints a row. On a terminal it is cut to one line unless it is the model's prose; elsewhere it is whole."""
    if err.is_terminal:
        err.print(Padding(row, (0, 0, 0, 0 if row.no_wrap else 2), expand=False))
    else:
        err.print(row if row.no_wrap else Text("  ") + row, soft_wrap=True)


async def _recap(bookmark: Bookmark, status: Status) -> None:
    rows = [row for line in await bookmark.read(status) for row in in_brief(line)]
    if len(rows) > RECAP_ROWS:
        tell(f"  … what came before is in: a2d2 log {status.ref}", "dim")
    for row in rows[-RECAP_ROWS:]:
        _show_row(row)


def _waiting_for(status: Status) -> object:
    """Returns what the task waits for, as a value to compare between polls."""
    return status.state, status.review, status.question, status.reason


class _Follower:
    def __init__(
        self, tasks: Tasks, bookmark: Bookmark, gauges: Gauges, decide: Decide | None, *, attended: bool
    ) -> None:
        self._tasks = tasks
        self._bookmark = bookmark
        self._decide = decide
        self._gauges = gauges
        self._attended = attended
        self._shown: object = None
        self._is_unsettled = False

    async def catch_up(self, status: Status) -> None:
        for line in await self._bookmark.read(status):
            for row in in_brief(line):
                _show_row(row)

    async def attend(self, status: Status) -> None:
        """Prints once why the task waits, and calls `decide` if it waits for a person."""
        if _waiting_for(status) != self._shown:
            self._shown, self._is_unsettled = _waiting_for(status), status.state == State.WAITING_HUMAN
            if self._is_unsettled:
                await self._present(status)
            elif status.reason and status.state != State.ROTATE:
                tell(status.reason, views.STATE_STYLES[status.state])
        if self._is_unsettled and self._decide and self._may_ask():
            self._is_unsettled = False
            await self._settle(self._decide, status)

    async def send_messages(self, status: Status) -> Status:
        """Sends what was entered as no more than messages, whatever review or question has opened meanwhile."""
        while self._attended and keyboard.draft.entered and not status.state.over:
            text = keyboard.draft.entered.pop(0)
            tell(f"You: {text}", "yellow")
            if sent := await self._send(status, Say(review="", question="").but(text=text)):
                status = sent.status
        return status

    async def next_status(self, status: Status) -> Status:
        self._gauges.show(status, views.activity(status))
        await asyncio.sleep(POLL_SECONDS)
        try:
            return await self._tasks.status(status.assignment.ref)
        except Unavailable:
            tell("The service does not answer. The task is safe, and goes on once it is back: a2d2 up", "yellow")
            self._gauges.show(status, "Waiting for the service")
            return await self._tasks.status_through_outages(status.assignment.ref)

    async def _present(self, status: Status) -> None:
        if status.review:
            await show_review(self._tasks, status)
        elif status.question:
            _show_document(status.question, "Question")
        tell(status.reason or "", "dim" if self._decide and (status.review or status.question) else "yellow")

    def _may_ask(self) -> bool:
        """A message that was begun is finished and sent first, so that no part of it reaches the prompt."""
        if not self._attended:
            return True
        keyboard.catch_up()
        return not (in_background() or keyboard.draft.is_begun or keyboard.draft.entered)

    async def _settle(self, decide: Decide, status: Status) -> None:
        self._gauges.hide()
        with keyboard.lent() if self._attended else nullcontext():
            command = await self._ask(decide, status)
        if command is None:
            return
        sent = await self._send(status, command)
        if sent is None or sent.progress == "done":
            self._shown = None  # the same question may be asked again before the next poll

    async def _send(self, status: Status, command: Command) -> Sent | None:
        """Sends the command and says what came of it. The text of one that is refused goes back to the draft."""
        try:
            sent = await self._tasks.send(status, command)
        except (Refused, Unavailable) as refusal:
            tell(str(refusal), "red")
            if self._attended:
                keyboard.draft.put_back(command.text)
            return None
        tell(acknowledgement(sent), "green")
        return sent

    async def _ask(self, decide: Decide, status: Status) -> Command | None:
        decision = asyncio.create_task(decide(status))
        moved_on = asyncio.create_task(self._tasks.wait(status, lambda now: _waiting_for(now) != _waiting_for(status)))
        try:
            done, _ = await asyncio.wait((decision, moved_on), return_when=asyncio.FIRST_COMPLETED)
        finally:
            decision.cancel()
            moved_on.cancel()
            await asyncio.wait((decision, moved_on))
        if decision in done:
            return decision.result()
        if moved_on.result().state not in (State.PAUSED, State.BLOCKED, State.ROTATE):
            tell("That was decided elsewhere.", "dim")
        return None
