"""The focus stack of a task's main conversation. It is a file, so this needs no worker."""

import click

from a2d2.interfaces.cli.arguments import REF_HELP, asynchronous, json_option, open_task, ref_argument


@click.command(epilog=REF_HELP)
@ref_argument
@click.argument("action", required=False, metavar="[done TEXT | clear]", type=click.Choice(["done", "clear"]))
@click.argument("text", required=False, metavar="")
@json_option
@asynchronous
async def focus(ref: str, action: str | None, text: str | None, as_json: bool) -> None:
    """Show the goals that the model has set itself, complete the top one, or clear them.

    Completed and cleared goals go to the history. The model sees the change when it next reads the stack.
    """
    from a2d2.adapters.focus import FocusStacks, word_focus
    from a2d2.config.loading import settings_of
    from a2d2.config.projects import project_folder
    from a2d2.config.wording import load_wording
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.terminal import out, print_json, warn

    if (action == "done") != (text is not None):
        raise click.UsageError('Only `done` takes a text, and it needs one: a2d2 focus REF done "CONCLUSION"')
    tasks, task = await open_task(ref)
    tasks.require_here(task, "The focus stack")
    repository, conversation = task.assignment.ref.repository, task.conversation.id
    project, settings = project_folder(tasks.home, repository), settings_of(tasks.home, repository)
    stacks = FocusStacks(project, settings.focus)
    word = load_wording(tasks.home, project, settings.language, ref=task.ref)
    if text is not None:
        reading = stacks.complete(conversation, text)
    else:
        reading = stacks.clear(conversation, word("focus.cleared")) if action else stacks.read(conversation)
    if reading.warning:
        warn(reading.warning)
    if as_json:
        print_json(reading.focus.model_dump(mode="json", by_alias=True))
    else:
        out.print(plain(word_focus(reading.focus, word)), soft_wrap=True)
