"""A forge that will not give an issue's timeline stops no task."""

from a2d2.activities.context import ActivityContext, Dependencies, inject
from a2d2.activities.forge.duplicates import find_closer, with_duplicates
from a2d2.config.home import Home
from a2d2.domain.errors import Unavailable
from tests.support.tasks import NEW_TASK


class BrokenTimeline:
    async def issue_history(self, number, key):
        raise Unavailable("The timeline is down.")


async def test_a_failed_lookup_only_warns_at_the_start_and_names_no_closer(tmp_path):
    with inject(Dependencies(Home(tmp_path))):
        ctx = ActivityContext(NEW_TASK)
        task, [warning] = await with_duplicates(ctx, BrokenTimeline(), None)

        assert (task, await find_closer(ctx, BrokenTimeline(), None)) == (NEW_TASK, None)
    assert "The timeline is down." in warning
