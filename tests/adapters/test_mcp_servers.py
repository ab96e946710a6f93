import sys
from contextlib import aclosing
from pathlib import Path

import psutil
import pytest

from a2d2.adapters.mcp_servers import Servers, offered_name
from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from a2d2.config.settings import McpServer
from a2d2.domain.errors import Problem
from tests.support.model.rules import NAME

SERVER = Path(__file__).parents[1] / "support" / "mcp_server.py"


def servers_of(folder, *command, env=()):
    settings = {"stock": McpServer(command=tuple(map(str, command)), env=env)}
    return aclosing(Servers(settings, Secrets(Home(folder))))


async def test_a_server_outlasts_a_bad_call_and_is_replaced_after_a_crash_or_a_hang(tmp_path):
    async with servers_of(tmp_path, sys.executable, SERVER, tmp_path) as servers:

        async def call(tool, seconds=60, **arguments):
            name = offered_name("stock", tool)
            return await (await servers.owner_of(name)).call(
                name, arguments, seconds, lambda data, _: f"[{data.decode()}]"
            )

        await call("items.reserve", item="nut")
        assert (await call("items.reserve"))[1]
        assert await call("items.reserve", item="bolt") == ("Reserved: nut, bolt", False)
        assert await call("photos") == ("[shelf]\n" * 10 + "[The image cannot be shown.]", False)
        with pytest.raises(Problem, match=r"(?s)`stock` failed during the call.*out of shelves"):
            await call("crash")
        assert await call("items.reserve", item="pin") == ("Reserved: pin", False)
        with pytest.raises(Problem, match="no answer in 2 s"):
            await call("order", seconds=2)

    assert not psutil.pid_exists(int((tmp_path / "orders").read_text()))


@pytest.mark.parametrize(
    ("command", "env", "cause"),
    [
        (["no-such-program"], (), "did not start.*no-such-program"),
        (["sh", "-c", "echo no licence >&2"], (), "(?s)did not start.*no licence"),
        (["true"], ("STOCK_KEY",), "needs STOCK_KEY"),
    ],
)
async def test_a_server_that_cannot_start_says_why(tmp_path, command, env, cause):
    async with servers_of(tmp_path, *command, env=env) as servers:
        with pytest.raises(Problem, match=cause):
            await servers.open("stock")


def test_every_tool_gets_a_name_of_its_own_that_providers_accept():
    names = {offered_name("stock", tool) for tool in ("a.b", "a_b", "a/b", "查", "x" * 99, "x" * 98)}

    assert len(names) == 6
    assert all(map(NAME.fullmatch, names))
