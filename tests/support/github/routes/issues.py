"""Issues and their threads. Pull requests show here too."""

from datetime import datetime

from tests.support.github import views
from tests.support.github.routes.uploads import rendered
from tests.support.github.routing import Routes, invalid, limit_body, not_found
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Comment

routes = Routes()


@routes("GET", "{repo}/issues")
def list_issues(call):
    issues = call.in_state(call.repository.issues.values())
    if "since" in call.query:
        issues = [it for it in issues if it.updated_at > datetime.fromisoformat(call.query["since"])]
    if "labels" in call.query:
        wanted = set(call.query["labels"].lower().split(","))
        issues = [it for it in issues if wanted <= set(map(str.lower, it.labels))]
    moment = f"{call.query.get('sort', 'created')}_at"
    issues.sort(key=lambda it: (getattr(it, moment), it.number), reverse=call.query.get("direction") != "asc")
    return [issue_view(call, it) for it in call.page(issues)]


@routes("POST", "{repo}/issues", 201)
def open_issue(call):
    body = limit_body("Issue", body_of(call, "ReposOwnerRepoIssuesPostBody"))
    return issue_view(call, call.repository.add_issue(call.user, body["title"], body.get("body")))


@routes("GET", "{repo}/issues/{number}")
def get_issue(call, number):
    return issue_view(call, call.issue(number)) | rendered(call, call.issue(number).body)


@routes("PATCH", "{repo}/issues/{number}")
def edit_issue(call, number):
    issue = call.issue(number)
    if issue.user is not call.user:
        call.require("triage")
    issue.update(**limit_body("Issue", body_of(call, "ReposOwnerRepoIssuesIssueNumberPatchBody")))
    return issue_view(call, issue)


@routes("GET", "{repo}/issues/{number}/dependencies/blocked_by")
def list_blockers(call, number):
    return [issue_view(call, it) for it in call.page(call.issue(number).blockers)]


@routes("GET", "{repo}/issues/{number}/sub_issues")
def list_sub_issues(call, number):
    parent = call.issue(number).number
    return [
        issue_view(call, it) for it in call.page([it for it in call.repository.issues.values() if it.parent == parent])
    ]


@routes("POST", "{repo}/issues/{number}/sub_issues", 201)
def add_sub_issue(call, number):
    wanted = body_of(call, "ReposOwnerRepoIssuesIssueNumberSubIssuesPostBody")["sub_issue_id"]
    child = next((it for it in call.repository.issues.values() if it.id == wanted), None)
    if child is None or child.parent:
        raise invalid("Issue", field="sub_issue_id")
    child.parent = call.issue(number).number
    return issue_view(call, call.issue(number))


@routes("GET", "{repo}/issues/{number}/comments")
def list_comments(call, number):
    return [_comment(call, it) for it in call.page(call.issue(number).comments)]


@routes("POST", "{repo}/issues/{number}/comments", 201)
def add_comment(call, number):
    issue = call.issue(number)
    body = limit_body("IssueComment", body_of(call, "ReposOwnerRepoIssuesIssueNumberCommentsPostBody"))
    issue.update(comments=[*issue.comments, Comment(call.user, body["body"])])
    return _comment(call, issue.comments[-1])


@routes("PATCH", "{repo}/issues/comments/{comment_id}")
def edit_comment(call, comment_id):
    issue, comment = _find(call, comment_id, to_change=True)
    comment.body = limit_body("IssueComment", body_of(call, "ReposOwnerRepoIssuesCommentsCommentIdPatchBody"))["body"]
    issue.update()
    return _comment(call, comment)


@routes("DELETE", "{repo}/issues/comments/{comment_id}", 204)
def delete_comment(call, comment_id):
    issue, comment = _find(call, comment_id, to_change=True)
    issue.update(comments=[it for it in issue.comments if it is not comment])


@routes("POST", "{repo}/issues/comments/{comment_id}/reactions", 201)
def react(call, comment_id):
    reactions = _find(call, comment_id)[1].reactions
    reaction = call.user, body_of(call, "ReposOwnerRepoIssuesCommentsCommentIdReactionsPostBody")["content"]
    return _reaction(*reaction, reactions.setdefault(reaction, len(reactions) + 1))


@routes("GET", "{repo}/issues/comments/{comment_id}/reactions")
def list_reactions(call, comment_id):
    return [_reaction(*reaction, number) for reaction, number in _find(call, comment_id)[1].reactions.items()]


def _find(call, comment_id, to_change=False):
    for issue in call.repository.issues.values():
        for comment in issue.comments:
            if comment.id == int(comment_id):
                if to_change and comment.user is not call.user:
                    call.require("write")
                return issue, comment
    raise not_found()


def _reaction(user, content, number):
    return shaped("Reaction", id=number, user=views.user(user), content=content)


def issue_view(call, it):
    fields = views.issue_fields(call, it)
    if it.pull:
        pull = shaped("IssuePropPullRequest", html_url=fields["html_url"], merged_at=it.pull.merged_at)
        fields |= {"pull_request": pull, "draft": it.pull.draft}
    else:
        counts = {"blocked_by": sum(each.state == "open" for each in it.blockers), "total_blocked_by": len(it.blockers)}
        fields["issue_dependencies_summary"] = shaped("IssueDependenciesSummary", **counts)
    labels, assignees = [{"name": name} for name in it.labels], [views.user(each) for each in it.assignees]
    return shaped("Issue", comments=len(it.comments), labels=labels, assignees=assignees, **fields)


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
