"""The panel's process. The supervisor starts it, and hands it the socket that it listens on."""

import argparse
import gc
import socket
from pathlib import Path

import uvicorn

from a2d2.adapters.service.record import last_record
from a2d2.config.home import Home
from a2d2.interfaces.panel.app import create_app


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m a2d2.interfaces.panel", description=__doc__)
    parser.add_argument("--supervised-in", metavar="HOME", type=Path, required=True)
    parser.add_argument("--listener", metavar="DESCRIPTOR", type=int, required=True)
    arguments = parser.parse_args()
    home = Home(arguments.supervised_in)
    record = last_record(home)
    assert record, "the supervisor records the service before it starts anything"
    config = uvicorn.Config(
        create_app(home, record.info),
        access_log=False,  # the login URL would be in it
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=1,  # an open page's stream never ends by itself
    )
    gc.freeze()
    print("ready", flush=True)
    uvicorn.Server(config).run([socket.socket(fileno=arguments.listener)])


if __name__ == "__main__":
    main()
