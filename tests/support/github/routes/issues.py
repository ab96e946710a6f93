"""Issues and their threads. Pull requests show here too."""

from datetime import datetime

from tests.support.github import views
from tests.support.github.routing import Routes, limit_body
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Comment

routes = Routes()


@routes("GET", "{repo}/issues")
def list_issues(call):
    issues = call.in_state(call.repository.issues.values())
    if "since" in call.query:
        issues = [it for it in issues if it.updated_at > datetime.fromisoformat(call.query["since"])]
    moment = f"{call.query.get('sort', 'created')}_at"
    issues.sort(key=lambda it: (getattr(it, moment), it.number), reverse=call.query.get("direction") != "asc")
    return [_issue(call, it) for it in call.page(issues)]


@routes("POST", "{repo}/issues", 201)
def open_issue(call):
    body = limit_body("Issue", body_of(call, "ReposOwnerRepoIssuesPostBody"))
    return _issue(call, call.repository.add_issue(call.user, body["title"], body.get("body")))


@routes("GET", "{repo}/issues/{number}")
def get_issue(call, number):
    return _issue(call, call.issue(number))


@routes("PATCH", "{repo}/issues/{number}")
def edit_issue(call, number):
    issue = call.issue(number)
    if issue.user is not call.user:
        call.require("triage")
    issue.update(**limit_body("Issue", body_of(call, "ReposOwnerRepoIssuesIssueNumberPatchBody")))
    return _issue(call, issue)


@routes("GET", "{repo}/issues/{number}/comments")
def list_comments(call, number):
    return [_comment(call, it) for it in call.page(call.issue(number).comments)]


@routes("POST", "{repo}/issues/{number}/comments", 201)
def add_comment(call, number):
    issue = call.issue(number)
    body = limit_body("IssueComment", body_of(call, "ReposOwnerRepoIssuesIssueNumberCommentsPostBody"))
    issue.update(comments=[*issue.comments, Comment(call.user, body["body"])])
    return _comment(call, issue.comments[-1])


def _issue(call, it):
    fields = views.issue_fields(call, it)
    if it.pull:
        pull = shaped("IssuePropPullRequest", html_url=fields["html_url"], merged_at=it.pull.merged_at)
        fields["pull_request"] = pull
    return shaped("Issue", comments=len(it.comments), **fields)


def _comment(call, it):
    return shaped(
        "IssueComment",
        id=it.id,
        user=views.user(it.user),
        body=it.body,
        author_association=views.association(call, it.user),
        created_at=it.created_at,
        updated_at=it.created_at,
    )
