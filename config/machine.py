"""The name of this home among the machines that share a journal."""

import socket
from secrets import token_hex

from a2d2.config.files import locked, read_if_present, write_text
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.names import TASK_QUEUE


def machine_name(home: Home, settings: Settings) -> str:
    """The machine's name, which is also its task queue. It is stored in the home, because the home has the clones."""
    if not settings.shared:
        return TASK_QUEUE
    home.create()
    with locked(home.machine_file):
        if not (name := (read_if_present(home.machine_file) or "").strip()):
            write_text(home.machine_file, name := f"{TASK_QUEUE}@{socket.gethostname()}-{token_hex(3)}")
    return name
