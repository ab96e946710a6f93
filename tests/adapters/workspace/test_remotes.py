"""Where the URLs that a repository names may lead, and who sees the token."""

import json
import threading
from contextlib import suppress
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git import remotes
from a2d2.adapters.git.lfs import Pointer
from a2d2.adapters.git.lfs_transfer import upload
from a2d2.adapters.git.remotes import is_forbidden, is_on_forge, web_url
from a2d2.adapters.git.whole import fetch_whole
from a2d2.domain.errors import ContentRefused, Problem, Unavailable
from tests.adapters.workspace.origin import Origin
from tests.support.people import LFS_ATTRIBUTES, lfs_pointer, link_submodule

FORGE = Remote(url="https://forge.test:3000/git/shop/app.git", forge_url="https://forge.test:3000/git")
TOKEN = "Basic c2VjcmV0"


@pytest.mark.parametrize(
    ("named", "url"),
    [
        ("../lib.git", "https://forge.test:3000/git/shop/lib.git"),
        ("../../them/lib/", "https://forge.test:3000/git/them/lib"),
        ("git@Forge.test:shop/lib.git", "https://forge.test:3000/git/shop/lib.git"),
        ("ssh://git@forge.test:2222/shop/lib", "https://forge.test:3000/git/shop/lib"),
        ("http://forge.test:3000/git/shop/lib", "https://forge.test:3000/git/shop/lib"),
        ("git://other.test/lib.git", "https://other.test/lib.git"),
        ("https://forge.test:3000@other.test/lib", "https://other.test/lib"),
    ],
)
def test_a_url_is_rewritten_to_its_web_form(named, url):
    assert web_url(named, FORGE) == url


@pytest.mark.parametrize(
    "named", ["", "/srv/lib", "lib", "file:///srv/lib", "ext::true", "-u:a", "../a?b", "https://a.test/b/../c"]
)
def test_any_other_url_is_refused(named):
    with pytest.raises(Problem):
        web_url(named, FORGE)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["https://", "../", "forge.test", ":3000", "/git", "a", *"/@:.#?\\[%\n"])))
def test_a_url_that_gets_the_token_is_always_on_the_forge(pieces):
    with suppress(Problem):
        if is_on_forge(url := web_url("".join(pieces), FORGE), FORGE):
            assert urlsplit(url)[:2] == ("https", "forge.test:3000")
            assert not {"..", "."} & set(url.split("/"))


def test_loopback_and_link_local_addresses_are_forbidden_in_each_notation():
    assert all(map(is_forbidden, ["127.0.0.2", "::1", "::ffff:127.0.0.1", "0.0.0.0", "169.254.7.7", "fe80::7"]))


class Server(ThreadingHTTPServer):
    """Serves a folder as git's plain HTTP protocol needs it, but for the paths in `answers`."""

    def __init__(self, folder):
        self.requests, self.answers = [], {}
        server = self

        class Handler(SimpleHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                server.requests.append(f"{self.path} {self.headers}")
                if not (answer := server.answers.get(self.path.partition("?")[0])):
                    super().do_GET()
                    return
                status, text = answer
                self.send_response(status)
                if status == 301:
                    self.send_header("Location", text)
                self.end_headers()
                self.wfile.write(text.encode())

            do_POST = do_PUT = do_GET

        super().__init__(("127.0.0.1", 0), lambda *arguments: Handler(*arguments, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


@pytest.fixture
def servers(tmp_path):
    with Server(tmp_path) as forge, Server(tmp_path) as other:
        yield forge, other
        forge.shutdown()
        other.shutdown()


@pytest.fixture
def fetch(servers, tmp_path, bare, user_home):
    """Fetches a repository on the first server, whose submodules and LFS object all lead to the second."""
    forge, other = servers
    app, library = Origin(tmp_path / "app"), Origin(tmp_path / "lib")
    sha = library.commit({"lib.txt": "lib\n"})
    link_submodule(app.path, "direct", f"{other.url}/lib/.git", sha)
    link_submodule(app.path, "moved", "../../moved", sha)
    app.commit({".gitattributes": LFS_ATTRIBUTES, "a.bin": lfs_pointer(b"large")})
    app.git("update-server-info")
    library.git("update-server-info")
    action = {"href": f"{forge.url}/object", "header": {"Authorization": TOKEN}}
    batch = {"objects": [{"oid": sha256(b"large").hexdigest(), "actions": {"download": action}}]}
    forge.answers = {
        "/moved/info/refs": (301, f"{other.url}/lib/.git/info/refs"),
        "/app/.git/info/lfs/objects/batch": (200, json.dumps(batch)),
        "/object": (301, f"{other.url}/object"),
    }
    other.answers = {"/object": (200, "large")}
    (user_home / ".gitconfig").write_text("[http]\nextraHeader = Authorization: mine\n")

    async def fetch():
        remote = Remote(url=f"{forge.url}/app/.git", forge_url=forge.url, authorization=TOKEN)
        return await fetch_whole(bare, remote, await bare.fetch(remote, "main"))

    return fetch


async def test_a_repository_cannot_lead_to_another_server_on_this_machine(servers, fetch):
    assert ["is this machine" in warning for warning in await fetch()] == [True] * 3
    assert servers[1].requests == []


async def test_another_host_is_fetched_from_with_no_credentials(servers, fetch, monkeypatch):
    monkeypatch.setattr(remotes, "is_forbidden", lambda address: False)  # the other host is on loopback too
    forge, other = servers

    assert await fetch() == ()
    assert all(TOKEN in request for request in forge.requests)
    assert other.requests
    assert not any("authorization" in request.lower() for request in other.requests)


async def test_an_outage_of_the_forge_is_waited_for_and_that_of_another_host_is_a_warning(servers, fetch, monkeypatch):
    monkeypatch.setattr(remotes, "is_forbidden", lambda address: False)
    forge, other = servers
    forge.answers["/moved/info/refs"] = other.answers["/lib/.git/info/refs"] = (503, "")
    with pytest.raises(Unavailable):
        await fetch()

    forge.answers["/moved/info/refs"] = (404, "")
    direct, moved = await fetch()
    assert "direct is empty" in direct
    assert "moved is empty" in moved


@pytest.mark.parametrize(
    ("code", "status", "kind"),
    [(422, None, ContentRefused), (403, None, Problem), (None, 413, ContentRefused), (None, 403, Problem)],
)
async def test_only_an_lfs_object_that_is_too_large_is_refused_for_its_content(servers, bare, code, status, kind):
    forge, pointer = servers[0], Pointer(sha256(b"large").hexdigest(), 5)
    with bare.lfs.adding(pointer) as stream:
        stream.write(b"large")
    answer = {"error": {"code": code}} if code else {"actions": {"upload": {"href": f"{forge.url}/object"}}}
    batch = json.dumps({"objects": [{"oid": pointer.oid} | answer]})
    forge.answers = {"/app.git/info/lfs/objects/batch": (200, batch), "/object": (status, "")}
    with pytest.raises(Problem) as refusal:
        await upload(bare.lfs, Remote(url=f"{forge.url}/app.git", forge_url=forge.url), [pointer])
    assert type(refusal.value) is kind
