"""Where the embedded server's web interface is. It has no login, so people reach it only through the panel."""

import os
from pathlib import Path

from a2d2.config.home import Home

IN_PANEL = "/temporal"
SERVED_AT = "/a2d2-temporal-ui"
"""The path that the server is told. The panel's real path is secret, and every user can read a command line."""


def ui_socket(home: Home) -> Path:
    """Relative, since a socket's path holds about 100 bytes. The service's processes run in the home."""
    return Path(os.path.relpath(home.run / "temporal-ui.sock"))


def ui_login_url(panel_login_url: str) -> str:
    return panel_login_url.replace("/?", f"{IN_PANEL}/?")
