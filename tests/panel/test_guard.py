import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
from playwright.sync_api import expect

from a2d2.interfaces.panel.guard import BODY_LIMIT_BYTES
from tests.panel.conftest import login_url
from tests.support.product import REST
from tests.support.waiting import wait_until

PATHS = ["/", "/live/", "/api/tasks", "/api/openapi.json", "/static/panel.css", "/temporal/", "/nowhere"]


def test_only_the_link_logs_in(service, http):
    link = login_url(service)
    with httpx.Client(base_url=http.base_url, trust_env=False) as stranger:
        for path in PATHS:
            assert stranger.get(path).status_code == stranger.post(path).status_code == 401
        assert stranger.get("/?token=wröng").status_code == 401

        welcome = stranger.get(link)

        assert welcome.headers["location"] == "/"
        assert "HttpOnly" in welcome.headers["set-cookie"]
        assert "default-src 'none'" in stranger.get("/").raise_for_status().headers["content-security-policy"]
        assert stranger.get(link.replace("/?", "//elsewhere.test/?")).headers["location"] == "/elsewhere.test/"
    assert (service.home.run / "service.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "header", [{"Host": "elsewhere.test"}, {"Origin": "http://elsewhere.test"}, {"Origin": "http://127.0.0.1:1"}]
)
def test_a_foreign_host_or_origin_is_refused_even_when_logged_in(http, header):
    for path in PATHS:
        assert http.get(path, headers=header).status_code == http.post(path, headers=header).status_code == 403


def test_a_stranger_is_refused_before_sending_the_body(http):
    with socket.create_connection((http.base_url.host, http.base_url.port), timeout=60) as line:
        line.sendall(b"POST / HTTP/1.1\r\nHost: %s\r\nContent-Length: 10\r\n\r\n" % http.base_url.netloc)
        assert line.recv(100).startswith(b"HTTP/1.1 401")


def test_a_body_is_limited_whether_or_not_it_declares_its_length(http):
    most = b"x" * BODY_LIMIT_BYTES
    assert http.post("/nowhere", content=most).status_code == 404
    assert http.post("/nowhere", content=most + b"x").status_code == 413
    assert http.post("/nowhere", content=iter([most, b"x"])).status_code == 413


def test_the_api_gives_what_the_command_line_does_and_describes_itself(service, http):
    task = service.start(REST)
    task.rests(1)

    (listed,) = [each for each in http.get("/api/tasks").json() if each["ref"] == str(task.ref)]

    assert listed in service.json("status")
    assert listed in [row["task"] for row in http.get("/api").json()["needs_you"]["rows"]]
    paths = http.get("/api/openapi.json").json()["paths"]
    assert {"/api", "/api/tasks", "/api/sources", "/api/queues", "/api/settings", "/api/account"} <= paths.keys()
    assert all(http.get(path).raise_for_status().json() for path in paths if "{" not in path and "get" in paths[path])
    assert {method for path in paths.values() for method in path} <= {"get", "post"}


def test_a_server_on_another_port_gets_nothing_of_the_login_from_a_browser(service, visit):
    seen = []

    class Listening(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(f"{self.path}\n{self.headers}")
            self.send_error(404)

    page = visit(service)
    (cookie,) = page.context.cookies()
    with ThreadingHTTPServer(("127.0.0.1", 0), Listening) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        other = f"http://127.0.0.1:{server.server_port}"
        page.evaluate("url => location.assign(url)", other)  # as a link in an issue does
        wait_until(lambda: seen)
        page.context.new_page().goto(f"{other}/api/tasks")
        server.shutdown()

    assert len(seen) >= 2
    for secret in cookie["value"], cookie["path"].strip("/"), login_url(service).partition("token=")[2]:
        assert secret not in "".join(seen)


def test_temporals_web_interface_works_behind_the_login(service, visit):
    task = service.start(REST)
    task.rests(1)
    page = visit(service, task)

    with page.expect_popup() as opened:
        page.get_by_role("link", name="Temporal UI").click()

    expect(opened.value.get_by_text(task.status.workflow_id).first).to_be_visible()
    expect(opened.value.get_by_text("Running").first).to_be_visible()
    answer = httpx.Client(follow_redirects=True, trust_env=False).get(service.json("up")["temporal_ui"])
    assert "sveltekit" in answer.raise_for_status().text
