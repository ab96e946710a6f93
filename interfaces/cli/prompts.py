"""Prompts the person at the terminal. A prompt is a coroutine, so it can be cancelled before they answer."""

import sys
import termios

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.task.commands import Approve, Command, Dismiss, Reject, Say
from a2d2.domain.task.status import ReviewStatus, Status
from a2d2.interfaces.cli.following import show_review
from a2d2.interfaces.cli.terminal import tell


class PromptAborted(Exception):
    """The person pressed Ctrl-C or Ctrl-D at a prompt."""


async def ask_person(tasks: Tasks, status: Status) -> Command:
    """Asks the person for a decision. It is the `decide` hook of `follow`."""
    if status.review:
        return await _decide_review(tasks, status, status.review)
    return Say().but(text=await _read("Your answer: " if status.question else "Your message: "))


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
    # What was typed before this prompt appeared is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    clear_typeahead(keys)
    session = PromptSession[str](
        label, input=keys, output=screen, interrupt_exception=PromptAborted, eof_exception=PromptAborted
    )
    while not (answer := (await session.prompt_async(handle_sigint=False)).strip()):
        pass
    return answer
