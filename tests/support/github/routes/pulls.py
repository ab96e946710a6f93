"""Pull requests from a repository's own branches, and from those of its forks."""

import re
import tempfile
from dataclasses import replace

from tests.support.github import views
from tests.support.github.routing import Refusal, Routes, invalid, limit_body
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Pull, now
from tests.support.people import git

routes = Routes()

LINKS = ("comments", "commits", "statuses", "html", "issue", "review_comments", "review_comment", "self")
CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.IGNORECASE)


@routes("GET", "{repo}/pulls")
def list_pulls(call):
    issues = call.in_state(reversed(call.repository.pulls()))
    if ":" in call.query.get("head", ""):  # without an owner the filter is ignored
        issues = [it for it in issues if _label(it.pull.source, it.pull.branch) == call.query["head"]]
    return [pull_view(call, it, "PullRequestSimple") for it in call.page(issues)]


@routes("POST", "{repo}/pulls", 201)
def open_pull(call):
    body = limit_body("Issue", body_of(call, "ReposOwnerRepoPullsPostBody"))
    repository, base = call.repository, body["base"]
    owner, _, branch = body["head"].rpartition(":")
    source = _source(call, owner or repository.owner.login)
    replace(call, repository=source).require("write")
    for field, home, name in (("base", repository, base), ("head", source, branch)):
        if name not in home.branches():
            raise invalid("PullRequest", "invalid", field=field)
    offered = [(it.pull.source, it.pull.branch, it.pull.base) for it in repository.pulls() if it.state == "open"]
    if (source, branch, base) in offered:
        raise invalid("PullRequest", message=f"A pull request already exists for {_label(source, branch)}.")
    head_sha, base_sha = repository.take(source, branch), repository.branches()[base]
    if not repository.git("rev-list", f"{base_sha}..{head_sha}"):
        raise invalid("PullRequest", message=f"No commits between {base} and {branch}")
    if body.get("draft") and not repository.has_drafts:
        raise Refusal(422, "Draft pull requests are not supported in this repository.")
    pull = Pull(source, branch, base, head_sha, base_sha, body.get("draft", False))
    return get_pull(call, repository.add_issue(call.user, body["title"], body.get("body"), pull).number)


@routes("GET", "{repo}/pulls/{number}")
def get_pull(call, number):
    issue = call.pull(number)
    return pull_view(
        call,
        issue,
        "PullRequest",
        merged=bool(issue.pull.merged_at),
        mergeable=_mergeable(call, issue),
        maintainer_can_modify=issue.pull.takes_edits,
        mergeable_state="unknown",
    )


def _mergeable(call, issue):
    if issue.state != "open":
        return None
    try:
        return bool(call.repository.git("merge-tree", "--write-tree", issue.pull.base, issue.pull.head_sha))
    except AssertionError:  # git fails on a conflict
        return False


@routes("PATCH", "{repo}/pulls/{number}")
def edit_pull(call, number):
    if call.pull(number).user is not call.user:
        call.require("write")
    issue, body = call.pull(number), limit_body("Issue", body_of(call, "ReposOwnerRepoPullsPullNumberPatchBody"))
    issue.pull.takes_edits = body.pop("maintainer_can_modify", issue.pull.takes_edits)
    if base := body.pop("base", None):
        if base not in call.repository.branches():
            raise invalid("PullRequest", "invalid", field="base")
        issue.pull.base, issue.pull.base_sha = base, call.repository.branches()[base]
    issue.update(**body)
    return get_pull(call, number)


@routes("PUT", "{repo}/pulls/{number}/merge")
def merge_pull(call, number):
    call.require("write")
    issue, repository = call.pull(number), call.repository
    if issue.state != "open":
        raise Refusal(405, "Pull Request is not mergeable")
    _merge(call, issue, body_of(call, "ReposOwnerRepoPullsPullNumberMergePutBody").get("merge_method", "merge"))
    issue.pull.merged_at = now()
    issue.update(state="closed")
    if issue.pull.base == repository.default_branch:
        for closed in repository.issues.keys() & map(int, CLOSING.findall(issue.body or "")):
            repository.issues[closed].update(state="closed")
    sha = repository.branches()[issue.pull.base]
    return shaped("PullRequestMergeResult", sha=sha, merged=True, message="Pull Request successfully merged")


def _merge(call, issue, method):
    pull = issue.pull
    steps = {
        "merge": [("merge", "--no-ff", "-m", f"Merge pull request #{issue.number}", pull.head_sha)],
        "squash": [("merge", "--squash", pull.head_sha), ("commit", "-m", f"{issue.title} (#{issue.number})")],
        "rebase": [("rebase", "--force-rebase", "HEAD", pull.head_sha)],
    }
    with tempfile.TemporaryDirectory() as clone:
        git(clone, "clone", "--branch", pull.base, call.repository.folder, ".")
        for step in [*steps[method], ("push", "origin", f"HEAD:refs/heads/{pull.base}")]:
            git(clone, *step, by=call.user.login)


def _source(call, owner):
    for it in call.state.repositories.values():
        if call.repository in (it, it.parent) and it.owner.login == owner:
            return it
    raise invalid("PullRequest", "invalid", field="head")


def _label(repository, branch):
    return f"{repository.owner.login}:{branch}"


def _end(call, repository, branch, sha):
    shown = views.repository(replace(call, repository=repository), "Repository")
    return {"label": _label(repository, branch), "ref": branch, "sha": sha, "repo": shown, "user": shown["owner"]}


def pull_view(call, issue, schema, **more):
    pull = issue.pull
    return shaped(
        schema,
        **views.issue_fields(call, issue),
        draft=pull.draft,
        labels=[shaped(f"{schema}PropLabelsItems", name=name) for name in issue.labels],
        requested_reviewers=[views.user(user) for user in pull.reviewers],
        requested_teams=[views.team(it, "TeamSimple" if schema == "PullRequest" else "Team") for it in pull.teams],
        merged_at=pull.merged_at,
        head=_end(call, pull.source, pull.branch, pull.head_sha),
        base=_end(call, call.repository, pull.base, pull.base_sha),
        _links={name: {"href": ""} for name in LINKS},
        **more,
    )
