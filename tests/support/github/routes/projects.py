"""GraphQL, mostly for Projects. Queries are validated against GitHub's published schema, and run on it."""

import json
import re
import shutil
import subprocess
import tarfile
from base64 import b64decode, b64encode
from functools import cache
from tempfile import TemporaryDirectory

import pytest

from a2d2.adapters.programs import cache_folder
from a2d2.config.files import write_bytes

PACKAGE, VERSION = "@octokit/graphql-schema", "16.0.0"
PATH = "/api/graphql"
SCOPES = {"organizations": "read:org", "projectV2": "read:project", "projectsV2": "read:project"}

TITLE = {"__typename": "ProjectV2Field", "name": "Title", "dataType": "TITLE"}
STATUS = {"__typename": "ProjectV2SingleSelectField", "name": "Status", "dataType": "SINGLE_SELECT"}
STATUS["options"] = [{"name": name} for name in ("Todo", "In progress", "Done")]


@cache
def schema():
    """Fetched once into the user's cache. A test that needs it calls this first, and is skipped without it."""
    from graphql import build_schema

    file = cache_folder() / f"github-{VERSION}.graphql"
    if not file.exists():
        write_bytes(file, _download())
    return build_schema(file.read_text(encoding="utf-8"), assume_valid=True)


def _download():
    if not shutil.which("npm"):
        pytest.skip(f"npm is needed to fetch {PACKAGE}.")
    with TemporaryDirectory() as folder:
        command = ["npm", "pack", "--json", "--ignore-scripts", f"{PACKAGE}@{VERSION}"]
        packed = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
        if packed.returncode:
            pytest.skip(f"{PACKAGE} could not be fetched: {packed.stderr}")
        with tarfile.open(f"{folder}/{json.loads(packed.stdout)[0]['filename']}") as archive:
            return archive.extractfile("package/schema.graphql").read()


class Failure(Exception):
    """One that GitHub reports, with a `type` beside its message."""

    def __init__(self, type, message):
        super().__init__(message)
        self.type = type


def execute(call):
    from graphql import graphql_sync

    asked = call.request.json()
    for field, scope in SCOPES.items():  # checked before anything is run, so the reply has no data
        if re.search(rf"\b{field}\(", asked["query"]) and scope not in call.user.scopes:
            message = f"The '{field}' field requires one of the following scopes: ['{scope}']"
            return {"errors": [{"type": "INSUFFICIENT_SCOPES", "message": message}]}
    root = {"viewer": _viewer(call), "repositoryOwner": lambda _, login: _owner(call, login)}
    root["repository"] = lambda _, owner, name, **defaults: _repository(call, owner, name)
    result = graphql_sync(schema(), asked["query"], root, variable_values=asked.get("variables"))
    errors = result.errors or []
    assert all(isinstance(error.original_error, Failure) for error in errors), errors
    typed = [error.formatted | {"type": error.original_error.type} for error in errors]
    return {"data": result.data} | ({"errors": typed} if typed else {})


def _repository(call, owner, name):
    repository = call.state.repository_named(owner, name)
    if not repository or not repository.allows(call.user, "read"):
        raise Failure("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")

    def ref(_, **arguments):
        protection = repository.protections.get(arguments["qualifiedName"].removeprefix("refs/heads/"))
        rule = protection and {
            "requiresSignatures": protection.signed,
            "requiredApprovingReviewCount": protection.reviews,
        }
        return {"refUpdateRule": rule and rule | {"viewerCanPush": True}}

    def pull(_, number):
        events = [it for it in repository.issues[number].events if it.kind == "removed_from_merge_queue"]
        nodes = [
            {
                "__typename": "RemovedFromMergeQueueEvent",
                "reason": it.reason,
                "beforeCommit": it.tested and {"oid": it.tested},
            }
            for it in events
        ]
        inline = (it for review in repository.issues[number].pull.reviews for it in review.inline)
        return {
            "timelineItems": lambda _, last, **filters: {"nodes": nodes[-last:]},
            "reviewThreads": _connection([it for it in inline if not it.in_reply_to], _review_thread),
        }

    def issue(_, number):
        def linked(_, **options):
            pulls = (it for it in repository.issues[number].linked if it.state == "open" or options["includeClosedPrs"])
            return {"nodes": [{"number": it.number, "repository": {"databaseId": repository.id}} for it in pulls]}

        return {"closedByPullRequestsReferences": linked}

    return {"databaseId": repository.id, "ref": ref, "pullRequest": pull, "issue": issue}


