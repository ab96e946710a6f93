"""Commands that tell a task something. Each is the signal of the same name."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from a2d2.interfaces.cli.arguments import (
    REF_HELP,
    asynchronous,
    budget_usd_option,
    complete_stage,
    json_option,
    open_task,
    ref_argument,
)

if TYPE_CHECKING:
    from a2d2.adapters.temporal.tasks import Tasks
    from a2d2.domain.task.status import Status

review_option = click.option("--review", metavar="ID", help="Refuse unless this is the open review.")


@click.command(epilog=REF_HELP)
@ref_argument
@review_option
@asynchronous
async def approve(ref: str, review: str | None) -> None:
    """Approve the open review.

    If it has a document, that file's current text is what the model will read.
    """
    await _send(*await open_task(ref), "approve", review=review)


@click.command(epilog=REF_HELP)
@ref_argument
@click.argument("feedback")
@review_option
@asynchronous
async def reject(ref: str, feedback: str, review: str | None) -> None:
    """Refuse the open review, and tell the model what to change."""
    await _send(*await open_task(ref), "reject", text=feedback, review=review)


@click.command(epilog=REF_HELP)
@ref_argument
@review_option
@asynchronous
async def dismiss(ref: str, review: str | None) -> None:
    """Refuse the open review, and have the task wait for your reply."""
    await _send(*await open_task(ref), "dismiss", review=review)


@click.command(epilog=REF_HELP)
@ref_argument
@click.argument("text", required=False)
@click.option(
    "--attach",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Show the model this PNG, JPEG, GIF or WebP image. May be repeated.",
)
@click.option("--conversation", type=click.IntRange(1), metavar="N", help="Ask this earlier conversation instead.")
@click.option("--aside", is_flag=True, help="Ask in a side conversation, which decides and answers nothing.")
@asynchronous
async def say(ref: str, text: str | None, files: tuple[Path, ...], conversation: int | None, aside: bool) -> None:
    """Answer the open question, or send the model a message.

    The model reads it after its current step. While a review is open, a message refuses that review.

    A task that is paused, blocked or over answers in a side conversation, from a throwaway copy of its clone.
    """
    from a2d2.adapters.images import read_image_file
    from a2d2.domain.images import MAX_PER_TEXT

    if text is None and not files:
        raise click.UsageError("Give TEXT, or an image with --attach.")
    if len(files) > MAX_PER_TEXT:
        raise click.UsageError(f"A message takes at most {MAX_PER_TEXT} images.")
    tasks, status = await open_task(ref)
    tags = "\n".join(tasks.attach(read_image_file(file), file.name) for file in files)
    text = "\n\n".join(filter(None, (text, tags)))
    if files and (route := status.conversation.model):
        _warn_if_text_only(tasks, status, route)
    await _send(tasks, status, "say", text=text, conversation=conversation, aside=aside)


@click.command(epilog=REF_HELP)
@ref_argument
@asynchronous
async def pause(ref: str) -> None:
    """Pause a task. Also: stop.

    A running command is left to finish. A request to the model is given up once it is 5 s old.
    """
    await _send(*await open_task(ref), "pause")


@click.command(epilog=REF_HELP)
@ref_argument
@click.argument("message", default="")
@budget_usd_option
@click.option(
    "--budget-calls", type=click.IntRange(1), metavar="N", help="The most model calls that it may make in all."
)
@asynchronous
async def resume(ref: str, message: str, budget_usd: float | None, budget_calls: int | None) -> None:
    """Let a paused or blocked task carry on.

    Otherwise it ends a wait or withdraws a question. It never decides a review.

    MESSAGE goes to the model, and ends its wait too. A new budget holds for all the tasks that share it.
    """
    from a2d2.domain.task.amounts import split_totals

    totals, words = split_totals(message.strip())
    if totals.budget_usd and not words:
        raise click.UsageError(f"That is an amount, not a message. For a budget: --budget-usd {totals.budget_usd:g}")
    await _send(*await open_task(ref), "resume", text=message, budget_usd=budget_usd, budget_calls=budget_calls)


@click.command(epilog=REF_HELP)
@ref_argument
@asynchronous
async def end(ref: str) -> None:
    """Stop a task at once and for good. Its branch is kept, and its issue stays open."""
    await _send(*await open_task(ref), "end")


@click.command(epilog=REF_HELP)
@ref_argument
@click.argument("name", required=False, shell_complete=complete_stage)
@click.argument("message", default="")
@json_option
@asynchronous
async def stage(ref: str, name: str | None, message: str, as_json: bool) -> None:
    """List a task's stages, or switch to one.

    Your own switch needs no review. MESSAGE goes to the model with it.
    """
    from a2d2.config.loading import settings_of
    from a2d2.interfaces.cli.terminal import out, print_json
    from a2d2.interfaces.cli.views import stage_table

    tasks, status = await open_task(ref)
    settings = settings_of(tasks.home, status.assignment.ref.repository)
    if name is not None:
        if name != status.stage:
            settings.stage(name)  # the worker checks it too, but there may be none to say so
        await _send(tasks, status, "stage", name=name, text=message)
    elif as_json:
        listed = (each.model_dump(exclude={"instruction"}) for each in settings.stages)
        print_json([each | {"current": each["name"] == status.stage} for each in listed])
    else:
        out.print(stage_table(settings.stages, status.stage))


@click.command("set", epilog=REF_HELP)
@ref_argument
@click.option("--model", metavar="ROUTE", help="The model, as provider/name.")
@click.option("--effort", metavar="LEVEL", help="Its reasoning effort, such as low or high.")
@click.option("--rotate-tokens", metavar="N", help="The context size at which to hand off, such as 200K or 150000.")
@asynchronous
async def set_(ref: str, model: str | None, effort: str | None, rotate_tokens: str | None) -> None:
    """Change the model, effort or context size of one task."""
    if (model, effort, rotate_tokens) == (None, None, None):
        raise click.UsageError("Give at least one of --model, --effort and --rotate-tokens.")
    tokens = None if rotate_tokens is None else _token_count(rotate_tokens)
    await _send(*await open_task(ref), "set", model=model, effort=effort, rotate_tokens=tokens)


@click.command(epilog=REF_HELP)
@ref_argument
@click.argument("focus", default="")
@click.option("--hold", is_flag=True, help="Open a review of the handoff, so that you can edit it first.")
@click.option("--clear", is_flag=True, help="Write no handoff: keep only the issue, the approved texts and the files.")
@asynchronous
async def rotate(ref: str, focus: str, hold: bool, clear: bool) -> None:
    """Have the model hand off to a fresh conversation.

    FOCUS says what the handoff should focus on.
    """
    await _send(*await open_task(ref), "rotate", text=focus, hold=hold, clear=clear)


@click.command(epilog=REF_HELP)
@ref_argument
@asynchronous
async def recover(ref: str) -> None:
    """Hand off to a fresh conversation without asking the model.

    The handoff is built from the journal. Use it when a conversation is stuck or its provider refuses it. It does not
    help a task that a budget has stopped: resume that with a higher one.
    """
    await _send(*await open_task(ref), "recover")


async def _send(tasks: "Tasks", status: "Status", command: str, /, text: str = "", **fields: object) -> None:
    import json

    from a2d2.domain.task.commands import parse_command
    from a2d2.domain.task.effects import is_stuck
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.terminal import spinner, tell
    from a2d2.interfaces.formatting import acknowledgement

    with spinner(f"Waiting for {status.ref}"):
        sent = await tasks.send(status, parse_command(command, [json.dumps(fields).encode()]).but(text=text))
    tell(acknowledgement(sent))
    if sent.side:
        with spinner("The model is answering in a side conversation"):
            answer = await tasks.side_reply(sent)
        click.echo(plain(answer))
    waits = sent.status.state.needs_person and not is_stuck(sent.status)  # the note says why it is stuck
    if sent.progress == "done" and command in ("stage", "rotate", "recover") and waits:
        tell(sent.status.reason or "")
    if sent.progress == "unconfirmed":
        raise click.exceptions.Exit(1)


def _warn_if_text_only(tasks: "Tasks", status: "Status", route: str) -> None:
    from a2d2.adapters.models.images import takes_images
    from a2d2.config.loading import settings_of
    from a2d2.interfaces.cli.terminal import warn

    if not takes_images(route, settings_of(tasks.home, status.assignment.ref.repository)):
        warn(f"`{route}` takes no images, so it is told only their names. Describe them in words too.")


def _token_count(text: str) -> int:
    import re

    count = re.fullmatch(r"([1-9]\d{0,9})([km]?)", re.sub(r"[,_]", "", text.strip().lower()))
    if not count:
        raise click.BadParameter("give a number of tokens, such as 200K or 150000.", param_hint="--rotate-tokens")
    return int(count[1]) * {"": 1, "k": 1000, "m": 1_000_000}[count[2]]
