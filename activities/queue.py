"""A queue's activities. Its roster stays in the journal, and never passes through Temporal."""

from contextlib import suppress
from datetime import UTC, datetime

from temporalio import activity

from a2d2.activities.context import HomeContext
from a2d2.activities.registry import register
from a2d2.adapters.forges.sources import Sources
from a2d2.adapters.temporal.runs import tell_watch
from a2d2.domain.errors import BadCredentials, Forbidden, Problem, Unavailable
from a2d2.domain.forge.refs import Repository
from a2d2.domain.forge.sources import Listed, Source
from a2d2.domain.forge.watches import CommandWatch, Subscription
from a2d2.domain.names import SUBSCRIBE
from a2d2.domain.queue.rosters import Item, QueueSettings, Roster
from a2d2.domain.queue.state import Batch, Filter, Refresh, RefusedItem, RepositoryToFollow, queue_id

BLOCKERS_ASKED = 50
"""Where a list does not say what is blocked, each issue costs a request. The rest are checked before they start."""

REPOSITORIES_FOLLOWED = 100


class QueueContext(HomeContext):
    """The context of a queue's activities. Its source may span several repositories."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.id = queue_id(source)
        self.sources = Sources(self.settings, self.secrets)

    def roster(self) -> Roster:
        return self.journal.roster(self.id).without(self.journal.workflow_ids())

    def save(self, roster: Roster) -> None:
        self.journal.save_roster(self.id, roster)

    async def with_blockers(self, row: Listed) -> Listed:
        with suppress(Forbidden):  # one repository of a Project must not stall the others
            return row if row.blocked is not None else row.but(blocked=await self.sources.is_blocked(row.ref))
        return row

    async def confirm(self, item: Item, settings: QueueSettings) -> Item | None:
        """Reads an item again, since the roster may be half an hour old. Returns None if it no longer belongs."""
        if await self.runs.status(item.id):
            return None
        try:
            listed = await self.sources.confirm(item.ref, settings)
        except (Unavailable, BadCredentials):
            raise
        except Problem as problem:
            return item.but(refusal=str(problem))
        return item.but(blocked=bool(listed.blocked)) if listed else None


@register("read_source")
async def read_source(refresh: Refresh) -> list[Repository]:
    """Replaces the waiting list, once all of the source has been read. Returns the repositories to follow."""
    ctx, source = QueueContext(refresh.source), refresh.source
    selected, taken = await ctx.sources.select(source, refresh.settings), ctx.journal.workflow_ids()
    rows = [row for row in selected if row.ref.workflow_id not in taken]
    rows[:BLOCKERS_ASKED] = [await ctx.with_blockers(row) for row in rows[:BLOCKERS_ASKED]]
    ctx.save(ctx.roster().refreshed(rows, forgive=refresh.forgive))
    if isinstance(source, Repository):
        return [source]
    return list(dict.fromkeys(row.ref.repository for row in selected))[:REPOSITORIES_FOLLOWED]


@register("follow_repository")
async def follow_repository(following: RepositoryToFollow) -> None:
    """Subscribes the queue to a repository's watch, which drops a terminated queue when it next tries to wake it."""
    command_watch = CommandWatch(since=datetime.now(UTC), path=following.path, for_queues=True)
    subscription = Subscription(
        workflow_id=queue_id(following.source), numbers=(), everything=True, command_watch=command_watch
    )
    await tell_watch(activity.client(), following.repository, SUBSCRIBE, subscription)


@register("find_closed")
async def find_closed(members: Batch) -> list[str]:
    """Returns the tasks that are over, or no longer the queue's because a person has started them afresh."""
    ctx = QueueContext(members.source)
    statuses = {id: await ctx.runs.status(id) for id in members.ids}
    return [id for id, it in statuses.items() if it is None or it.state.over or it.assignment.queue != ctx.id]


@register("pick_item")
async def pick_item(wanted: Filter) -> Item | None:
    """Returns the first item that can start."""
    ctx = QueueContext(wanted.source)
    roster = ctx.roster()
    for item in (item for item in roster.waiting if item.ready):
        current = await ctx.confirm(item, wanted.settings)
        if current == item:
            return item
        roster = roster.with_item(current) if current else roster.without([item.id])
        ctx.save(roster)
    return None


@register("refuse_item")
async def refuse_item(refusal: RefusedItem) -> None:
    ctx = QueueContext(refusal.source)
    ctx.save(ctx.roster().with_item(refusal.item))


@register("end_items")
async def end_items(batch: Batch) -> None:
    ctx = QueueContext(batch.source)
    ctx.save(ctx.roster().end(batch.ids))
