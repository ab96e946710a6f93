"""What a module of routes is made of. Each has `routes = Routes()`, and is listed in the server's ROUTES."""

import math
import re
from dataclasses import dataclass, field

from tests.support.github.state import Repository, State, User
from tests.support.loopback import Request

MAX_BODY_CHARACTERS = 65_536


class Refusal(Exception):
    def __init__(self, status, message, *errors, headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        if errors:
            self.body["errors"] = errors


def not_found():
    return Refusal(404, "Not Found")


def invalid(resource, code="custom", **details):
    return Refusal(422, "Validation Failed", {"resource": resource, "code": code, **details})


def limit_body(resource, body):
    if len(body.get("body") or "") > MAX_BODY_CHARACTERS:
        raise invalid(resource, field="body", message=f"body is too long (maximum is {MAX_BODY_CHARACTERS} characters)")
    return body


@dataclass
class Call:
    """One authenticated request, and the headers of its reply."""

    state: State
    request: Request
    user: User
    repository: Repository | None = None
    headers: dict = field(default_factory=dict)

    @property
    def query(self):
        return self.request.url.params

    def require(self, role):
        if not self.repository.allows(self.user, role):
            raise Refusal(403, "Resource not accessible by personal access token")

    def issue(self, number):
        if int(number) not in self.repository.issues:
            raise not_found()
        return self.repository.issues[int(number)]

    def pull(self, number):
        """The issue that is this pull request."""
        if not self.issue(number).pull:
            raise not_found()
        return self.issue(number)

    def in_state(self, issues):
        return [issue for issue in issues if self.query.get("state", "open") in ("all", issue.state)]

    def page(self, items):
        """The page asked for. As on GitHub, links name the repository by its ID."""
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        last = math.ceil(len(items) / size)
        pages = {"prev": number - 1, "first": 1} if number > 1 else {}
        pages |= {"next": number + 1, "last": last} if number < last else {}
        if pages:
            links = (f'<{self.url_by_id().copy_set_param("page", page)}>; rel="{rel}"' for rel, page in pages.items())
            self.headers["Link"] = ", ".join(links)
        return items[(number - 1) * size : number * size]

    def url_by_id(self):
        url = self.request.url
        return url.copy_with(path=re.sub(r"/repos/[^/]+/[^/]+", f"/repositories/{self.repository.id}", url.path))


class Routes(list):
    def __call__(self, method, path, status=200):
        """`{repo}` opens a path inside a repository. `{name}`, or `{name+}` with slashes, is passed to the function."""
        path = re.sub(r"{(\w+)\+}", r"(?P<\1>.+)", path)
        pattern = re.compile(re.sub(r"{(?!repo})(\w+)}", r"(?P<\1>[^/]+)", path).replace("{repo}", "/repo"))

        def add(function):
            self.append((method, pattern, status, function))
            return function

        return add
