import socket

import httpx
import pytest

from a2d2.interfaces.panel.guard import BODY_LIMIT_BYTES
from tests.panel.conftest import login_url
from tests.support.product import REST

PATHS = ["/", "/live/", "/api/tasks", "/api/openapi.json", "/static/panel.css", "/nowhere"]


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
