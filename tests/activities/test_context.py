"""An activity run on its own, with a home and clients that the test hands in."""

from contextlib import nullcontext
from unittest.mock import create_autospec

from temporalio.testing import ActivityEnvironment

from a2d2.activities.context import Dependencies, inject
from a2d2.activities.forge.comment_commands import handle_comment_commands
from a2d2.adapters.forges.forge import Account, Forge
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.home import Home
from a2d2.domain.errors import Problem
from a2d2.domain.forge.issues import Comment
from a2d2.domain.forge.watches import CommandWatch, IssueToRead
from tests.support.tasks import NOON, SHOP


async def test_a_refused_start_is_answered_once_and_without_the_key_of_a_model(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "plum-orchard")
    forge, tasks = create_autospec(Forge, instance=True), create_autospec(Tasks, instance=True)
    forge.comments.return_value = [Comment(id=7, author="ada", by_bot=False, body="/a2d2 start", created_at=NOON)]
    forge.account.return_value = Account(login="bot", name="bot", email="bot@example.invalid")
    tasks.find.return_value = None
    tasks.start.side_effect = Problem("The provider does not know plum-orchard.")
    request = IssueToRead(repository=SHOP, number=1, command_watch=CommandWatch(since=NOON, path=""))

    with inject(Dependencies(Home(tmp_path), forge=lambda *_: nullcontext(forge), tasks=lambda *_: tasks)):
        for _ in range(2):
            await ActivityEnvironment().run(handle_comment_commands, request)

    forge.post.assert_awaited_once()
    assert "The provider does not know [redacted 12 chars]." in forge.post.await_args.args[-1]
    assert Home(tmp_path).journal_file.exists()
