"""The command that moves the journal to PostgreSQL."""

import click

from a2d2.domain.errors import Problem


@click.group()
def journal() -> None:
    """Move the journal to PostgreSQL."""


@journal.command()
@click.argument("url")
def move(url: str) -> None:
    """Copy the SQLite journal into an empty PostgreSQL database.

    URL is postgresql://USER@HOST:PORT/DATABASE. The password is read from PGPASSWORD, in the home's .env or the
    environment. The service must be down. The SQLite file is left as it is.
    """
    from a2d2.adapters.journal.journal import Journal
    from a2d2.adapters.journal.moving import copy_journal
    from a2d2.adapters.journal.opening import open_database
    from a2d2.adapters.service.record import running
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.interfaces.cli.terminal import spinner, tell

    home = Home.locate()
    settings = load_settings(home)
    if settings.journal.on_postgres:
        raise Problem(f"`journal.url` in {home.settings_file} names PostgreSQL already. Set it only after the move.")
    if running(home):
        raise Problem("The service is running, and would go on writing to the old journal. First run: a2d2 down")
    source, target = Journal.open(home, settings).database, open_database(home, url, named="That URL")
    with spinner("Copying."):
        counts = copy_journal(source, target)
    tell(f"Copied {source} to {target}. Both have {sum(counts.values()):,} rows, table for table.")
    tell(f"Now set `journal.url` to that URL in {home.settings_file}, and run: a2d2 up")