def _review_thread(first):
    return {"isResolved": first.resolved, "comments": _connection([first], lambda it: {"fullDatabaseId": str(it.id)})}


def _viewer(call):
    own = [(number, board) for (login, number), board in call.state.boards.items() if login == call.user.login]
    projects = _connection(own, lambda each: {"number": each[0], "title": each[1].title, "closed": False})
    return {"login": call.user.login, "projectsV2": projects, "organizations": _connection([], None)}


def _items(call, board):
    def page(info, query="", **arguments):
        assert not query or query.startswith("status:"), "only this filter is imitated"
        cards = [card for card in board.cards if not query or card.status == query.removeprefix("status:")]
        return _connection(cards, lambda card: _item(call, card))(info, **arguments)

    return page


def _view(entry):
    number, (name, filter) = entry
    none = _connection([], None)
    shown = {"fields": _connection([TITLE, STATUS], dict), "verticalGroupByFields": _connection([STATUS], dict)}
    return {"number": number, "name": name, "filter": filter, "groupByFields": none, "sortByFields": none} | shown


def _owner(call, login):
    def project(_, number):
        if (board := call.state.boards.get((login.lower(), number))) is None:
            raise Failure("NOT_FOUND", f"Could not resolve to a ProjectV2 with the number {number}.")
        return {"title": board.title, "items": _items(call, board), "views": _connection(board.views.items(), _view)}

    return {"__typename": "User", "projectV2": project} if login.lower() in call.state.users else None


def _connection(records, view):
    def page(_, first=None, after=None, **defaults):
        assert first is not None, "GitHub needs `first` on every connection"
        assert 0 < first <= 100, "GitHub gives at most 100 records at a time"
        start = int(b64decode(after)) if after else 0
        more = {"hasNextPage": start + first < len(records), "endCursor": b64encode(b"%d" % (start + first)).decode()}
        return {"pageInfo": more, "nodes": [view(record) for record in list(records)[start : start + first]]}

    return page


def _item(call, card):
    assignees = _connection(card.issue.assignees if card.issue else [], lambda user: {"login": user.login})
    if card.issue is None:
        kind, content = "DRAFT_ISSUE", {"__typename": "DraftIssue", "title": "An idea", "assignees": assignees}
    elif not card.repository.allows(call.user, "read"):
        kind, content = "REDACTED", None
    else:
        kind, content = "PULL_REQUEST" if card.issue.pull else "ISSUE", _content(call, card) | {"assignees": assignees}
    values = [{"__typename": "ProjectV2ItemFieldRepositoryValue"}]
    if card.status:
        values.append({"__typename": "ProjectV2ItemFieldSingleSelectValue", "field": STATUS, "name": card.status})
    return {"isArchived": card.archived, "type": kind, "content": content, "fieldValues": _connection(values, dict)}


def _content(call, card):
    issue, repository = card.issue, card.repository
    return {
        "__typename": "PullRequest" if issue.pull else "Issue",
        "title": issue.title,
        "number": issue.number,
        "url": f"{call.state.url}/{repository.full_name}/{'pull' if issue.pull else 'issues'}/{issue.number}",
        "createdAt": f"{issue.created_at:%Y-%m-%dT%H:%M:%SZ}",
        "closed": issue.state != "open",
        "isDraft": bool(issue.pull and issue.pull.draft),
        "repository": {"name": repository.name, "owner": {"__typename": "User", "login": repository.owner.login}},
        "labels": _connection(issue.labels, lambda name: {"name": name}),
    }
