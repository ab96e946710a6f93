import os
import socket
from contextlib import closing

import pytest

from a2d2.adapters.service.peers import Peers


@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::ffff:127.0.0.1")])
def test_a_connection_has_a_user_only_while_its_client_holds_it(family, host):
    with closing(Peers()) as peers, socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(family) as client:
        client.connect((host, listener.getsockname()[1]))
        accepted, address = listener.accept()
        with accepted:
            assert peers.user(address, accepted.getsockname()) == os.geteuid()
            client.close()  # what it has sent can still be read, and the kernel now lists its socket as root's
            assert peers.user(address, accepted.getsockname()) is None


def test_a_listener_is_not_taken_for_a_client_that_has_gone():
    with closing(Peers()) as peers, socket.create_server(("127.0.0.1", 0)) as listener:
        assert peers.user(listener.getsockname(), ("127.0.0.1", 1)) is None
