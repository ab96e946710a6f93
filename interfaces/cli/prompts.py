"""Prompts the person at the terminal. A prompt is a coroutine, so it can be cancelled before they answer."""

import asyncio
import os
import signal
import sys

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.task.commands import Approve, Command, Dismiss, Reject, Say
from a2d2.domain.task.status import ReviewStatus, Status
from a2d2.interfaces.cli.following import show_review
from a2d2.interfaces.cli.keyboard import keyboard, show_unsent
from a2d2.interfaces.cli.terminal import tell

BINDINGS = KeyBindings()


class PromptAborted(Exception):
    """The person pressed Ctrl-C or Ctrl-D at a prompt."""


async def ask_person(tasks: Tasks, status: Status) -> Command:
    """Asks the person for a decision. It is the `decide` hook of `follow`."""
    if status.review and status.review.subject == "duplicate":
        return await _decide_duplicate()
    if status.review:
        return await _decide_review(tasks, status, status.review)
    return Say().but(text=await _read("Your answer: " if status.question else "Your message: "))


async def _decide_duplicate() -> Command:
    while True:
        tell("Type a to work on it anyway, or end to end the task. Ctrl-C leaves it for later.", "yellow")
        match (await _read("Your decision: ")).lower():
            case "a" | "approve" | "y" | "yes":
                return Approve()
            case "end" | "n" | "no" | "r" | "reject":
                return Reject()


async def _decide_review(tasks: Tasks, status: Status, review: ReviewStatus) -> Command:
    document = review.document if tasks.is_here(status) else None
    edit = "e to edit it, " if document else ""
    while True:
        tell(f"Type a to approve, {edit}d to dismiss, or your feedback. Ctrl-C leaves it for later.", "yellow")
        answer = await _read("Your decision: ")
        match answer.lower():
            case "a" | "approve" | "y" | "yes":
                return Approve()
            case "d" | "dismiss":
                return Dismiss()
            case "e" | "edit" if document:
                _edit(document)
                await show_review(tasks, status)
            case "e" | "edit":
                tell("This review has no file to edit here. Say what to change instead.")
            case "n" | "no" | "r" | "reject" | "f" | "feedback":
                return Reject().but(text=await _read("What should change? "))
            case _:
                return Reject().but(text=answer)


def _edit(document: str) -> None:
    try:
        click.edit(filename=document)
    except click.ClickException as error:
        tell(f"{error.message}. Set EDITOR, or edit the file in another window.", "red")


async def _read(label: str) -> str:
    keys, screen = create_input(), create_output(sys.stderr)
    if isinstance(screen, Vt100_Output):
        screen.enable_cpr = False  # the cursor's position matters only to menus and toolbars
    session = PromptSession[str](
        label,
        input=keys,
        output=screen,
        key_bindings=BINDINGS,
        interrupt_exception=PromptAborted,
        eof_exception=PromptAborted,
    )
    try:
        answer = ""
        while not answer:
            keyboard.catch_up()  # what was typed before this prompt appeared is no answer to it
            answer = (await session.prompt_async(handle_sigint=False)).strip()
    except (PromptAborted, asyncio.CancelledError):
        keyboard.draft.put_back(session.default_buffer.text)
        raise
    finally:
        keyboard.draft.type("".join(key.data for key in get_typeahead(keys)), may_enter=False)
    return answer


@BINDINGS.add("c-z")
def _suspend(event: KeyPressEvent) -> None:
    def stop() -> None:
        show_unsent(event.current_buffer.text)
        os.killpg(0, signal.SIGTSTP)

    run_in_terminal(stop)
