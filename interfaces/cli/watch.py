"""`a2d2 watch`: commands on the issues of a repository."""

import click

from a2d2.interfaces.cli.arguments import asynchronous, open_tasks


@click.command()
@click.argument("source")
@click.option("--off", is_flag=True, help="Stop watching, except for tasks under way and recent merges.")
@asynchronous
async def watch(source: str, off: bool) -> None:
    """Watch a repository's issues for `/a2d2 start`.

    SOURCE is owner/repo or a repository's URL. Only people with write access are obeyed. A repository that has had a
    task is watched already.
    """
    import os
    from pathlib import Path

    from a2d2.adapters.forges.locate import locate_repository
    from a2d2.interfaces.cli.terminal import tell

    tasks = open_tasks()
    repository = locate_repository(source, Path.cwd(), tasks.settings)
    await tasks.watch(repository, None if off else os.environ.get("PATH", os.defpath))
    if off:
        tell(f"No longer watching for `/a2d2 start` in {repository}.")
    else:
        tell(f"Watching {repository}. To start a task, comment on its issue: /a2d2 start")
