"""The only way into the embedded server's network. It relays the connections of the owner's processes, and no others.

Every call to Temporal crosses it, so it uses blocking sockets and threads, and imports little.
"""

import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

LOOPBACK = "127.0.0.1"
CHUNK_BYTES = 64 * 1024
RETRY_SECONDS = 0.02


def wait_for_port(port: int) -> None:
    while not is_listening(port):
        time.sleep(RETRY_SECONDS)


def is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False


def forward(listener: socket.socket, port: int, admits: Callable[[socket.socket], bool] | None = None) -> None:
    """Relays each connection to that port of this process's own loopback, for ever."""
    while True:
        try:
            client, _ = listener.accept()
        except OSError as error:  # out of descriptors, for one
            print(f"The forwarder cannot accept a connection: {error}", file=sys.stderr)
            time.sleep(1)
            continue
        if admits is None or admits(client):
            in_background(_relay, client, port)
        else:
            client.close()


def in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _relay(client: socket.socket, port: int) -> None:
    with client, suppress(OSError), socket.create_connection((LOOPBACK, port)) as server:
        for end in client, server:
            if end.family == socket.AF_INET:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answers = in_background(_copy, server, client)
        _copy(client, server)
        answers.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    try:
        while data := source.recv(CHUNK_BYTES):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
    except OSError:
        for end in source, target:  # so that the other direction ends too
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
