"""A task's own reading of the forge, and its subscriptions to the watches that tell it when to read."""

from datetime import UTC, datetime, timedelta

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.activities.forge.pr_feedback import find_grievances
from a2d2.activities.forge.thread import new_remarks, save_thread
from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.forges.http.transport import Forbidden
from a2d2.adapters.temporal.runs import tell_watch
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.names import SUBSCRIBE
from a2d2.domain.task.followed_pulls import Followed
from a2d2.domain.task.rules.forge_sync import Sighting, subscriptions_of
from a2d2.domain.task.state import Task

REMARKS_PER_LOOK = 5
"""It keeps a sighting within the size of a payload. The rest come with the next look."""


@activity.defn(name="subscribe")
async def subscribe(task: Task) -> None:
    for repository, subscription in subscriptions_of(task).items():
        await tell_watch(activity.client(), repository, SUBSCRIBE, subscription, machine=task.assignment.machine)


@activity.defn(name="look")
async def look(task: Task) -> Sighting:
    desk, number = Desk(task), task.assignment.ref.number
    async with desk.forge() as forge:
        # The issue first: a merge closes it, and that must not be seen without the merge.
        issue = await forge.issue(number)
        pull, checks_due = await _own_pull(desk, forge)
        threads = {number: await forge.comments(number)}
        if pull and pull.state != "not_found":
            threads[pull.number] = await forge.comments(pull.number)
        await save_thread(desk, forge, issue, threads[number])
        remarks, read_up_to, more = await new_remarks(desk, forge, issue, threads, REMARKS_PER_LOOK)
        grievances = (
            await find_grievances(desk, forge, pull, threads[pull.number]) if pull and pull.state == "open" else []
        )
    return Sighting(
        title=issue.title,
        issue_open=issue.is_open,
        pull=pull,
        followed=tuple([await _reread(desk, each) for each in task.followed if each.is_open]),
        remarks=remarks,
        read_up_to=read_up_to,
        grievances=tuple(grievances),
        look_at=datetime.now(UTC) if more else checks_due,
    )


async def read_followed(desk: Desk, followed: Followed) -> Followed:
    async with open_forge(followed.repository, desk.settings, desk.secrets) as forge:
        return followed.but(pull=await forge.pull(followed.number))


async def _reread(desk: Desk, followed: Followed) -> Followed:
    """One that the token may no longer read must not make the task deaf to its own issue and pull request."""
    try:
        return await read_followed(desk, followed)
    except Forbidden:
        url = followed.pull.url if followed.pull else ""
        return followed.but(pull=Pull(number=followed.number, url=url, state="not_found"))


async def _own_pull(desk: Desk, forge: Forge) -> tuple[Pull | None, datetime | None]:
    """With the time at which having no checks will become its verdict, if that is still to come."""
    if (watched := desk.task.watched) is None:
        return None, None
    pull, now = await forge.pull(watched.pull.number), datetime.now(UTC)
    if pull.state != "open" or pull.checks != "pending" or (pull.head_sha and await forge.checks(pull.head_sha)):
        return pull, None
    since = watched.head_since if pull.head_sha == watched.pull.head_sha else now
    due = since + timedelta(seconds=desk.settings.watch.no_checks_after_seconds)
    return (pull.but(checks="none"), None) if due <= now else (pull, due)
