"""The stand-in for GitHub from the people's side."""

from contextlib import closing, contextmanager

from tests.support.github.server import GitHubServer
from tests.support.github.state import CheckRun
from tests.support.people import USERS, Project, Site

APP = "helper[bot]"


class GitHubProject(Project):
    def create(self, private):
        self.site.call("POST", "/user/repos", {"name": self.repository.name, "private": private})
        self.grant("bot", "admin")

    def grant(self, user, permission):
        """read, triage, write, maintain or admin"""
        name = {"read": "pull", "write": "push"}.get(permission, permission)
        self.call("PUT", f"/collaborators/{user}", {"permission": name})

    def merge(self, number, method="merge"):
        """merge, squash or rebase"""
        self.call("PUT", f"/pulls/{number}/merge", {"merge_method": method})

    def review(self, number, verdict, body="Reviewed.", by="maintainer", inline=()):
        """The verdict is approve, request_changes or comment. Each inline comment is (path, line, body)."""
        comments = [{"path": path, "line": line, "body": text} for path, line, text in inline]
        review = {"event": verdict.upper(), "body": body, "comments": comments}
        return self.call("POST", f"/pulls/{number}/reviews", review, by=by).json()["id"]

    def dismiss_review(self, number, review):
        self.call("PUT", f"/pulls/{number}/reviews/{review}/dismissals", {"message": "Settled."})

    def add_check_run(self, sha, conclusion, name="build", suite=1, title=None):
        """With no conclusion it is still running. People cannot make one through the API: only apps can."""
        record = self.site.server.state.repository_named(self.repository.owner, self.repository.name)
        record.check_runs.append(CheckRun(sha, name, conclusion, suite, title))


class GitHubSite(Site):
    def __init__(self, server):
        state = server.state
        tokens = {login: user.token for login, user in state.users.items()}
        super().__init__("github", state.url, state.api_url, tokens, state.folder, GitHubProject)
        self.server = server


@contextmanager
def running_github(folder):
    with GitHubServer(folder, (*USERS, APP)) as server, closing(GitHubSite(server)) as site:
        yield site
    assert not server.faults, "\n".join(server.faults)
