"""The command that asks what to do next."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from a2d2.interfaces.cli.arguments import REF_HELP, asynchronous, json_option, open_task, ref_argument

if TYPE_CHECKING:
    from a2d2.domain.task.advice import Advice, Suggestion

POSITIONS = {
    "road": "In the main sequence of stages",
    "detour": "On a side question",
    "ramp": "Preparing for the main stages",
    "foundation": "Doing groundwork",
    "off-road": "Drifting from the issue",
}


@click.command("next", epilog=REF_HELP)
@ref_argument
@click.option("--moves", is_flag=True, help="List every move instead, with no model call.")
@json_option
@asynchronous
async def next_(ref: str, moves: bool, as_json: bool) -> None:
    """Ask a model where a task stands and what to do next.

    It reads a copy of the conversation, so the task is not disturbed. The call counts towards the task's budget.
    Nothing is carried out: each suggestion comes with its command.
    """
    from a2d2.interfaces.cli.keyboard import only_reading
    from a2d2.interfaces.cli.terminal import print_json, spinner

    tasks, status = await open_task(ref)
    if moves:
        suggestions = await tasks.moves(status)
        if as_json:
            print_json([each.model_dump(mode="json") for each in suggestions])
        else:
            _print_suggestions(suggestions)
        return
    with only_reading(status.ref), spinner(f"Consulting on {status.ref}"):
        advice = await tasks.consult(status)
    if as_json:
        print_json(advice.model_dump(mode="json"))
    else:
        _print_advice(advice)


def _print_advice(advice: "Advice") -> None:
    onward = f" Recommended next stage: {advice.next_stage}." if advice.next_stage else ""
    finished = "finished" if advice.stage_finished else "not finished"
    _print(f"{POSITIONS[advice.position]}: {advice.stage} is {finished}.{onward}", "bold")
    _print(f"{advice.summary}\n")
    _print_suggestions(advice.suggestions)
    _print(f"Answered by {advice.answered_by}.", "dim")
    for fallback in advice.fallbacks:
        _print(f"Tried first: {fallback.route}. {fallback.cause}", "dim")


def _print_suggestions(suggestions: "Sequence[Suggestion]") -> None:
    for number, each in enumerate(suggestions, start=1):
        _print(f"{number}. {each.move}: {each.reason}".removesuffix(": "), "bold")
        _print(f"   {each.effect}")
        _print(f"   {each.command}\n", "cyan")


def _print(text: str, style: str = "") -> None:
    """Prints text that only the terminal wraps, so that a command can be copied whole."""
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.terminal import out

    out.print(plain(text), style=style, soft_wrap=True)
