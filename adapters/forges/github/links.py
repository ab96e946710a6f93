"""Reads the pull requests that people linked to an issue by hand. The timeline says only that there are some."""

from contextlib import suppress

from pydantic import AliasPath, Field

from a2d2.adapters.forges.http.timeline import Referrer
from a2d2.adapters.forges.http.transport import Transport, parse
from a2d2.domain.errors import Forbidden, NotFound
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.value import Value

LINKED = """
query Linked($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    databaseId
    issue(number: $number) {
      closedByPullRequestsReferences(first: 20, includeClosedPrs: true) {
        nodes { number repository { databaseId } }
      }
    }
  }
}
"""
NODES = ("data", "repository", "issue", "closedByPullRequestsReferences", "nodes")


class Node(Value):
    number: int
    repository: int = Field(validation_alias=AliasPath("repository", "databaseId"))


class Links(Value):
    repository: int | None = Field(default=None, validation_alias=AliasPath("data", "repository", "databaseId"))
    nodes: list[Node | None] | None = Field(default=None, validation_alias=AliasPath(*NODES))


async def read_linked_pulls(api: Transport, ref: IssueRef) -> list[Referrer]:
    with suppress(Forbidden, NotFound):
        variables = {"owner": ref.repository.owner, "name": ref.repository.name, "number": ref.number}
        links = parse(await api.graphql(LINKED, variables), Links)
        numbers = [node.number for node in links.nodes or () if node and node.repository == links.repository]
        return [await api.get(f"/repos/{ref.repository}/issues/{number}", Referrer) for number in numbers]
    return []
