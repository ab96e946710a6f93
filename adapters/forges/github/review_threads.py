"""Reads which conversations on a pull request's lines are resolved. The REST API does not tell."""

from contextlib import suppress

from pydantic import AliasPath, Field

from a2d2.adapters.forges.http.transport import Transport, parse
from a2d2.domain.errors import Forbidden, NotFound
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

THREADS = """
query Threads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}
"""
IN_THREADS = ("data", "repository", "pullRequest", "reviewThreads")


class Thread(Value):
    is_resolved: bool = Field(validation_alias="isResolved")
    first_comment: int | None = Field(None, validation_alias=AliasPath("comments", "nodes", 0, "fullDatabaseId"))


class Page(Value):
    threads: list[Thread | None] | None = Field(None, validation_alias=AliasPath(*IN_THREADS, "nodes"))
    has_more: bool = Field(False, validation_alias=AliasPath(*IN_THREADS, "pageInfo", "hasNextPage"))
    cursor: str | None = Field(None, validation_alias=AliasPath(*IN_THREADS, "pageInfo", "endCursor"))


async def read_resolved_threads(api: Transport, repository: Repository, number: int) -> set[int]:
    """Returns the ID of each one's first comment. A thread that the account may not ask about counts as open."""
    resolved: set[int] = set()
    page = Page(has_more=True)
    with suppress(Forbidden, NotFound):
        while page.has_more:
            variables = {"owner": repository.owner, "name": repository.name, "number": number, "after": page.cursor}
            page = parse(await api.graphql(THREADS, variables), Page)
            resolved |= {it.first_comment for it in page.threads or () if it and it.is_resolved and it.first_comment}
    return resolved
