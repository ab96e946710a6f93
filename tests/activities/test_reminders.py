"""A reminder that fell due while the service was down."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import AsyncMock

from temporalio.testing import ActivityEnvironment

from a2d2.activities.context import ActivityContext, Dependencies, inject
from a2d2.activities.forge.notifications import send_notifications
from a2d2.config.home import Home
from a2d2.domain.task.notifications import Notification
from a2d2.domain.text.lazy_text import lazy_text
from tests.support.tasks import NEW_TASK, NOON, PULL


async def test_nobody_is_reminded_of_a_pull_request_that_has_merged_meanwhile(tmp_path, monkeypatch):
    forge = AsyncMock(**{"pull.return_value": PULL.but(state="merged")})
    monkeypatch.setattr(ActivityContext, "forge", lambda ctx: nullcontext(forge))
    text = lazy_text("comment.unmerged.ready", since="2029-12-29")
    reminder = Notification(id="unmerged/2", kind="unmerged", due=NOON, text=text, thread=PULL.number)
    environment = ActivityEnvironment()
    environment.info = replace(environment.info, scheduled_time=NOON)

    with inject(Dependencies(Home(tmp_path))):
        notified = await environment.run(send_notifications, NEW_TASK.queue_notification(reminder))

    assert notified.ids == (reminder.id,)
    assert [call.args[1] for call in forge.post.call_args_list] == ["shop-1/status"]
