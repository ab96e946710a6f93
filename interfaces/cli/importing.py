"""The command that brings over a project's earlier tasks."""

from pathlib import Path

import click

from a2d2.interfaces.cli.arguments import json_option


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@json_option
def import_(path: Path, as_json: bool) -> None:
    """Copy tasks, handoffs, focus stacks and prompts from a project's .dsh folder.

    .dsh is the folder of DeepSeek Harness, another agent runtime. PATH is the project. The copies go to its .a2d2,
    where no file is replaced, and .dsh is only read. Starting an imported task goes on from its latest handoff.
    """
    from a2d2.adapters.importing import find_source, import_project
    from a2d2.domain.text.escapes import plain
    from a2d2.interfaces.cli.generated import explaining_ignored
    from a2d2.interfaces.cli.terminal import print_json, tell

    source = find_source(path)
    project = _project_folder(source.parent.resolve())
    with explaining_ignored(project):
        imported = import_project(source, project)
    if as_json:
        print_json(imported.model_dump(mode="json"))
        return
    lines = [
        *(f"copied   {each}" for each in imported.copied),
        *(f"present  {each}" for each in imported.present),
        *(f"left     {each.path}: {each.reason}" for each in imported.left),
    ]
    for line in lines:
        click.echo(plain(line))
    counts = f"{len(imported.copied)} copied, {len(imported.present)} there already, {len(imported.left)} left"
    tell(f"From {imported.source} to {imported.target}: {counts}.")


def _project_folder(folder: Path) -> Path:
    """Returns the folder to import into. Tasks read only the checkout that first claimed their repository."""
    from a2d2.adapters.forges.locate import checkout_repositories, checkout_root
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.config.projects import claim_project

    home, checkout = Home.locate(), checkout_root(folder)
    if checkout is None:
        return folder
    repositories = checkout_repositories(checkout, load_settings(home, checkout))
    return claim_project(home, repositories[0], checkout) if repositories else checkout
