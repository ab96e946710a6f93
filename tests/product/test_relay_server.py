"""`a2d2 relay` as a client of any make sees it: plain JSON over a socket."""

import json
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.installed import A2d2
from tests.support.loopback import Reply
from tests.support.proxy import Proxy
from tests.support.relay import Relay
from tests.support.shared_data import shared_data


@pytest.fixture(scope="module")
def proxy(gitea):
    with Proxy(gitea) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def relay(tmp_path_factory, gitea, proxy):
    with Relay(tmp_path_factory.mktemp("relay"), gitea, proxy.settings).start() as relay:
        yield relay


@contextmanager
def subscribed(relay, project, *pulls):
    url = relay.ask_ticket(project.repository, project.site.token("stranger")).json()["streamUrl"]
    with connect(url, proxy=None) as socket:
        socket.url, socket.hello = url, receive(socket)
        socket.send(json.dumps({"type": "watch", "prs": pulls}))
        socket.snapshot = receive(socket, "snapshot")["prs"]
        yield socket


def receive(socket, type=None):
    while (frame := json.loads(socket.recv(timeout=30)))["type"] != (type or frame["type"]):
        pass
    return frame


def drain(socket):
    """All that the relay has to say so far: it answers a `watch` only after that."""
    socket.send(json.dumps({"type": "watch", "prs": []}))
    return list(iter(lambda: receive(socket), {"type": "snapshot", "prs": []}))


def with_pull(site, **options):
    project = site.repository(**options)
    sha = project.push("mend", {"total.txt": "right\n"})
    return project, project.open_pull("mend"), sha


def about(project, **payload):
    return json.dumps({"repository": project.call("GET", "").json(), **payload}).encode()


def test_giteas_webhooks_carry_a_pull_request_to_its_merge(relay, gitea):
    project, number, sha = with_pull(gitea)
    issue = project.open_issue("Totals")
    relay.install(project)
    with subscribed(relay, project, number, 99) as socket:
        repo = {"id": project.call("GET", "").json()["id"], "fullName": str(project.repository)}
        assert socket.hello == {"type": "hello", "repo": repo}
        blank = {"draft": False, "mergedAt": None, "review": None}
        assert socket.snapshot == [
            {"number": number, "state": "open", "headSha": sha, "checks": "pending", "base": "main", **blank},
            {"number": 99, "state": "not_found", "headSha": None, "checks": None, **blank},
        ]
        project.comment(issue, "Any news?")
        assert receive(socket) == {"type": "activity", "number": issue}
        project.set_status(sha, "failure")
        assert receive(socket, "pr")["pr"]["checks"] == "failure"
        pushed = project.push("mend", {"total.txt": "righter\n"})
        assert receive(socket, "pr")["pr"]["headSha"] == pushed
        project.review(number, "approve", by="bot")
        assert receive(socket, "pr")["pr"]["review"] == "approved"
        project.rename(f"{project.repository.name}-renamed")
        project.merge(number)
        assert receive(socket, "pr")["pr"]["state"] == "merged"


def test_one_read_with_the_relays_own_token_serves_every_subscriber(relay, gitea, proxy):
    project, number, sha = with_pull(gitea)
    with subscribed(relay, project, number) as first, subscribed(relay, project, number) as second:
        proxy.requests.clear()
        project.set_status(sha, "success")
        relay.deliver(about(project, sha=sha))
        assert receive(first) == receive(second)
    [read] = proxy.seen("GET", f"/pulls/{number}")
    assert read.headers["Authorization"] == f"Bearer {gitea.token('bot')}"
    assert not [it for it in relay.folder.rglob("*") if it.is_file() and gitea.token("stranger") in it.read_text()]


