import asyncio
import socket
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from a2d2.adapters.temporal.embedded import liveness


@pytest.fixture
def server():
    return SimpleNamespace(pid=0, returncode=None, kill=Mock())


async def test_a_server_that_greets_no_connection_is_killed(server, monkeypatch):
    monkeypatch.setattr(liveness, "PROBE_SECONDS", 0.01)

    with socket.create_server(("127.0.0.1", 0)) as never_accepting:
        await liveness.kill_when_frozen(server, never_accepting.getsockname()[1])

    server.kill.assert_called_once()


async def test_a_server_that_greets_now_and_then_is_left_alone(server, monkeypatch):
    answers = [*[False] * (liveness.MISSES - 1), True] * 3

    async def greets(port):
        server.returncode = None if answers else 0
        return answers and answers.pop(0)

    monkeypatch.setattr(liveness, "PROBE_SECONDS", 0)
    monkeypatch.setattr(liveness, "_greets", greets)
    await asyncio.wait_for(liveness.kill_when_frozen(server, 0), 60)

    server.kill.assert_not_called()
