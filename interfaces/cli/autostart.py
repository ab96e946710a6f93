"""`a2d2 service`: starting the service at login."""

from typing import TYPE_CHECKING

import click

from a2d2.domain.errors import Problem

if TYPE_CHECKING:
    from a2d2.config.home import Home


@click.group()
def service() -> None:
    """Start the service at login, so that tasks carry on after a reboot."""


@service.command()
def install() -> None:
    """Write a systemd user unit or a launchd agent for this home.

    It takes effect at the next login, with the PATH, proxies and certificates that you have now and the keys in the
    home's .env. `up`, `down` and `restart` work as before. Run it again after moving a2d2 or changing those.
    """
    from a2d2.config.home import Home

    _install(Home.locate())


@service.command()
def uninstall() -> None:
    """Remove it. A running service goes on until `a2d2 down`."""
    from a2d2.adapters.service.autostart import uninstall_autostart
    from a2d2.config.home import Home
    from a2d2.interfaces.cli.terminal import tell

    file = uninstall_autostart(Home.locate())
    tell(f"Removed {file}. The service no longer starts at login." if file else "The service was not installed.")


def offer_to_install(home: "Home") -> None:
    """Offers to install the service, once per home and only where supported. A failure only warns."""
    from a2d2.adapters.service.autostart import autostart_state
    from a2d2.interfaces.cli.keyboard import confirm
    from a2d2.interfaces.cli.terminal import interactive, tell, warn

    asked = home.path / "service-offered"
    try:
        if not interactive() or asked.exists() or autostart_state(home) != "absent":
            return
        asked.touch()
        if confirm("Start a2d2 at login, so that tasks carry on after a reboot?", default=True):
            _install(home)
        else:
            tell("If you change your mind: a2d2 service install")
    except Problem as problem:
        warn(f"{problem}\nTry again with: a2d2 service install")


def _install(home: "Home") -> None:
    from a2d2.adapters.service.autostart import install_autostart
    from a2d2.interfaces.cli.terminal import tell

    file = install_autostart(home)
    tell(f"Wrote {file}. From your next login on, the service starts by itself, with the keys in {home.secrets_file}.")
    if file.suffix == ".service":
        tell("To have it start at boot and outlive your logout too: loginctl enable-linger")