def test_repeated_late_unknown_and_unsigned_deliveries_tell_nothing(relay, gitea):
    project, number, sha = with_pull(gitea)
    with subscribed(relay, project, number) as socket:
        for noise in ("{", "[]", '{"type": "dance"}', '{"type": "watch", "prs": ["x"]}', b"\0", "ping"):
            socket.send(noise)
        assert socket.recv(timeout=30) == "pong"
        comment = about(project, issue={"number": 7})
        assert relay.deliver(comment, secret="guess").status_code == 401
        assert relay.post("/v1/webhooks", content=comment).status_code == 401
        assert relay.deliver(b" " * 6_000_000).status_code == 413
        assert relay.deliver(b"payload=%7B%7D").status_code == 415
        for body in (b"Hello, World!", b"{}", about(project), about(project, sha=sha, state="failure")):
            assert relay.deliver(body).status_code == 202
        relay.deliver(about(project, issue={"number": 8}), delivery="same")
        relay.deliver(about(project, issue={"number": 8}), delivery="same")
        assert drain(socket) == [{"type": "activity", "number": 8}]


def test_a_pull_request_that_is_no_longer_watched_is_not_told(relay, gitea):
    project, number, sha = with_pull(gitea)
    with subscribed(relay, project, number) as socket:
        socket.send(json.dumps({"type": "unwatch", "prs": [number]}))
        assert drain(socket) == []
        project.set_status(sha, "failure")
        relay.deliver(about(project, sha=sha))
        assert drain(socket) == []


def test_a_ticket_needs_read_access_and_opens_one_stream(relay, gitea):
    private, public = gitea.repository(private=True, empty=True), gitea.repository(empty=True)
    assert relay.ask_ticket(private.repository, gitea.token("stranger")).status_code == 403
    assert relay.ask_ticket(public.repository, "revoked").status_code == 403
    assert relay.ask_ticket("../user", gitea.token("bot")).status_code == 400
    assert relay.post("/v1/tickets", json={"repo": str(public.repository)}).status_code == 401

    private.call("DELETE", "/collaborators/bot")
    refusal = relay.ask_ticket(private.repository, gitea.token("maintainer"))
    assert (refusal.status_code, set(refusal.json())) == (409, {"message", "installUrl"})

    with (
        subscribed(relay, public) as first,
        connect(first.url, proxy=None) as second,
        pytest.raises(ConnectionClosed, match="4001"),
    ):
        second.recv(timeout=30)


def test_subscribers_are_sent_away_when_an_event_cannot_be_read(relay, gitea, proxy):
    project, number, sha = with_pull(gitea)
    with subscribed(relay, project, number) as socket:
        proxy.replace_reply("GET", f"/pulls/{number}", Reply(502))
        relay.deliver(about(project, sha=sha))
        with pytest.raises(ConnectionClosed, match="cannot read the forge"):
            receive(socket)


def test_githubs_own_payloads_are_understood(tmp_path, github):
    samples = {file.stem: json.loads(file.read_bytes()) for file in shared_data("webhooks").glob("*.json")}
    project = github.repository()
    project.open_issue("The samples' issue is #1, and their pull request #2")
    sha = project.push("mend", {"total.txt": "right\n"})
    number = project.open_pull("mend")

    def deliver(name):
        sample = samples.pop(name)
        text = json.dumps(sample | {"repository": sample["repository"] | {"id": project.call("GET", "").json()["id"]}})
        checked = sample.get("sha") or sample.get(name.partition(".")[0], {}).get("head_sha")
        assert relay.deliver(text.replace(checked or sha, sha).encode()).status_code == 202

    with Relay(tmp_path, github).start() as relay, subscribed(relay, project, number) as socket:
        for turn, name in enumerate(sorted(name for name in samples if name.startswith(("check", "status", "pull")))):
            project.set_status(sha, state := ("failure", "success")[turn % 2])
            deliver(name)
            assert receive(socket, "pr")["pr"]["checks"] == state, name
        for name in sorted(samples):
            deliver(name)
            if name.startswith("issue"):
                assert receive(socket) == {"type": "activity", "number": 1}, name


def test_the_relay_does_not_start_without_a_secret(tmp_path):
    result = A2d2(tmp_path).run("relay", "--port", 0, check=False)
    assert result.returncode == 4
    assert "A2D2_WEBHOOK_SECRET" in result.stderr
