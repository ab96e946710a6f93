"""Each client, behind a proxy and a private authority. The proxy leads every name to the test's own server."""

import asyncio
import os
import socket
from contextlib import AsyncExitStack
from ipaddress import ip_address

import httpx
import pytest

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.forges.http.transport import Transport
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.remotes import follow_redirects
from a2d2.adapters.models.chat import Chat
from a2d2.adapters.models.routes import routes_for
from a2d2.adapters.network import transport, trust
from a2d2.adapters.network.proxy import Policy, serve_proxy
from a2d2.adapters.network.upstream import upstream_for_url
from a2d2.adapters.network.user_settings import sandbox_network_settings
from a2d2.adapters.network.variables import NetworkRefused
from a2d2.adapters.notifications import notify
from a2d2.adapters.programs import install_prefix
from a2d2.adapters.relay.client import ask_ticket
from a2d2.adapters.relay.stream import Stream
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.forge.refs import Repository
from tests.adapters.models.entries import told
from tests.support.loopback import LoopbackServer, Reply
from tests.support.network import Authority, connect_greeting, serving, socks_greeting

URL = "https://inside.test"
LOOPBACK = [ip_address("127.0.0.1")]
SETTINGS = f"""
forges: [{{kind: gitea, url: "{URL}", token_env: INSIDE_TOKEN}}]
relay: {{url: "{URL}"}}
providers:
  openai: {{base_url: "{URL}/v1", api_key_env: INSIDE_TOKEN}}
  anthropic: {{base_url: "{URL}/v1", api_key_env: INSIDE_TOKEN}}
"""


class Server(LoopbackServer):
    requests = 0

    def answer(self, request):
        self.requests += 1
        return Reply(404, b"{}")


class Company:
    def __init__(self, folder, stack, caplog):
        self.folder, self.stack, self.caplog = folder, stack, caplog
        self.secrets, self.authority = Secrets(Home(folder / "home")), Authority(folder)
        self.secrets.save("INSIDE_TOKEN", "sesame")
        self.secrets.home.settings_file.write_text(SETTINGS)
        self.settings, self.server = load_settings(self.secrets.home), stack.enter_context(Server())

    async def use_proxy(self, scheme, login="me:p%40ss", signed_for=("inside.test", "conda.anaconda.org")):
        https = serving(None, self.server.server_port, self.authority.server_context(*signed_for))
        proxy = serving(
            socks_greeting if scheme == "socks5" else connect_greeting,
            await self.stack.enter_async_context(https),
            self.authority.server_context("localhost") if scheme == "https" else None,
        )
        self.secrets.save("all_proxy", f"{scheme}://{login}@localhost:{await self.stack.enter_async_context(proxy)}")

    def trust(self):
        self.secrets.save("SSL_CERT_FILE", str(self.authority.file))

    async def failure(self, client):
        """What the client makes of the network, or beyond that of the server's 404."""
        try:
            await getattr(self, client)()
        except Problem as problem:
            return problem
        return None

    async def forge(self):
        api = Transport(TokenSource.of(self.settings.forges[0], self.settings, self.secrets))
        self.stack.push_async_callback(api.aclose)
        await api.get("/user", dict)

    async def model(self, route="openai/own"):
        chat = Chat(*routes_for("ceo", self.settings, self.secrets, route=route), self.secrets, system="", cache_key="")
        self.stack.push_async_callback(chat.aclose)
        await chat.ask([told("Hello.")], [])

    async def claude(self):
        await self.model("anthropic/own")

    async def git(self):
        await Bare(self.folder / "bare").branches(Remote(url=f"{URL}/a/b", forge_url=URL, authorization="Basic c2U="))

    async def lfs(self):
        await follow_redirects(Remote(url=f"{URL}/a/b", forge_url=URL))

    async def ticket(self):
        await ask_ticket(self.settings, self.secrets, Repository(kind="gitea", url=URL, owner="a", name="b"))

    async def stream(self):
        await Stream(None)._connect("wss://inside.test/stream")

    async def notification(self):
        self.caplog.clear()
        await asyncio.to_thread(notify, ["jsons://inside.test/secret-path"], "Title", "Body", urgent=False)
        raise NetworkRefused("\n".join(self.caplog.messages))

    async def conda(self):
        await install_prefix(self.folder / "prefix", ["bubblewrap"], lambda _: None)


@pytest.fixture
async def company(tmp_path, monkeypatch, caplog):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("A2D2_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("A2D2_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "fd00::/8,10.0.0.0/8")
    async with AsyncExitStack() as stack:
        yield Company(tmp_path, stack, caplog)


