"""Reads what a merge queue did with a pull request. It tests a commit of its own, not the pull request's head."""

from contextlib import suppress

from pydantic import AliasPath, Field

from a2d2.adapters.forges.http.timeline import Entry, read_timeline
from a2d2.adapters.forges.http.transport import Transport, parse
from a2d2.domain.errors import Forbidden, NotFound
from a2d2.domain.forge.pulls import MergeQueueState
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

ADDED, REMOVED = "added_to_merge_queue", "removed_from_merge_queue"
PUSHES = ("committed", "head_ref_force_pushed")

LAST_REMOVAL = """
query LastRemoval($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
        nodes { ... on RemovedFromMergeQueueEvent { reason beforeCommit { oid } } }
      }
    }
  }
}
"""
NODE = ("data", "repository", "pullRequest", "timelineItems", "nodes", 0)


class Removal(Value):
    reason: str | None = Field(default=None, validation_alias=AliasPath(*NODE, "reason"))
    tested: str | None = Field(default=None, validation_alias=AliasPath(*NODE, "beforeCommit", "oid"))


async def read_merge_queue(api: Transport, repository: Repository, number: int) -> MergeQueueState:
    with suppress(Forbidden, NotFound):
        # The REST API first: reading an unchanged timeline is free, and every query counts against a quota.
        timeline = await read_timeline(api, repository, number, Entry)
        last = next((it.kind for it in reversed(timeline) if it.kind in (ADDED, REMOVED, *PUSHES)), None)
        if last != REMOVED:
            return MergeQueueState(is_queued=last == ADDED)
        variables = {"owner": repository.owner, "name": repository.name, "number": number}
        removal = parse(await api.graphql(LAST_REMOVAL, variables), Removal)
        return MergeQueueState(rejected=None if removal.reason == "manual" else removal.tested)
    return MergeQueueState()
