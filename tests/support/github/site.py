"""The stand-in for GitHub from the people's side."""

from contextlib import closing, contextmanager
from datetime import timedelta
from uuid import UUID

from a2d2.domain.forge import sources
from tests.support.github.routes import projects
from tests.support.github.server import GitHubServer
from tests.support.github.state import App, Board, Card, CheckRun, Event, Protection, Ruleset, Upload, WorkflowRun
from tests.support.people import USERS, InlineComment, Project, Site

APP = "helper[bot]"
QUEUED_HOOK = """#!/bin/sh
[ "$1" = refs/heads/{branch} ] || exit 0
echo "error: GH006: Protected branch update failed for $1.
- A pull request for this branch has been added to a merge queue. Branches that
  are queued for merging cannot be updated. To modify this branch, dequeue the
  associated pull request." >&2
exit 1
"""


class GitHubProject(Project):
    def create(self, private):
        self.site.call("POST", "/user/repos", {"name": self.repository.name, "private": private})
        self.grant("bot", "admin")

    def grant(self, user, permission):
        """read, triage, write, maintain or admin"""
        name = {"read": "pull", "write": "push"}.get(permission, permission)
        self.call("PUT", f"/collaborators/{user}", {"permission": name})

    @property
    def record(self):
        return self.site.server.state.repository_named(self.repository.owner, self.repository.name)

    def upload(self, number, data, name="shot.png", moved_to=None):
        """Returns the address that the forge's editor would put in a text."""
        uploads = self.site.server.state.uploads
        id = str(UUID(int=len(uploads) + 1))
        uploads[id] = Upload(data, self.record.private, moved_to)
        return f"{self.site.url}/user-attachments/assets/{id}"

    def associate(self, login, association):
        self.record.associations[self.site.server.state.users[login]] = association

    def label(self, number, name):
        issue = self.record.issues[number]
        issue.update(labels=[*issue.labels, name])
        if name not in self.record.labels:
            self.record.labels.append(name)

    def unlabel(self, number, name):
        self.call("DELETE", f"/issues/{number}/labels/{name}")

    def mark_ready(self, number):
        self.record.issues[number].pull.draft = False

    def rename_branch(self, name, new_name):
        """Pull requests that target it follow it."""
        self.call("POST", f"/branches/{name}/rename", {"new_name": new_name})
        self.default_branch = self.record.default_branch

    def protect(self, pattern, signed=False, push=True, bypassers=(), **rules):
        """Adds a ruleset, which is listed but not enforced. Further rules are given as `type=parameters`."""
        projects.schema()
        rules |= ({"required_signatures": None} if signed else {}) | (
            {} if push else {"creation": None, "update": None}
        )
        self.record.rulesets.append(Ruleset(pattern, rules, bypassers))

    def protect_classically(self, branch, signed=False, locked=False, reviews=None):
        """Adds a branch protection, which is listed but not enforced."""
        projects.schema()
        self.record.protections[branch] = Protection(signed, locked, reviews)

    def assign(self, number, login):
        self.record.issues[number].update(assignees=[self.site.server.state.users[login]])

    def block(self, number, by):
        self.record.issues[number].blockers.append(self.record.issues[by])

    def card(self, number, archived=False):
        return Card(self.record, self.record.issues[number], archived)

    def merge(self, number, method="merge"):
        """merge, squash or rebase"""
        self.call("PUT", f"/pulls/{number}/merge", {"merge_method": method})

    def link(self, pull, number):
        """Links a pull request to an issue, as the sidebar does."""
        projects.schema()
        issue = self.record.issues[number]
        issue.update(linked=[*issue.linked, self.record.issues[pull]], events=[*issue.events, Event("connected")])

    def enqueue(self, number):
        """Adds a pull request to the merge queue, which locks its branch."""
        projects.schema()
        issue, hook = self.record.issues[number], self.record.folder / "hooks" / "update"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(QUEUED_HOOK.format(branch=issue.pull.branch))
        hook.chmod(0o755)
        issue.update(events=[*issue.events, Event("added_to_merge_queue")])

    def dequeue(self, number, reason="manual", tested=None):
        """It leaves `updated_at` alone, since GitHub does not say that this changes it."""
        (self.record.folder / "hooks" / "update").unlink()
        self.record.issues[number].events.append(Event("removed_from_merge_queue", reason=reason, tested=tested))

    def review(self, number, verdict, body="Reviewed.", by="maintainer", inline=()):
        """The verdict is approve, request_changes or comment. Each inline comment is (path, line, body)."""
        comments = [{"path": path, "line": line, "body": text} for path, line, text in inline]
        review = {"event": verdict.upper(), "body": body, "comments": comments}
        return self.call("POST", f"/pulls/{number}/reviews", review, by=by).json()["id"]

    def resolve(self, number, comment):
        """Resolves the conversation that begins with that inline comment."""
        projects.schema()
        reviews = self.record.issues[number].pull.reviews
        next(it for review in reviews for it in review.inline if it.id == comment).resolved = True

    def dismiss_review(self, number, review):
        self.call("PUT", f"/pulls/{number}/reviews/{review}/dismissals", {"message": "Settled."})

    def inline_comments(self, number):
        listed = self.site.every(f"/repos/{self.repository}/pulls/{number}/comments")
        return [InlineComment(it["id"], it["user"]["login"], it["body"], it["path"], it["line"]) for it in listed]

    def install_app(self, public_key, token_lifetime=timedelta(hours=1)):
        """Returns the app's ID."""
        state = self.site.server.state
        state.app = App(state.users[APP], public_key, token_lifetime)
        self.grant(APP, "write")
        return state.app.id

    def fail_job(self, sha, log, name="build"):
        """A job of GitHub Actions."""
        self.add_check_run(sha, "failure", name, log=log)

    def add_check_run(self, sha, conclusion, name="build", suite=1, title=None, log=None):
        """With no conclusion it is still running. People cannot make one through the API: only apps can."""
        self.record.check_runs.append(CheckRun(sha, name, conclusion, suite, title, log))
        return self.record.check_runs[-1]

    def add_workflow_run(self, sha, conclusion, suite=1, workflow=1, event="pull_request"):
        """Its jobs are the check runs of its suite."""
        self.record.workflow_runs.append(WorkflowRun(sha, conclusion, suite, workflow, event))


class GitHubSite(Site):
    def __init__(self, server):
        state = server.state
        tokens = {login: user.token for login, user in state.users.items()}
        super().__init__("github", state.url, state.api_url, tokens, state.folder, GitHubProject)
        self.server = server

    def make_fine_grained(self, login):
        self._tokens[login] = self.server.state.users[login].token = f"github_pat_{login}"

    def board(self, *cards, title="Roadmap"):
        """A Project of the maintainer's."""
        projects.schema()
        boards = self.server.state.boards
        boards["maintainer", len(boards) + 1] = Board(title, list(cards))
        return sources.Project(url=self.url, owners="users", owner="maintainer", number=len(boards))


@contextmanager
def running_github(folder):
    with GitHubServer(folder, (*USERS, "member", APP)) as server, closing(GitHubSite(server)) as site:
        yield site
    assert not server.faults, "\n".join(server.faults)
