"""Labels, requests for review, and the events that record them."""

import re
from dataclasses import replace

from tests.support.github import views
from tests.support.github.routes.issues import issue_view
from tests.support.github.routes.pulls import pull_view
from tests.support.github.routing import Refusal, Routes
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Event

routes = Routes()

NO_COLLABORATOR = (
    "Reviews may only be requested from collaborators. "
    "One or more of the users or teams you specified is not a collaborator of the repository."
)


@routes("GET", "{repo}/labels")
def list_labels(call):
    return [shaped("Label", name=name) for name in call.page(call.repository.labels)]


@routes("POST", "{repo}/labels", 201)
def create_label(call):
    call.require("write")
    call.repository.labels.append(body_of(call, "ReposOwnerRepoLabelsPostBody")["name"])
    return shaped("Label", name=call.repository.labels[-1])


@routes("POST", "{repo}/issues/{number}/labels")
def add_labels(call, number):
    """An unknown label is created."""
    call.require("triage")
    issue = call.issue(number)
    for name in body_of(call, "ReposOwnerRepoIssuesIssueNumberLabelsPostBodyOneof0")["labels"]:
        if name not in call.repository.labels:
            call.repository.labels.append(name)
        if name not in issue.labels:
            issue.update(labels=[*issue.labels, name], events=[*issue.events, Event("labeled", label=name)])
    return [shaped("Label", name=name) for name in issue.labels]


@routes("DELETE", "{repo}/issues/{number}/labels/{name}")
def remove_label(call, number, name):
    call.require("triage")
    issue = call.issue(number)
    issue.labels.remove(name)
    issue.update(events=[*issue.events, Event("unlabeled", label=name)])
    return [shaped("Label", name=name) for name in issue.labels]


@routes("POST", "{repo}/pulls/{number}/requested_reviewers", 201)
def request_reviews(call, number):
    """One name that is refused refuses them all."""
    call.require("triage")
    issue, repository = call.pull(number), call.repository
    variant = 0 if "reviewers" in call.request.json() else 1
    body = body_of(call, f"ReposOwnerRepoPullsPullNumberRequestedReviewersPostBodyAnyof{variant}")
    users = [call.state.users.get(login.lower()) for login in body.get("reviewers", [])]
    teams = body.get("team_reviewers", [])
    if issue.user in users:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not (set(users) <= {repository.owner, *repository.roles} and set(teams) <= set(repository.teams)):
        raise Refusal(422, NO_COLLABORATOR)
    issue.pull.reviewers += users
    issue.pull.teams += teams
    issue.events += [Event("review_requested", reviewer=user) for user in users]
    issue.events += [Event("review_requested", team=team) for team in teams]
    return pull_view(call, issue, "PullRequestSimple")


@routes("DELETE", "{repo}/pulls/{number}/requested_reviewers")
def withdraw_requests(call, number):
    call.require("triage")
    issue = call.pull(number)
    for login in body_of(call, "ReposOwnerRepoPullsPullNumberRequestedReviewersDeleteBody")["reviewers"]:
        issue.pull.reviewers.remove(call.state.users[login])
        issue.events.append(Event("review_request_removed", reviewer=call.state.users[login]))
    return pull_view(call, issue, "PullRequestSimple")


@routes("GET", "{repo}/issues/{number}/timeline")
def list_timeline(call, number):
    """A commit has no ID there."""
    events = [{"event": it.kind} if it.kind == "committed" else _event(it) for it in call.issue(number).events]
    return call.page([*_references(call, number), *events])


def _references(call, number):
    """An event does not say whether its source would close the issue, or only names it."""
    for repository in call.state.repositories.values():
        name = f"({call.repository.full_name})" + ("?" if repository is call.repository else "")
        there = replace(call, repository=repository)
        for it in repository.issues.values():
            if re.search(rf"{name}#{number}\b", f"{it.title} {it.body}"):
                source = issue_view(there, it) | {"repository": views.repository(there, "Repository")}
                event = {"event": "cross-referenced", "created_at": it.created_at, "updated_at": it.updated_at}
                yield shaped("TimelineCrossReferencedEvent", **event, source={"type": "issue", "issue": source})


def _event(it):
    details = {
        "label": it.label and shaped("IssueEventLabel", name=it.label),
        "requested_reviewer": it.reviewer and views.user(it.reviewer),
        "requested_team": it.team and views.team(it.team),
    }
    details = {name: shown for name, shown in details.items() if shown}
    return shaped("IssueEvent", id=it.id, event=it.kind, created_at=it.created_at, **details)
