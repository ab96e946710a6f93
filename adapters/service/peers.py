"""Asks Linux which user is at the other end of a loopback TCP connection. See sock_diag(7)."""

import socket
import struct
from contextlib import suppress

NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
NLM_F_REQUEST = 1
TCP_ESTABLISHED, TCP_FIN_WAIT1, TCP_FIN_WAIT2 = 1, 4, 5
ALL = 0xFFFFFFFF

HEADER = struct.Struct("=IHHII")  # nlmsghdr: length, type, flags, sequence, sender
REQUEST = struct.Struct("=BBxxI4s16s16sIII")  # inet_diag_req_v2: family, protocol, states, then the socket's identity
ANSWER = struct.Struct("=xBxx48x12xII")  # of inet_diag_msg: state, user, inode

Address = tuple[str, int]


class Peers:
    """It sees the network and the user IDs of the place where it was made, even after its process has moved."""

    def __init__(self) -> None:
        self._kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG)

    def user(self, client: Address, server: Address) -> int | None:
        """The user who made the client's socket, or None if no process has it open. Not for two threads at once.

        This lookup for IPv4 also finds an IPv6 socket that is connected to a mapped address.
        """
        with suppress(OSError):
            ports = struct.pack("!HH", client[1], server[1])
            hosts = socket.inet_aton(client[0]), socket.inet_aton(server[0])
            request = REQUEST.pack(socket.AF_INET, socket.IPPROTO_TCP, ALL, ports, *hosts, 0, ALL, ALL)
            self._kernel.send(
                HEADER.pack(HEADER.size + REQUEST.size, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0) + request
            )
            answer = self._kernel.recv(8192)
            if HEADER.unpack_from(answer)[1] == SOCK_DIAG_BY_FAMILY:
                state, user, inode = ANSWER.unpack_from(answer, HEADER.size)
                # A closed socket has no inode, and shows as root's. With no such connection, a listener may be found.
                if inode and state in (TCP_ESTABLISHED, TCP_FIN_WAIT1, TCP_FIN_WAIT2):
                    return int(user)
        return None

    def can_tell(self) -> bool:
        """Whether this kernel answers at all, which one built without `tcp_diag` does not."""
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            socket.create_connection(listener.getsockname()) as end,
        ):
            return self.user(end.getsockname(), end.getpeername()) is not None

    def close(self) -> None:
        self._kernel.close()
