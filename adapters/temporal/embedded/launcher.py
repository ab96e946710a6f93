"""Becomes the embedded server, in a network of its own, with the forwarder as its child.

    launcher BUBBLEWRAP LISTENER UI_LISTENER REPORT COMMAND...

The three in the middle are descriptors: two sockets that listen outside, and one that gets a line once the server
is up and that closes when the forwarder ends. With only BUBBLEWRAP, it tests that this machine allows all that.
"""

import os
import select
import socket
import sys
from contextlib import suppress

from a2d2.adapters.service.peers import Peers
from a2d2.adapters.temporal.embedded.forwarder import forward, in_background, wait_for_port
from a2d2.adapters.temporal.embedded.namespace import enter_new_network

UI_PORT = 8233
"""Inside the network. The server's own port is the same inside as outside."""


def main(bubblewrap: str, *arguments: str) -> None:
    owner, peers = os.geteuid(), Peers()  # first, since both are about the outside
    if not peers.can_tell():
        raise OSError("this kernel does not say which user has made a connection (it lacks tcp_diag)")
    enter_new_network(bubblewrap)
    if not arguments:
        return
    descriptors, command = [int(each) for each in arguments[:3]], arguments[3:]
    server_gone, server_alive = os.pipe()
    if os.fork():
        for descriptor in descriptors:
            os.close(descriptor)
        os.set_inheritable(server_alive, True)
        os.execv(command[0], command)
    os.close(server_alive)
    in_background(_serve, owner, peers, *descriptors)
    select.select([server_gone], [], [])
    os._exit(0)


def _serve(owner: int, peers: Peers, listening: int, ui_listening: int, report: int) -> None:
    def is_owner(client: socket.socket) -> bool:
        with suppress(OSError):
            return peers.user(client.getpeername(), client.getsockname()) == owner
        return False

    try:
        listener = socket.socket(fileno=listening)
        port = listener.getsockname()[1]
        # Until both are open, clients wait in the queue. A refused one would wait out a second of back-off.
        wait_for_port(port)
        wait_for_port(UI_PORT)
        in_background(forward, socket.socket(fileno=ui_listening), UI_PORT)  # a file that only the owner can open
        with suppress(ConnectionError):  # an orphan works on
            os.write(report, b"ready\n")
        forward(listener, port, is_owner)
    except Exception as error:
        print(f"Error: the forwarder failed: {error!r}", file=sys.stderr)
    os._exit(1)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"Error: {error}")
