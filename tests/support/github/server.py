"""A strict stand-in for GitHub, addressed as an Enterprise server. This is what happens around every route."""

import json
import re
import threading
import traceback
from hashlib import sha256

from tests.support.github.git_http import serve_git
from tests.support.github.routes import (
    apps,
    branches,
    checks,
    issues,
    projects,
    pulls,
    repositories,
    reviews,
    triage,
    uploads,
)
from tests.support.github.routing import Call, Refusal, not_found
from tests.support.github.schemas import shaped
from tests.support.github.state import State, User
from tests.support.loopback import LoopbackServer, Reply

MODULES = (uploads, repositories, branches, issues, pulls, triage, reviews, checks, apps)
ROUTES = [route for module in MODULES for route in module.routes]
API = "/api/v3"
API_VERSION = "2022-11-28"
IN_REPOSITORY = re.compile(r"(?:/repos/(?P<owner>[^/]+)/(?P<name>[^/]+)|/repositories/(?P<id>\d+))(?P<rest>.*)")


class GitHubServer(LoopbackServer):
    def __init__(self, folder, logins):
        super().__init__()
        self.state = State(self.url, folder, {login: User(login) for login in logins})
        self.faults = []
        """What the stand-in could not answer as GitHub would. Each fails the test that caused it."""
        self._lock = threading.Lock()

    def answer(self, request):
        with self._lock:
            try:
                if request.url.path.startswith(checks.STORAGE):
                    return checks.serve_log(self.state, request)
                if request.url.path.startswith((uploads.ASSETS, uploads.SIGNED)):
                    return uploads.serve(self.state, request)
                if (request.method, request.url.path) == ("POST", projects.PATH):
                    return _json(200, projects.execute(Call(self.state, request, self._authenticate(request))), {})
                return self._api(request) if request.url.path.startswith(f"{API}/") else serve_git(self.state, request)
            except Refusal as refusal:
                return _json(refusal.status, shaped("ValidationError", **refusal.body), refusal.headers)
            except Exception as error:
                self.faults.append(f"{request.method} {request.url}\n{traceback.format_exc()}")
                # Not 500, which a client would wait out for ever.
                return _json(400, {"message": f"The stand-in for GitHub failed: {error!r}"}, {})

    def _api(self, request):
        _check_headers(request)
        call = Call(self.state, request, self._authenticate(request))
        path = self._enter_repository(call, request.url.path.removeprefix(API))
        for method, pattern, status, function in ROUTES:
            if method == request.method and (match := pattern.fullmatch(path)):
                return _conditional(request, _json(status, function(call, **match.groupdict()), call.headers))
        raise NotImplementedError("no such route")

    def _authenticate(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            raise Refusal(401, "Requires authentication")
        if re.fullmatch(apps.NEEDS_CLAIM, request.url.path.removeprefix(API)):
            return apps.check_claim(self.state.app, token)
        if user := self.state.user_with(token):
            return user
        raise Refusal(401, "Bad credentials")

    def _enter_repository(self, call, path):
        """Notes the repository in the call, and returns the path as routes match it."""
        named = IN_REPOSITORY.fullmatch(path)
        if not named:
            return path
        if named["id"]:
            call.repository = self.state.repositories.get(int(named["id"]))
        else:
            call.repository = self.state.repository_named(named["owner"], named["name"])
        if not call.repository or not call.repository.allows(call.user, "read"):
            raise not_found()
        reads = call.request.method == "GET"
        if named["name"] and named["name"].lower() != call.repository.name.lower():
            raise Refusal(301 if reads else 307, "Moved Permanently", headers={"Location": str(call.url_by_id())})
        if call.user.is_fine_grained and not reads and call.repository.owner is not call.user:
            raise Refusal(403, "Resource not accessible by personal access token")
        if call.repository.archived and not reads:
            raise Refusal(403, "Repository was archived so is read-only.")
        return f"/repo{named['rest']}"


def _check_headers(request):
    if not request.headers.get("User-Agent"):
        raise Refusal(403, "Please make sure your request has a User-Agent header")
    if request.headers.get("X-GitHub-Api-Version", API_VERSION) != API_VERSION:
        raise Refusal(400, "Bad Request")


def _json(status, body, headers):
    content = b"" if body is None else json.dumps(body, ensure_ascii=False).encode()
    return Reply(status, content, {"Content-Type": "application/json; charset=utf-8", **headers})


def _conditional(request, reply):
    if request.method != "GET":
        return reply
    etag = {"ETag": f'W/"{sha256(reply.body).hexdigest()}"'}
    if request.headers.get("If-None-Match") == etag["ETag"]:
        return Reply(304, headers=etag)
    return Reply(reply.status, reply.body, reply.headers | etag)
