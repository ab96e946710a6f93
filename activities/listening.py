"""Listening to a repository. It only says which numbers to look at again; each task then looks for itself."""

import asyncio
from datetime import UTC, datetime

from temporalio import activity

from a2d2.adapters.forges.directory import open_forge
from a2d2.adapters.forges.forge import Forge
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.projects import project_folder
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.names import NEWS
from a2d2.domain.watches import Cursor, Listening, News


@activity.defn
async def listen(listening: Listening) -> None:
    """Runs until it is cancelled. However many periods that takes, Temporal's history hears only of news."""
    if activity.info().attempt > 1:
        return  # the watch has a newer cursor, and starts it afresh with that
    home, cursor = Home.locate(), listening.cursor
    watch = activity.client().get_workflow_handle(activity.info().workflow_id or "")
    while True:
        settings, _ = current_settings(home, project_folder(home, listening.repository))
        await asyncio.sleep(cursor.seconds_until_poll(settings.watch.poll_seconds, datetime.now(UTC)))
        try:
            async with open_forge(listening.repository, settings, Secrets(home)) as forge:
                news = await _poll(forge, cursor, listening.pulls_to_read(cursor.periods), listening.since)
        except Problem as problem:
            asked = problem.retry_after_seconds if isinstance(problem, Unavailable) else None
            news = News(cursor=cursor.but(failing=True, polled_at=datetime.now(UTC), wait_seconds=asked or 0))
        if news.numbers or news.cursor.concerns_everyone(cursor):
            await watch.signal(NEWS, news)
        cursor = news.cursor


async def _poll(forge: Forge, cursor: Cursor, pulls: list[int], since: datetime | None) -> News:
    changes = await forge.changes(cursor.listing, since)
    states = {number: (await forge.pull(number)).fingerprint for number in pulls}
    changed = {number for number, state in states.items() if cursor.pulls.get(number) != state}
    latest = Cursor(
        listing=changes.cursor, pulls=cursor.pulls | states, periods=cursor.periods + 1, polled_at=datetime.now(UTC)
    )
    return News(cursor=latest, numbers=changes.numbers | changed)
