"""Hearing of changes on the forge. A watch only rings the bell; each task then looks for itself."""

import asyncio
from datetime import UTC, datetime, timedelta
from itertools import count

from temporalio import activity

from a2d2.activities.desk import Desk
from a2d2.activities.thread import THREAD, read_thread
from a2d2.adapters.forges.directory import open_forge
from a2d2.adapters.forges.forge import Forge
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.projects import project_folder
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.names import SUBSCRIBE, WATCH_WORKFLOW, WORKFLOW_TASK_TIMEOUT
from a2d2.domain.pulls import Pull, verdict
from a2d2.domain.rules.sightings import Sighting, subscription_of
from a2d2.domain.task import Task
from a2d2.domain.watches import Cursor, Listening, News, Watch


@activity.defn
async def subscribe(task: Task) -> None:
    watch = Watch(repository=task.assignment.ref.repository)
    await activity.client().start_workflow(
        WATCH_WORKFLOW,
        watch,
        id=watch.workflow_id,
        task_queue=task.assignment.machine,
        task_timeout=WORKFLOW_TASK_TIMEOUT,
        start_signal=SUBSCRIBE,
        start_signal_args=[subscription_of(task)],
    )


@activity.defn
async def look(task: Task) -> Sighting:
    desk = Desk(task)
    async with desk.forge() as forge:
        # The issue first: a merge closes it, and that must not be seen without the merge.
        issue = await forge.issue(task.assignment.ref.number)
        pull = await _read_pull(forge, task.pull.number) if task.pull else None
        desk.store(THREAD, await read_thread(forge, issue, desk.word))
    sighting = Sighting(title=issue.title, issue_open=issue.is_open, pull=pull)
    if not (pull and task.watched and pull.state == "open" and pull.checks == "none"):
        return sighting
    now = datetime.now(UTC)
    since = task.watched.head_since if pull.head_sha == task.watched.pull.head_sha else now
    due = since + timedelta(seconds=desk.settings.watch.no_checks_after_seconds)
    return sighting if due <= now else sighting.but(pull=pull.but(checks="pending"), checks_due=due)


async def _read_pull(forge: Forge, number: int) -> Pull:
    pull = await forge.pull(number)
    checks = await forge.checks(pull.head_sha) if pull.head_sha else []
    return pull.but(checks=verdict(checks) if checks else "none")


@activity.defn
async def listen(listening: Listening) -> News:
    """Polls until there is news. However many periods that takes, Temporal's history hears of none of them."""
    home, cursor = Home.locate(), listening.cursor
    for period in count():
        settings, _ = current_settings(home, project_folder(home, listening.repository))
        await asyncio.sleep(cursor.seconds_until_poll(settings.watch.poll_seconds, datetime.now(UTC)))
        try:
            async with open_forge(listening.repository, settings, Secrets(home)) as forge:
                news = await _poll(forge, cursor, listening.pulls_to_read(cursor.periods + period))
        except Problem as problem:
            asked = problem.retry_after_seconds if isinstance(problem, Unavailable) else None
            news = News(cursor=cursor.but(failing=True, polled_at=datetime.now(UTC), wait_seconds=asked or 0))
        if news.numbers or news.cursor.failing != cursor.failing or (cursor.listing is None and news.cursor.listing):
            break
        cursor = news.cursor
    return news.but(cursor=news.cursor.but(periods=listening.cursor.periods + period + 1))


async def _poll(forge: Forge, cursor: Cursor, pulls: list[int]) -> News:
    changes = await forge.changes(cursor.listing)
    states = {number: (await _read_pull(forge, number)).fingerprint for number in pulls}
    changed = {number for number, state in states.items() if cursor.pulls.get(number) != state}
    latest = cursor.but(
        listing=changes.cursor, pulls=cursor.pulls | states, failing=False, polled_at=datetime.now(UTC), wait_seconds=0
    )
    return News(cursor=latest, numbers=changes.numbers | changed)
