"""Commands that back the home up and restore it."""

from pathlib import Path

import click

ELSEWHERE = {
    "temporal.address": "Where each task stands is kept by your Temporal cluster",
    "journal.url": "Conversations, approved texts and spend are kept in your journal database",
}


@click.command()
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--with-secrets", is_flag=True, help="Include the home's .env, with its keys and tokens in plain text.")
def backup(path: Path, with_secrets: bool) -> None:
    """Save all tasks and settings in one archive. Tasks may be running."""
    from rich.filesize import decimal

    from a2d2.adapters.backup.backup import back_up
    from a2d2.config.home import Home
    from a2d2.config.loading import current_settings
    from a2d2.interfaces.cli.terminal import spinner, tell, warn

    home = Home.locate()
    settings, _ = current_settings(home, None)
    with spinner("Backing up. Tasks wait between steps meanwhile."):
        made = back_up(home, settings, path, with_secrets=with_secrets)
    tell(f"Saved {home.path} in {path} ({decimal(path.stat().st_size)}). Only you can read it.")
    if made.manifest.has_secrets:
        tell("Your .env is in it, with its keys and tokens in plain text.")
    else:
        tell("Your .env is not in it." + ("" if with_secrets else " To include it, add --with-secrets."))
    for setting in made.manifest.elsewhere:
        warn(f"{ELSEWHERE[setting]} ({setting}) and not in this archive. Back that up yourself, with the service down.")
    for name in made.unreadable:
        warn(f"{name} cannot be read, and was left out.")


@click.command()
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
def restore(path: Path) -> None:
    """Unpack a backup into an empty home."""
    from a2d2.adapters.backup import backup
    from a2d2.config.home import Home
    from a2d2.interfaces.cli.terminal import spinner, tell, warn

    home = Home.locate()
    with spinner("Restoring."):
        manifest = backup.restore(path, home)
    tell(f"Restored {home.path} as it was on {manifest.made_at.astimezone():%Y-%m-%d at %H:%M}.")
    if not manifest.has_secrets:
        tell(f"The backup has no .env. Put your keys and tokens in {home.secrets_file}, or in the environment.")
    for setting in filter(manifest.elsewhere.__contains__, ELSEWHERE):
        warn(f"{ELSEWHERE[setting]} ({setting}). Restore that to the same moment yourself.")
    if manifest.home != str(home.path):
        tell(f"Make sure that no service runs in {manifest.home}, or both would work on the same issues.")
    tell("To let the tasks go on: a2d2 up")
