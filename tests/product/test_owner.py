"""Only the user who runs the service reaches its Temporal server."""

import os
import subprocess

import httpx
import psutil

from a2d2.adapters.temporal.embedded.program import ensure_server_program
from tests.product.test_demo import refuse_bubblewrap
from tests.product.test_service import port_of
from tests.support.installed import A2d2
from tests.support.second_user import GRPC_GREETING, first_bytes, needs_root


def open_ports(service):
    """The ports of the server and its children that are in this process's network."""
    server = psutil.Process(service["pids"]["temporal"])
    sockets = [each for process in (server, *server.children()) for each in process.net_connections()]
    return {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}


def test_the_server_has_one_port_where_the_plain_command_line_works(service):
    info = service.json("up")
    command = [ensure_server_program(service.home).path, "workflow", "list", "--address", info["temporal"]]

    subprocess.run(command, env=service.env, check=True, capture_output=True)

    assert open_ports(info) == {("127.0.0.1", port_of(info["temporal"]))}
    assert (service.home.run / "temporal-ui.sock").stat().st_mode & 0o077 == 0


@needs_root
def test_another_user_reaches_neither_the_server_nor_the_panel_even_with_the_link(service):
    info = service.json("up")
    port, ui = port_of(info["temporal"]), httpx.URL(info["temporal_ui"])
    login = b"GET %s HTTP/1.1\r\nHost: %s\r\n\r\n" % (ui.raw_path, ui.netloc)

    assert first_bytes(port, GRPC_GREETING, user=os.geteuid())
    assert not first_bytes(port, GRPC_GREETING, user="nobody")
    assert first_bytes(ui.port, login, user=os.geteuid()) == b"HTTP/1.1 303"
    assert first_bytes(ui.port, login, user="nobody") == b"HTTP/1.1 403"


def test_where_others_cannot_be_kept_out_it_starts_only_if_the_user_accepts_that(tmp_path):
    with A2d2(tmp_path) as a2d2:
        refuse_bubblewrap(a2d2)
        refusal = a2d2.run("up", check=False)
        assert refusal.returncode == 1
        assert all(each in refusal.stderr for each in ("bwrap:", "temporal.address", "accept_open_server: true"))
        assert not a2d2.home.temporal_file.exists()

        a2d2.configure({"temporal": {"accept_open_server": True}})
        assert "Any user of this machine" in a2d2.run("up").stderr

        # A web page can speak only HTTP, and finds neither the web interface nor the API.
        for address in open_ports(a2d2.json("up")):
            request = b"GET /api/v1/namespaces HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n\r\n" % address.port
            assert first_bytes(address.port, request, user=os.geteuid()) != b"HTTP/1.1 200"

        a2d2.configure({})
        assert a2d2.run("up", check=False).stderr == refusal.stderr
