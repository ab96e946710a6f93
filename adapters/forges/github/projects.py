"""Reading a GitHub Project through GraphQL."""

from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from a2d2.adapters.forges.github import graphql
from a2d2.adapters.forges.hosts import forge_at
from a2d2.adapters.forges.http.transport import Transport, parse
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import BadCredentials, NotFound, Problem, Unavailable
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Card, Cards, Listed, Project, Titled, View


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

    async def page(self, cursor: str | None = None, filter: str = "") -> Cards:
        """Reads up to 100 cards. The filter is written as in a saved view."""
        query, narrowing = (graphql.FILTERED_CARDS, {"filter": filter}) if filter else (graphql.CARDS, {})
        project, viewer = await self._read(query, after=cursor, **narrowing)
        assert project.items, "the query asks for them"
        more = project.items.page_info
        return Cards(
            title=project.title,
            viewer=viewer,
            cards=tuple(self._card(item).but(fields=_fields(item)) for item in _present(project.items)),
            cursor=more.end_cursor if more.has_next_page else None,
        )

    async def views(self) -> list[View]:
        project, _ = await self._read(graphql.VIEWS)
        return [_view(view) for view in _present(project.views)]

    async def viewer(self) -> str:
        """The login of the token's account."""
        return (await self._read(graphql.VIEWS))[1]

    async def _read(self, query: str, **variables: str | None) -> tuple[graphql.Project, str]:
        """The Project, and the login of the token's account."""
        named = {"owner": self._project.owner, "number": self._project.number}
        answer = parse(await self._api.graphql(query, named | variables), graphql.Answer)
        for error in answer.errors:
            # An item that the token may not see is left blank. Any other error would make a partial list look complete.
            if not (error.type == "FORBIDDEN" and "nodes" in error.path):
                raise self._failure(error)
        owner = answer.data and answer.data.repository_owner
        if not (answer.data and owner and owner.project_v2):
            raise self._missing()
        return owner.project_v2, answer.data.viewer.login

    def _card(self, item: graphql.Item) -> Card:
        issue = item.content
        if issue is None:
            return Card(title="", archived=item.is_archived)
        assignees = tuple(account.login for account in issue.assignees.nodes if account)
        card = Card(title=issue.title, archived=item.is_archived, assignees=assignees)
        if not isinstance(issue, graphql.Issue):
            return card.but(is_draft=True)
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
            is_draft=issue.is_draft,
            assignees=assignees,
        )
        return card.but(listed=listed, is_draft=listed.is_draft)

    def _failure(self, error: graphql.Error) -> Problem:
        if error.type == "NOT_FOUND":
            return self._missing()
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


async def visible_projects(api: Transport, url: str) -> list[Titled]:
    """Lists the open Projects of the token's account and of its organisations, up to 100 of each."""
    answer = parse(await api.graphql(graphql.PROJECTS, {}), graphql.Listing)
    if any(error.type == "INSUFFICIENT_SCOPES" for error in answer.errors):
        raise Problem(
            f"Listing the Projects at {url} takes a token with the scopes `read:project` and `read:org`; with gh: "
            f"gh auth refresh --hostname {urlsplit(url).netloc} --scopes read:project,read:org\n"
            "A Project that you add by its link needs only `read:project`."
        )
    if answer.data is None:
        raise Problem(f"The Projects at {url} could not be listed. {' '.join(each.message for each in answer.errors)}")
    viewer = answer.data.viewer
    return [
        Titled(source=Project(url=url, owners=kind, owner=owner.login, number=heading.number), title=heading.title)
        for kind, owners in (("users", [viewer]), ("orgs", _present(viewer.organizations)))
        for owner in owners
        for heading in _present(owner.projects_v2)
        if not heading.closed
    ]


def _present(connection: graphql.Nodes[graphql.Node] | None) -> list[graphql.Node]:
    return [node for node in connection.nodes if node] if connection else []


def _fields(item: graphql.Item) -> dict[str, str]:
    return {
        each.field.name: each.value if isinstance(each.value, str) else f"{each.value:.15g}"
        for each in _present(item.field_values)
        if each.field and each.field.data_type != "TITLE" and each.value is not None
    }


def _view(view: graphql.View) -> View:
    # A board's columns are its groups.
    groups = _present(view.group_by_fields) or _present(view.vertical_group_by_fields)
    order = next(iter(_present(view.sort_by_fields)), None)
    return View(
        number=view.number,
        name=view.name,
        filter=view.filter or "",
        fields=tuple(field.name for field in _present(view.fields)),
        group_by=groups[0].name if groups else None,
        groups=tuple(option.name for option in groups[0].options) if groups else (),
        sort_by=order.field.name if order else None,
        descending=bool(order and order.direction == "DESC"),
    )
