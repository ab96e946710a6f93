"""Pull requests between branches of one repository."""

import re
import tempfile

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
        issues = [it for it in issues if _label(call, it.pull.branch) == call.query["head"]]
    return [_pull(call, it, "PullRequestSimple") for it in call.page(issues)]


@routes("POST", "{repo}/pulls", 201)
def open_pull(call):
    call.require("write")
    body = limit_body("Issue", body_of(call, "ReposOwnerRepoPullsPostBody"))
    repository, branches = call.repository, call.repository.branches()
    branch, base = body["head"].removeprefix(_label(call, "")), body["base"]
    for field, name in (("base", base), ("head", branch)):
        if name not in branches:
            raise invalid("PullRequest", "invalid", field=field)
    if any((it.state, it.pull.branch, it.pull.base) == ("open", branch, base) for it in repository.pulls()):
        raise invalid("PullRequest", message=f"A pull request already exists for {_label(call, branch)}.")
    if not repository.git("rev-list", f"{branches[base]}..{branches[branch]}"):
        raise invalid("PullRequest", message=f"No commits between {base} and {branch}")
    pull = Pull(branch, base, branches[branch], branches[base], body.get("draft", False))
    return get_pull(call, repository.add_issue(call.user, body["title"], body.get("body"), pull).number)


@routes("GET", "{repo}/pulls/{number}")
def get_pull(call, number):
    issue = call.pull(number)
    return _pull(call, issue, "PullRequest", merged=bool(issue.pull.merged_at), mergeable_state="unknown")


@routes("PATCH", "{repo}/pulls/{number}")
def edit_pull(call, number):
    call.require("write")
    call.pull(number).update(**limit_body("Issue", body_of(call, "ReposOwnerRepoPullsPullNumberPatchBody")))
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


def _label(call, branch):
    return f"{call.repository.owner.login}:{branch}"


def _pull(call, issue, schema, **more):
    pull = issue.pull
    home = {"repo": views.repository(call, "Repository"), "user": views.user(call.repository.owner)}
    return shaped(
        schema,
        **views.issue_fields(call, issue),
        draft=pull.draft,
        merged_at=pull.merged_at,
        head={"label": _label(call, pull.branch), "ref": pull.branch, "sha": pull.head_sha, **home},
        base={"label": _label(call, pull.base), "ref": pull.base, "sha": pull.base_sha, **home},
        _links={name: {"href": ""} for name in LINKS},
        **more,
    )
