"""Our client, against a relay of another make that does as each test says."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from websockets.asyncio.server import serve

from a2d2.adapters.relay import stream as streams
from a2d2.adapters.relay.client import Denied, NotInstalled, ask_ticket, is_private
from a2d2.adapters.relay.sharing import use_stream
from a2d2.adapters.relay.stream import Stream
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from a2d2.config.settings import ForgeSettings
from a2d2.domain.errors import Unavailable
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.forge.refs import Repository
from tests.support.loopback import LoopbackServer, Reply

FORGE = ForgeSettings(kind="gitea", url="http://127.0.0.1:1", token_env="SHOP_TOKEN")
SHOP = Repository(kind="gitea", url=FORGE.url, owner="acme", name="shop")
RED = {
    "number": 7,
    "state": "open",
    "draft": False,
    "headSha": "a",
    "mergedAt": None,
    "checks": "error",
    "review": None,
}


class Booth(LoopbackServer):
    def __init__(self, home):
        super().__init__()
        self.requests, self.secrets = [], Secrets(home)
        self.secrets.save("SHOP_TOKEN", "sesame")
        settings = load_settings(home)
        self.settings = settings.but(forges=(FORGE,), relay=settings.relay.but(url=self.url))

    def gives(self, status, **body):
        self.reply = Reply(status, json.dumps(body).encode())

    def answer(self, request):
        self.requests.append(request)
        return self.reply

    async def ask(self):
        return await ask_ticket(self.settings, self.secrets, SHOP)


@pytest.fixture
def booth(tmp_path):
    with Booth(Home(tmp_path)) as booth:
        yield booth


@pytest.fixture
async def sockets(booth):
    """Each connection, as it is made."""
    made = asyncio.Queue()

    async def hold(socket):
        made.put_nowait(socket)
        await socket.wait_closed()

    async with serve(hold, "127.0.0.1", 0) as server:
        booth.gives(200, streamUrl=f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/any?ticket=1")
        yield made


@asynccontextmanager
async def live(booth, sockets):
    stream = Stream(booth.ask)
    stream.watch([7])
    running = asyncio.create_task(stream.run())
    socket = await sockets.get()
    assert json.loads(await socket.recv()) == {"type": "watch", "prs": [7]}
    await socket.send(json.dumps({"type": "snapshot", "prs": [RED]}))
    await stream.changed.wait()
    yield stream, socket, stream.take()
    running.cancel()
    await asyncio.wait([running])


@pytest.mark.parametrize(
    ("status", "body", "error", "words"),
    [
        (409, {"message": "No.", "installUrl": "https://example.invalid/add"}, NotInstalled, "example.invalid/add"),
        (401, {"message": "sesame is\nstale"}, Denied, "… is stale"),
        (403, {}, Denied, "Forbidden"),
        (302, {}, Unavailable, "302"),
        (200, {}, Unavailable, "no ticket"),
    ],
)
async def test_each_refusal_of_a_ticket_says_who_can_mend_it(booth, status, body, error, words):
    booth.gives(status, **body)
    with pytest.raises(error, match=words):
        await booth.ask()
    [request] = booth.requests
    assert (request.url.path, request.json()) == ("/v1/tickets", {"repo": "acme/shop"})
    assert request.headers["Authorization"] == "Bearer sesame"


async def test_a_relay_is_never_shown_the_token_of_another_forge(booth):
    booth.settings = booth.settings.but(forges=(FORGE, FORGE.but(url="http://127.0.0.1:2")))
    with pytest.raises(Denied, match=r"relay\.forge"):
        await booth.ask()
    assert not booth.requests


def test_only_tls_and_loopback_are_private():
    assert all(map(is_private, ["https://example.invalid", "ws://localhost:1/a", "http://[::1]:1", "http://127.0.0.1"]))
    assert not any(map(is_private, ["http://example.invalid", "ws://127.0.0.1.invalid", "http://localhost@a.invalid"]))


async def test_frames_are_heard_and_noise_is_not(booth, sockets):
    async with live(booth, sockets) as (stream, socket, heard):
        red = Pull(number=7, url="", state="open", head_sha="a", checks="failure")
        assert (heard.reconnected, heard.fingerprints, heard.numbers) == (True, {7: red.fingerprint}, set())
        assert heard.fingerprints[7] == red.but(mergeable=True).fingerprint, "The next poll would ring its task again."
        for text in ("{", '{"type": "dance"}', '{"type": "pr", "pr": {"number": 3}}', '{"type": "error", "code": "x"}'):
            await socket.send(text)
        await socket.send(json.dumps({"type": "pr", "pr": RED}))
        await stream.changed.wait()
        assert (stream.take().numbers, stream.error) == ({7}, None)
        await socket.send(json.dumps({"type": "error", "code": "not_installed", "message": "Gone."}))
        await stream.changed.wait()
        assert "not installed" in stream.error


async def test_an_expired_ticket_is_replaced_without_an_error(booth, sockets):
    async with live(booth, sockets) as (stream, socket, _):
        await socket.close(4001)
        second = await sockets.get()
        assert json.loads(await second.recv()) == {"type": "watch", "prs": [7]}
        assert (stream.error, len(booth.requests)) == (None, 2)


async def test_a_relay_that_answers_no_ping_is_left(booth, sockets, monkeypatch):
    async with live(booth, sockets) as (stream, socket, _):
        monkeypatch.setattr(streams, "PING_SECONDS", 0.01)
        monkeypatch.setattr(streams, "PONG_SECONDS", 2)
        await socket.close(4001)
        second = await sockets.get()
        assert [await second.recv(), await second.recv()][1] == "ping"
        await stream.changed.wait()
        assert "stopped answering" in stream.error


async def test_the_next_listener_takes_over_the_socket(booth, sockets):
    def listen(*pulls):
        async def job(stream):
            stream.watch(pulls)
            await asyncio.Future()

        return asyncio.create_task(use_stream(booth.settings, booth.secrets, SHOP, job))

    first = listen(7, 8)
    socket = await sockets.get()
    await socket.recv()
    second = listen(8, 9)
    await first
    frames = [json.loads(await socket.recv()) for _ in range(2)]
    assert frames == [{"type": "watch", "prs": [9]}, {"type": "unwatch", "prs": [7]}]
    second.cancel()
    await socket.wait_closed()
    assert (socket.close_code, len(booth.requests)) == (1000, 1)
