"""What only a journal on a server can meet: losing it, and being moved into it."""

from contextlib import suppress

import psutil
import pytest

from a2d2.adapters.journal.transcript import Epoch, Transcript
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.text.lazy_text import Stored
from tests.adapters.test_journal import REPLY, RESULT, open_journal
from tests.support.installed import A2d2
from tests.support.postgres import PASSWORD
from tests.support.waiting import wait_until

PLAN = Stored(stored="plan")


def plan_once_it_answers(journal):
    def plan():
        with suppress(Unavailable):
            return journal.text("task", PLAN)

    return wait_until(plan)


async def test_a_frozen_server_holds_up_one_call_and_is_used_again_once_it_wakes(tmp_path, postgres):
    journal = open_journal(tmp_path, postgres.new_database())
    journal.store("task", PLAN, "Round once.")
    family = psutil.Process(postgres.process.pid).children(recursive=True)

    try:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        with pytest.raises(Unavailable, match="cannot be reached") as first:
            journal.store("task", PLAN, "Lost.")
        with pytest.raises(Unavailable) as second:
            journal.store("task", PLAN, "Lost.")
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.resume()

    assert PASSWORD not in str(first.value)
    assert (first.value.__cause__ is None, second.value.__cause__ is None) == (False, True)
    assert plan_once_it_answers(journal) == "Round once."


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://a2d2:hunter2@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgres://a2d2@127.0.0.1:{port}/postgres?password=hunter2", "password authentication failed"),
        ("postgresql://a2d2:x@hunter2@127.0.0.1:{port}/postgres", "percent-encoded|password authentication failed"),
        ("postgresql://a2d2:hunter2/postgres", "no database URL"),
        ("mysql://a2d2:hunter2@127.0.0.1:{port}/journal", "neither"),
    ],
)
def test_a_url_that_does_not_work_is_explained_without_its_password(tmp_path, postgres, url, cause):
    with pytest.raises(Problem, match=cause) as refusal:
        open_journal(tmp_path, url.format(port=postgres.port))

    assert "hunter2" not in str(refusal.value)


def test_one_command_moves_a_journal_but_never_into_another(tmp_path, postgres):
    a2d2, url = A2d2(tmp_path), postgres.new_database()
    old = open_journal(a2d2.home.path)
    old.create_conversation("task", "conv", "Be \0 brief.")
    transcript = Transcript(old, "conv", Epoch(1, 1))
    transcript.add_reply([], REPLY, transcript.count_call("local/small"), None)
    transcript.add_results([RESULT], ["digest"])
    a2d2.save_secret("PGPASSWORD", PASSWORD)

    assert "6 rows" in a2d2.run("journal", "move", url.replace(f":{PASSWORD}", "")).stderr

    new = open_journal(tmp_path, url)
    moved = Transcript(new, "conv", Epoch(2, 1))
    moved.count_call("local/small")
    assert (moved.entries, moved.system_prompt, new.spend("task").calls) == ([REPLY, RESULT], "Be \0 brief.", 2)
    again = a2d2.run("journal", "move", url, check=False)
    assert (again.returncode, "is not empty" in again.stderr, PASSWORD in again.stderr) == (1, True, False)
