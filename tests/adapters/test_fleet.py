"""Which machine has a task, and what the one that lost it can still do."""

from datetime import UTC, datetime
from unittest.mock import AsyncMock, Mock

import pytest

from a2d2.adapters.journal.checkpoints import Checkpoints
from a2d2.adapters.journal.fence import Fenced
from a2d2.adapters.journal.fleet import Fleet
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.transcript import Epoch, Superseded, Transcript
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Unavailable
from a2d2.domain.forge.refs import NOT_FILED, IssueRef, Repository
from a2d2.domain.task.assignment import Assignment, StartRequest
from a2d2.domain.task.machines import Checkpoint
from a2d2.domain.text.lazy_text import Stored
from a2d2.workers.interceptors.machine import Membership
from tests.adapters.test_journal import open_journal

SHOP = Repository(kind="gitea", url="https://git.example.org", owner="acme", name="shop")
TASK = Assignment(
    id="task",
    ref=IssueRef(repository=SHOP, number=1),
    run=1,
    machine="old",
    started_at=datetime(2026, 1, 1, tzinfo=UTC),
    **dict.fromkeys(("url", "branch", "base", "author_name", "author_email", "path"), ""),
)


@pytest.fixture
def journal(tmp_path, postgres):
    return open_journal(tmp_path, postgres.new_database())


@pytest.fixture
def fleet(journal, tmp_path):
    fleet = Fleet(journal, load_settings(Home(tmp_path)).machine.but(max_tasks=2, gone_after_seconds=300))
    fleet.place(TASK)
    for name in "old", "new":
        fleet.beat(name, path=f"/{name}/bin", tasks=0, steady=False)
    return fleet


def let_pass(fleet, seconds, *, steady=True):
    """Only the new machine beats meanwhile."""
    with fleet.database.transaction() as connection:
        earlier = f"seen_at = seen_at - {seconds}, steady_since = steady_since - {seconds}"
        connection.exec_driver_sql(f"UPDATE machines SET {earlier}")
    fleet.beat("new", path="/new/bin", tasks=0, steady=steady)


def test_tasks_spread_over_the_machines_until_none_has_room(fleet):
    assert [fleet.with_room().name for _ in range(4)] == ["new"] * 4
    assert [fleet.reserve().name for _ in range(4)] == ["new", "old", "new", "old"]
    with pytest.raises(Unavailable, match="No machine has room"):
        fleet.reserve()


@pytest.mark.parametrize(("number", "counted"), [(1, 1), (NOT_FILED, 0)])
async def test_a_preflight_counts_as_a_task_at_work_only_once_its_issue_is_filed(tmp_path, number, counted):
    membership = Membership(Home(tmp_path), "new", client=None)
    start_request = StartRequest(ref=TASK.ref.but(number=number), path="")

    await membership.intercept_activity(AsyncMock()).execute_activity(Mock(args=[start_request]))

    assert len(membership.running) == counted


def test_a_silent_machine_gets_no_task_at_once_and_loses_its_own_only_in_time(fleet):
    assert fleet.find(TASK, asker="new").machine == "old"

    let_pass(fleet, 100)
    assert [fleet.reserve().name for _ in range(2)] == ["new", "new"]
    assert fleet.find(TASK, asker="new") is None

    let_pass(fleet, 201)
    moved = fleet.find(TASK, asker="new")
    assert (moved.machine, moved.path, moved.moves) == ("new", "/new/bin", 1)
    assert fleet.find(TASK, asker="new") == moved


def test_the_first_machine_back_after_an_outage_takes_nothing(fleet):
    let_pass(fleet, 1000, steady=False)

    assert fleet.find(TASK, asker="new") is None


def test_the_task_of_a_local_checkout_never_moves(fleet):
    let_pass(fleet, 1000)

    local = TASK.but(ref=TASK.ref.but(repository=SHOP.but(kind="local", url="/shop")))
    assert fleet.find(local, asker="new") is None


def test_a_machine_that_lost_its_task_can_write_nothing(journal, fleet):
    old = Journal(Fenced(journal.database, TASK))
    old.create_conversation("task", "conv", "")
    transcript = Transcript(old, "conv", Epoch(1, 1))
    let_pass(fleet, 1000)
    fleet.find(TASK, asker="new")

    for write in (
        lambda: transcript.count_call("local/small"),
        lambda: old.store("task", Stored(stored="plan"), "Late."),
        lambda: Checkpoints(old, "task").save(Checkpoint(conversation="conv", turn=1, documents={}), b"late"),
    ):
        with pytest.raises(Superseded):
            write()
    Journal(Fenced(journal.database, TASK.but(moves=1))).store("task", Stored(stored="plan"), "In time.")
