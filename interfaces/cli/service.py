"""Commands that start and stop the service."""

import os
import sys

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the addresses and process IDs as JSON.")
def up(as_json: bool) -> None:
    """Start the service in the background, unless it is running."""
    _bring_up(as_json=as_json, afresh=False)


@click.command()
def down() -> None:
    """Stop the service. Tasks carry on when it next starts.

    A command or model call that is under way gets 20 seconds to finish.
    """
    from a2d2.adapters.service.control import stop_service
    from a2d2.config.home import Home

    stopped = stop_service(Home.locate())
    click.echo(
        "The service has stopped. Start it with: a2d2 up" if stopped else "The service is not running.", err=True
    )


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the addresses and process IDs as JSON.")
def restart(as_json: bool) -> None:
    """Stop the service and start it again.

    A command or model call that is under way gets 20 seconds to finish.
    """
    _bring_up(as_json=as_json, afresh=True)


@click.command()
def serve() -> None:
    """Run the service in the foreground, until Ctrl-C."""
    _exec_as("serve")


@click.command()
def worker() -> None:
    """Run one more worker in the foreground, until Ctrl-C."""
    from a2d2.adapters.service.control import ensure_service
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings

    home = Home.locate()
    settings = load_settings(home)
    if not settings.temporal.address:
        ensure_service(home, settings)
    _exec_as("worker")


def _bring_up(*, as_json: bool, afresh: bool) -> None:
    from a2d2.adapters.service.control import ensure_service, stop_service
    from a2d2.adapters.temporal.embedded.privacy import OPEN_SERVER
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.interfaces.cli.terminal import print_json, warn

    home = Home.locate()
    settings = load_settings(home)  # first, so that broken settings leave a running service alone
    if afresh:
        stop_service(home)
    service = ensure_service(home, settings, with_worker=True)
    if as_json:
        print_json(service.model_dump(mode="json"))
        return
    click.echo("The service is running. Stop it with: a2d2 down", err=True)
    if service.temporal_is_open:
        warn(OPEN_SERVER)
    rows = {
        "Panel": service.panel,
        "Temporal": f"{service.temporal} (namespace {service.namespace})",
        "Temporal UI": None if service.temporal_is_open else service.temporal_ui,
        "Logs": home.logs,
    }
    for label, value in rows.items():
        if value:
            click.echo(f"{label:<13}{value}")


def _exec_as(role: str) -> None:
    from a2d2.adapters.service.processes import service_command

    os.execv(sys.executable, service_command(role))
