"""`a2d2 clean`: frees the disk space of finished tasks."""

from typing import TYPE_CHECKING

import click

from a2d2.interfaces.cli.arguments import json_option, open_tasks

if TYPE_CHECKING:
    from a2d2.adapters.cleaning import Disused


@click.command()
@click.option("--yes", is_flag=True, help="Also remove those that may hold unpushed work, without asking.")
@json_option
def clean(yes: bool, as_json: bool) -> None:
    """Remove the clones of tasks that are over, those that no task owns, and unused cached environments.

    It asks about each that may hold unpushed work; without a terminal it names those and keeps them. Live tasks,
    transcripts, documents and branches are left alone.
    """
    import asyncio

    from rich.filesize import decimal

    from a2d2.adapters.cleaning import find_disused, find_unused_cache, remove, workspace_folders
    from a2d2.config.home import Home
    from a2d2.interfaces.cli.terminal import print_json, tell

    home = Home.locate()
    found = asyncio.run(find_disused(open_tasks())) if workspace_folders(home) else []
    found += asyncio.run(find_unused_cache(home)) if home.environments.exists() else []
    removed = []
    for each in found:
        if _may_remove(each, yes=yes) and remove(home, each.folder):
            removed.append(each)
            tell(f"Removed {_name(each)}: {decimal(each.size_bytes)}")
    kept, freed = (
        [each for each in found if each.risk and each not in removed],
        sum(each.size_bytes for each in removed),
    )
    if as_json:
        listed = {"removed": removed, "kept": kept}
        shown = {key: [each.model_dump(mode="json") for each in group] for key, group in listed.items()}
        print_json(shown | {"freed_bytes": freed})
    else:
        click.echo(f"Freed {decimal(freed)}." if found else "There is nothing to clean.")
    if kept:
        tell(f"Kept {len(kept)} that may hold unpushed work. To remove even those: a2d2 clean --yes")


def _may_remove(workspace: "Disused", *, yes: bool) -> bool:
    from a2d2.interfaces.cli.keyboard import confirm
    from a2d2.interfaces.cli.terminal import interactive, warn

    if workspace.risk is None:
        return True
    warn(f"{_name(workspace)}: {workspace.risk}.")
    return yes or (interactive() and confirm("Remove it?", default=False))


def _name(workspace: "Disused") -> str:
    return f"{workspace.folder} ({workspace.ref})" if workspace.ref else str(workspace.folder)
