"""Git's smart HTTP, by `git http-backend`, behind GitHub's rules of access."""

import os
import re
import subprocess
from base64 import b64decode

from tests.support.loopback import Reply

PATH = re.compile(r"/(?P<owner>[^/]+)/(?P<name>[^/]+?)(?:\.git)?(?P<rest>/info/refs|/git-(?:upload|receive)-pack)")


def serve_git(state, request):
    path = PATH.fullmatch(request.url.path)
    if not path:
        return _refuse(404, "Not Found")
    repository = state.repository_named(path["owner"], path["name"])
    pushes = "git-receive-pack" in (path["rest"][1:], request.url.params.get("service"))
    user = _user(state, request)
    if not user and ("Authorization" in request.headers or pushes or not repository or repository.private):
        return _refuse(401, "Invalid username or token.", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    if not repository or not repository.copied or not repository.allows(user, "read"):
        return _refuse(404, "Repository not found.")
    if pushes and not repository.takes_pushes_by(user):
        return _refuse(403, f"Permission to {repository.full_name}.git denied to {user.login}.")
    if pushes and repository.archived:
        return _refuse(403, "This repository was archived so it is read-only.")
    reply = _run_backend(request, f"{repository.folder}{path['rest']}")
    if pushes and request.method == "POST":
        repository.notice_push()
    return reply


def _user(state, request):
    """Git takes no bearer token, and any name will do beside the password."""
    scheme, _, login = request.headers.get("Authorization", "").partition(" ")
    return state.user_with(b64decode(login).decode().partition(":")[2]) if scheme.lower() == "basic" else None


def _refuse(status, message, headers=None):
    return Reply(status, message.encode(), {"Content-Type": "text/plain"} | (headers or {}))


def _run_backend(request, path):
    env = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_TRANSLATED": path,
        "REMOTE_USER": "checked",
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": request.url.query.decode(),
        "CONTENT_LENGTH": str(len(request.body)),
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
    }
    output = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200")[:3]), body, headers)
