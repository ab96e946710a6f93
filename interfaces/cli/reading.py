"""Commands that read a task. None of them needs a worker."""

from typing import TYPE_CHECKING

import click

from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.arguments import (
    REF_HELP,
    asynchronous,
    complete_ref,
    json_option,
    open_task,
    open_tasks,
    ref_argument,
)

if TYPE_CHECKING:
    from a2d2.domain.task.states import State


@click.command(epilog=REF_HELP)
@click.argument("ref", required=False, shell_complete=complete_ref)
@json_option
@asynchronous
async def status(ref: str | None, as_json: bool) -> None:
    """Show one task and its open review, or list all, those that need you first."""
    from a2d2.interfaces.cli.terminal import out, print_json, tell
    from a2d2.interfaces.cli.views import task_table, task_total

    if ref is not None:
        await _show_task(ref, as_json)
        return
    tasks = open_tasks()
    statuses = await tasks.statuses()
    if as_json:
        print_json([task.public() for task in statuses])
    elif statuses:
        out.print(task_table(statuses, out.width))
        out.print(task_total(statuses, *tasks.total_spend()), soft_wrap=True)
        for task in statuses:
            if task.state.needs_person:
                tell(f"\n{task.ref}: {task.reason}")
    else:
        tell("There are no tasks yet. Start one with: a2d2 start ISSUE_URL")


@click.command(epilog=REF_HELP)
@ref_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the task is over.")
@click.option("--conversation", metavar="N", type=click.IntRange(min=1), help="Only this conversation, from 1.")
@click.option("--subagent", metavar="ID", help="That subagent's conversation instead.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list; with --follow, one object a line.")
@asynchronous
async def log(ref: str, follow: bool, conversation: int | None, subagent: str | None, as_json: bool) -> None:
    """Print the transcript, with every tool call and its result."""
    from contextlib import nullcontext

    from a2d2.interfaces.cli.keyboard import only_reading
    from a2d2.interfaces.cli.terminal import out, print_json
    from a2d2.interfaces.cli.transcript import Bookmark, in_full, read_on

    tasks, task = await open_task(ref)
    if conversation and conversation > task.conversation.number:
        raise Problem(f"{task.ref} has no conversation {conversation}. Its latest is {task.conversation.number}.")
    bookmark = Bookmark(tasks, first=conversation or 1, last=conversation, subagent=subagent)
    if subagent and not await tasks.entries(task, subagent):
        raise Problem(f"{task.ref} has no subagent {subagent}. Their IDs are in: a2d2 log {task.ref}")
    if as_json and not follow:
        print_json([line.public() for line in await bookmark.read(task, last_time=True)])
        return
    with only_reading(task.ref) if follow else nullcontext():
        async for line in read_on(bookmark, task, follow=follow):
            print_json(line.public(), indent=None) if as_json else out.print(in_full(line), soft_wrap=True)


@click.command(epilog=REF_HELP)
@ref_argument
@json_option
@asynchronous
async def diff(ref: str, as_json: bool) -> None:
    """Print the change so far, as a patch against the base."""
    from a2d2.adapters.git.diff import diff_so_far
    from a2d2.interfaces.cli.terminal import out, print_json, tell
    from a2d2.interfaces.cli.views import coloured_patch

    tasks, task = await open_task(ref)
    patch = await diff_so_far(tasks.home, tasks.settings, task)
    if as_json:
        print_json({"ref": task.ref, "base": task.base_commit, "diff": patch})
    elif not patch:
        tell(f"{task.ref} has changed nothing so far.")
    elif out.file.isatty():
        out.print(coloured_patch(patch), soft_wrap=True, end="")
    else:
        click.echo(patch, nl=False, color=True)  # unaltered, so that it applies


@click.command(epilog=REF_HELP)
@ref_argument
@click.option(
    "--state",
    "states",
    metavar="A,B",
    required=True,
    help="Any of running, waiting-human, waiting-event, rotate, paused, blocked, done and ended.",
)
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(min=0), help="Give up after this long.")
@click.option("--json", "as_json", is_flag=True, help="Print the task's status as JSON.")
@asynchronous
async def wait(ref: str, states: str, timeout: float | None, as_json: bool) -> None:
    """Wait until a task is in one of some states.

    Exits with 1 if the time runs out, or if the task is over and so never will be.
    """
    from a2d2.interfaces.cli.terminal import print_json

    wanted = _parse_states(states)
    tasks, task = await open_task(ref)
    task = await tasks.wait(task, lambda now: now.state in wanted, timeout)
    if task.state not in wanted:
        when = "is over" if task.state.over else f"is still not there after {timeout:g} s"
        raise Problem(f"{task.ref} {when}: it is {task.state}, not {' or '.join(wanted)}. {task.reason or ''}".strip())
    print_json(task.public()) if as_json else click.echo(task.state)


async def _show_task(ref: str, as_json: bool) -> None:
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.following import show_review
    from a2d2.interfaces.cli.lessons import tell_of_proposals
    from a2d2.interfaces.cli.terminal import out, print_json
    from a2d2.interfaces.cli.views import task_page

    tasks, task = await open_task(ref)
    if as_json:
        print_json(task.public())
        return
    out.print(task_page(task), soft_wrap=True)
    if task.review:
        await show_review(tasks, task, out)
    if task.reason:
        out.print(f"\n{plain(task.reason)}", soft_wrap=True)
    tell_of_proposals(tasks, task)


def _parse_states(text: str) -> "list[State]":
    from a2d2.domain.task.states import State
    from a2d2.domain.text.yaml_io import suggest

    names = [name.strip().lower() for name in text.split(",")]
    valid = [state.value for state in State]
    for name in names:
        if name not in valid:
            raise click.BadParameter(f"{name!r} is not a state. {suggest(name, valid)}", param_hint="--state")
    return [State(name) for name in names]
