"""`a2d2 panel`."""

import click


@click.command()
@click.option("--no-open", is_flag=True, help="Only print the link.")
def panel(no_open: bool) -> None:
    """Open the panel in your browser: what needs you, what is running, and what it has cost.

    The link logs in whoever opens it, so keep it to yourself.
    """
    import webbrowser

    from a2d2.adapters.service.control import ensure_service
    from a2d2.interfaces.cli.arguments import open_tasks

    tasks = open_tasks()
    link = ensure_service(tasks.home, tasks.settings).panel
    assert link, "every supervisor of this version has a panel"
    click.echo(link)
    if not no_open and not webbrowser.open(link):
        click.echo("No browser was found. Open the link yourself.", err=True)
