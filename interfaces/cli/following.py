"""Follows a task: prints what the model does, shows its live status, and asks for decisions."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.text import Text

from a2d2.adapters.temporal.tasks import Refused, Tasks
from a2d2.domain.errors import Unavailable
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.task.commands import Command
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Status
from a2d2.interfaces.cli import views
from a2d2.interfaces.cli.terminal import err, tell
from a2d2.interfaces.cli.transcript import POLL_SECONDS, Bookmark, in_brief
from a2d2.interfaces.formatting import acknowledgement, plain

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
    until: Callable[[Status], bool] = at_a_stop,
    bookmark: Bookmark | None = None,
) -> Status:
    """Shows the task on stderr until the condition holds or it is over.

    To follow a task in several stretches, pass each the same bookmark. Without one, it begins with a short recap.
    """
    status = await tasks.status(ref)
    if bookmark is None:
        bookmark = Bookmark(tasks, first=status.conversation.number)
        await _recap(bookmark, status)
    follower = _Follower(tasks, bookmark, decide)
    try:
        while True:
            await follower.catch_up(status)
            if until(status) or status.state.over:
                return status
            await follower.attend(status)
            status = await follower.next_status(status)
    finally:
        follower.hide_gauges()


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
    def __init__(self, tasks: Tasks, bookmark: Bookmark, decide: Decide | None) -> None:
        self._tasks = tasks
        self._bookmark = bookmark
        self._decide = decide
        self._attended: object = None
        self._spinner = Spinner("dots", style="cyan")
        self._gauges: Live | None = None

    async def catch_up(self, status: Status) -> None:
        for line in await self._bookmark.read(status):
            for row in in_brief(line):
                _show_row(row)

    async def attend(self, status: Status) -> None:
        """Prints once why the task waits, and calls `decide` if it waits for a person."""
        if _waiting_for(status) == self._attended:
            return
        self._attended = _waiting_for(status)
        if status.state == State.WAITING_HUMAN:
            self.hide_gauges()
            await self._present(status)
            await self._settle(status)
        elif status.reason and status.state != State.ROTATE:
            tell(status.reason, views.STATE_STYLES[status.state])

    async def next_status(self, status: Status) -> Status:
        self._show_gauges(status, views.activity(status))
        await asyncio.sleep(POLL_SECONDS)
        try:
            return await self._tasks.status(status.assignment.ref)
        except Unavailable:
            tell("The service does not answer. The task is safe, and goes on once it is back: a2d2 up", "yellow")
            self._show_gauges(status, "Waiting for the service")
            return await self._tasks.status_through_outages(status.assignment.ref)

    def hide_gauges(self) -> None:
        if self._gauges:
            self._gauges.stop()
            self._gauges = None

    def _show_gauges(self, status: Status, activity: str) -> None:
        if not err.is_interactive:
            return
        line = Text(plain(activity))
        line.truncate(err.width - 3, overflow="ellipsis")
        self._spinner.update(text=line)
        if self._gauges is None:
            self._gauges = Live(console=err, transient=True, refresh_per_second=8, redirect_stdout=False)
            self._gauges.start()
        self._gauges.update(views.gauges(status, self._spinner), refresh=True)

    async def _present(self, status: Status) -> None:
        if status.review:
            await show_review(self._tasks, status)
        elif status.question:
            _show_document(status.question, "Question")
        tell(status.reason or "", "dim" if self._decide and (status.review or status.question) else "yellow")

    async def _settle(self, status: Status) -> None:
        command = await self._ask(self._decide, status) if self._decide else None
        if command is None:
            return
        try:
            sent = await self._tasks.send(status, command)
        except (Refused, Unavailable) as refusal:
            tell(str(refusal), "red")
        else:
            tell(acknowledgement(sent), "green")
            if sent.progress != "done":
                return
        # The same question may be asked again before the next poll.
        self._attended = None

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
