"""`a2d2 demo`: runs a sample task for a new user."""

import click


@click.command()
@click.option("--yes", is_flag=True, help="Answer, approve and merge without asking, as it does with no terminal.")
@click.option("--model", metavar="ROUTE", help="A real model in place of the script, with your providers and keys.")
def demo(yes: bool, model: str | None) -> None:
    """See a whole task run on a sample repository, with no account, key or settings.

    A question, a review, a rotation, a worker killed and recovered, the check and the merge. Everything is real but
    the model, which is scripted. It works in a temporary folder, and leaves nothing running.
    """
    from a2d2.interfaces.cli.keyboard import keyboard
    from a2d2.interfaces.cli.prompts import PromptAborted
    from a2d2.interfaces.cli.terminal import interactive
    from a2d2.interfaces.demo.tour import run_demo

    try:
        with keyboard.held():
            run_demo(model, attended=interactive() and not yes)
    except (KeyboardInterrupt, PromptAborted, click.Abort):
        click.echo("\nThe demo is stopped, and its folder and processes are gone.", err=True)
        raise SystemExit(130) from None
