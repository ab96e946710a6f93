"""Reading a GitHub Project through GraphQL."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Generic, TypeVar

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from a2d2.adapters.forges.hosts import forge_at
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.adapters.forges.transport import UNSTATED_RATE_LIMIT_SECONDS, Transport, parse
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import BadCredentials, NotFound, Problem, Unavailable
from a2d2.domain.refs import IssueRef, Repository
from a2d2.domain.sources import Card, Cards, Listed, Project
from a2d2.domain.value import Value

Node = TypeVar("Node")

# An issue has at most 100 labels and 10 assignees. Enterprise servers that lack dependencies would refuse a query
# that names them, so whether an issue is blocked is asked of its repository.
CARDS = """
query Cards($owner: String!, $number: Int!, $after: String) {
  viewer { login }
  repositoryOwner(login: $owner) {
    ... on ProjectV2Owner {
      projectV2(number: $number) {
        title
        items(first: 100, after: $after) {
          pageInfo { hasNextPage endCursor }
          nodes {
            isArchived
            type
            content {
              ... on DraftIssue { title }
              ... on Issue { title number url createdAt closed repository { name owner { login } } }
              ... on PullRequest { title number url createdAt closed repository { name owner { login } } }
              ... on Labelable { labels(first: 100) { nodes { name } } }
              ... on Assignable { assignees(first: 10) { nodes { login } } }
            }
          }
        }
      }
    }
  }
}
"""


class _Reply(Value):
    model_config = ConfigDict(alias_generator=to_camel)


class _Nodes(_Reply, Generic[Node]):
    nodes: list[Node | None]


class _Account(_Reply):
    login: str


class _Label(_Reply):
    name: str


class _Repository(_Reply):
    name: str
    owner: _Account


class _Draft(_Reply):
    title: str


class _Issue(_Draft):
    number: int
    url: str
    created_at: datetime
    closed: bool
    repository: _Repository
    labels: _Nodes[_Label] | None
    assignees: _Nodes[_Account]


class _Item(_Reply):
    is_archived: bool
    type: str
    content: _Issue | _Draft | None


class _PageInfo(_Reply):
    has_next_page: bool
    end_cursor: str | None


class _Items(_Nodes[_Item]):
    page_info: _PageInfo


class _Project(_Reply):
    title: str
    items: _Items


class _Owner(_Reply):
    project_v2: _Project | None


class _Data(_Reply):
    viewer: _Account
    repository_owner: _Owner | None


class _Error(_Reply):
    type: str = ""
    message: str
    path: list[str | int] = []


class _Answer(_Reply):
    data: _Data | None = None
    errors: tuple[_Error, ...] = ()


class ProjectReader:
    def __init__(self, project: Project, settings: Settings, secrets: Secrets) -> None:
        forge = forge_at(project.url, settings)
        if forge.app:
            raise Problem(f"A GitHub App's token is for a repository, and cannot read {project}. Queue a repository.")
        self._project = project
        self._api = Transport(TokenSource.of(forge, settings, secrets))

    async def aclose(self) -> None:
        await self._api.aclose()

    async def pages(self) -> AsyncIterator[Cards]:
        page = await self.page()
        yield page
        while page.cursor:
            page = await self.page(page.cursor)
            yield page

    async def page(self, cursor: str | None = None) -> Cards:
        """Up to 100 cards."""
        variables = {"owner": self._project.owner, "number": self._project.number, "after": cursor}
        answer = parse(await self._api.graphql(CARDS, variables), _Answer)
        for error in answer.errors:
            # An item that the token may not see is left blank. Any other error would pass part off as the whole.
            if not (error.type == "FORBIDDEN" and "nodes" in error.path):
                raise await self._failure(error)
        owner = answer.data and answer.data.repository_owner
        if not (answer.data and owner and owner.project_v2):
            raise self._missing()
        items = owner.project_v2.items
        return Cards(
            title=owner.project_v2.title,
            viewer=answer.data.viewer.login,
            cards=tuple(self._card(item) for item in items.nodes if item),
            cursor=items.page_info.end_cursor if items.page_info.has_next_page else None,
        )

    def _card(self, item: _Item) -> Card:
        issue = item.content
        if not isinstance(issue, _Issue):
            return Card(title=issue.title if issue else "", archived=item.is_archived)
        owner, name = issue.repository.owner.login, issue.repository.name
        repository = Repository(kind="github", url=self._project.url, owner=owner, name=name)
        listed = Listed(
            ref=IssueRef(repository=repository, number=issue.number),
            title=issue.title,
            url=issue.url,
            created_at=issue.created_at,
            is_open=not issue.closed,
            is_pull=item.type == "PULL_REQUEST",
            labels=tuple(label.name for label in (issue.labels.nodes if issue.labels else ()) if label),
            assignees=tuple(account.login for account in issue.assignees.nodes if account),
        )
        return Card(title=issue.title, archived=item.is_archived, listed=listed)

    async def _failure(self, error: _Error) -> Problem:
        if error.type == "NOT_FOUND":
            return self._missing()
        if error.type.startswith("RATE_LIMIT"):
            return (await self._api.traffic()).limit(UNSTATED_RATE_LIMIT_SECONDS)
        if error.type in ("INSUFFICIENT_SCOPES", "FORBIDDEN"):
            return BadCredentials(
                f"The token may not read {self._project}: {error.message}\n"
                "Give it the scope `read:project`; with gh: gh auth refresh --scopes read:project"
            )
        return Unavailable(f"{self._project} could not be read: {error.message}")

    def _missing(self) -> NotFound:
        return NotFound(
            f"There is no Project at {self._project}, or the token cannot see it. "
            "Check the address, and that the token has the scope `read:project`."
        )