@pytest.mark.parametrize(
    ("scheme", "client"),
    [
        *(("socks5", each) for each in "forge model claude git lfs ticket stream notification conda".split()),  # noqa: SIM905
        *((scheme, each) for scheme in ("http", "https") for each in ("forge", "model", "git", "stream")),
    ],
)
async def test_a_private_authority_is_named_as_the_fix_and_then_works(company, scheme, client):
    await company.use_proxy(scheme)

    failure = await company.failure(client)

    assert not isinstance(failure, Unavailable)
    assert f"add SSL_CERT_FILE=/path/to/authority.pem to {company.secrets.home.secrets_file}" in str(failure)
    assert "secret-path" not in str(failure)
    assert not company.server.requests
    company.trust()
    assert "certificate" not in str(await company.failure(client))
    assert company.server.requests


@pytest.mark.parametrize("client", ["forge", "git"])
async def test_a_certificate_for_another_host_is_refused_although_its_authority_is_trusted(company, client):
    await company.use_proxy("socks5", signed_for=["other.test"])
    company.trust()

    assert "for another host" in str(await company.failure(client))


@pytest.mark.parametrize("scheme", ["socks5", "http"])
@pytest.mark.parametrize("client", ["forge", "git"])
async def test_a_proxy_that_refuses_the_login_is_not_waited_out(company, scheme, client):
    await company.use_proxy(scheme, login="me:wrong-password")

    failure = await company.failure(client)

    assert isinstance(failure, NetworkRefused)
    assert "wrong-password" not in str(failure)


async def test_a_silent_socks_proxy_is_an_outage(company, monkeypatch):
    monkeypatch.setattr(transport, "SOCKS_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        company.secrets.save("all_proxy", f"socks://127.0.0.1:{silent.getsockname()[1]}/")

        assert isinstance(await company.failure("forge"), Unavailable)


async def test_the_systems_authorities_stay_trusted_beside_a_private_one(company, monkeypatch):
    monkeypatch.setattr(trust, "SYSTEM_BUNDLES", [company.authority.file])
    private = Authority(company.folder, "private").file
    private.write_text(f"{private.read_text()}-----BEGIN PRIVATE KEY-----\nc2U=\n-----END PRIVATE KEY-----\n")
    company.secrets.save("SSL_CERT_FILE", str(private))
    await company.use_proxy("socks5")

    for client in "forge", "git":
        assert not isinstance(await company.failure(client), NetworkRefused)
    sandbox = sandbox_network_settings("http://127.0.0.1:1")
    assert trust.bundle_file() in sandbox.readable
    assert sandbox.variables["SSL_CERT_FILE"] == sandbox.variables["GIT_SSL_CAINFO"] == str(trust.bundle_file())
    assert trust.bundle_file().read_text().startswith(company.authority.file.read_text())
    assert "KEY-----" not in trust.bundle_file().read_text()


async def test_the_sandboxes_proxy_goes_through_socks(company, monkeypatch):
    monkeypatch.setattr("a2d2.adapters.network.routing._resolve", lambda host: LOOPBACK * (host == "localhost"))
    await company.use_proxy("socks5")
    company.trust()
    listener = socket.create_server(("127.0.0.1", 0))
    async with serve_proxy(listener, Policy(False, ("inside.test",)), print):
        proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with httpx.AsyncClient(proxy=proxy, verify=trust.ssl_context()) as client:
            assert (await client.get(URL)).status_code == 404


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost:3000 127.0.0.2 [::1]", "localhost.test"),
        ("fd00::/8, 10.0.0.0/8", "[fd00::1] 10.1.2.3", "[fe00::1] 11.0.0.1 a.test"),
        ("[fd00::1]:8443,fd00::2", "[fd00::1]:8443 [fd00::2]", "[fd00::1]"),
        ("A.test .b.test *.c.test", "a.test x.a.test b.test x.c.test.", "xa.test test"),
        ("a.test:8443,https://b.test/,,:,[", "a.test:8443 b.test", "a.test"),
        ("a.test,*", "b.test", ""),
    ],
)
def test_no_proxy_takes_names_ports_addresses_and_ranges(company, monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)

    hosts = f"{direct} {proxied}".split()
    assert [host for host in hosts if upstream_for_url(f"https://{host}/")] == proxied.split()


@pytest.mark.parametrize("url", ["socks4://me:sesame@a.test", "http://me:sesame@[", "http://sesame:1/2@a.test"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(company, monkeypatch, url):
    monkeypatch.setenv("all_proxy", url)

    with pytest.raises(NetworkRefused, match="all_proxy is not a proxy") as refusal:
        upstream_for_url(URL)
    assert "sesame" not in str(refusal.value)
