import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event

from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.tables import metadata
from a2d2.adapters.journal.transcript import Epoch, Started, Superseded, Transcript
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.settings import JournalSettings
from a2d2.domain.errors import Problem
from a2d2.domain.task.rules.turns import Stop
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.transcript import Call, Message, Reply, Result, Usage

CALLS = tuple(Call(id=id, name="bash", arguments="{}") for id in "ab")
REPLY = Reply(route="local/small", calls=CALLS, usage=Usage(input_tokens=10, output_tokens=2, usd=0.5))
RESULT = Result(call_id="a", tool="bash", text="nul \0 and 🐛")
STARTED = Started(name="bash", summary="make", since=datetime(2026, 1, 1, tzinfo=UTC), call_id="b")


def open_journal(folder, url=None):
    home = Home(folder)
    return Journal.open(home, load_settings(home).but(journal=JournalSettings(url=url)))


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None


@pytest.fixture
def journal(tmp_path, url):
    journal = open_journal(tmp_path, url)
    journal.create_conversation("task", "conv", "Be brief.")
    return journal


def test_the_migrations_make_the_tables_that_the_code_expects(journal):
    with journal.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_later_attempt_finds_what_an_earlier_one_left_open(journal):
    first = Transcript(journal, "conv", Epoch(1, 1))
    first.add_reply([Message(id="m", text="Go.")], REPLY, first.count_call("local/small"), None)
    first.add_results([RESULT])
    first.mark_started(STARTED)

    second = Transcript(journal, "conv", Epoch(1, 2))

    assert second.entries == [Message(id="m", text="Go."), REPLY, RESULT]
    assert (second.open_calls, second.started, second.system_prompt) == ([CALLS[1]], STARTED, "Be brief.")


@pytest.mark.parametrize("later", [Epoch(2, 6), Epoch(3, 1)])
def test_an_attempt_that_was_overtaken_can_write_nothing(journal, later):
    frozen = Transcript(journal, "conv", Epoch(2, 5))
    Transcript(journal, "conv", later)

    for write in (
        lambda: frozen.count_call("local/small"),
        lambda: frozen.mark_started(STARTED),
        lambda: frozen.add_results([RESULT], ["digest"]),
        lambda: frozen.end_turn(Stop(cause="finished")),
        lambda: Transcript(journal, "conv", Epoch(2, 5)),
    ):
        with pytest.raises(Superseded):
            write()
    assert (journal.entries("conv"), journal.spend("task").calls) == ([], 0)


def test_a_stop_and_a_request_to_yield_belong_to_one_turn(journal):
    journal.ask_to_yield("conv", 1)
    Transcript(journal, "conv", Epoch(1, 1)).end_turn(Stop(cause="yielded"))

    retry = Transcript(journal, "conv", Epoch(1, 2))
    assert (retry.stop, retry.asked_to_yield()) == (Stop(cause="yielded"), True)
    next_turn = Transcript(journal, "conv", Epoch(2, 1))
    assert (next_turn.stop, next_turn.asked_to_yield()) == (None, False)


def test_a_call_counts_even_if_no_reply_came(journal):
    transcript = Transcript(journal, "conv", Epoch(1, 1))
    transcript.count_call("local/small")
    assert (journal.spend("task").calls, journal.spend("task").usd) == (1, None)

    transcript.add_reply([], REPLY, transcript.count_call("local/small"), None)

    spend = journal.spend("task")
    assert (spend.calls, spend.input_tokens, spend.output_tokens, spend.usd) == (2, 10, 2, 0.5)


def test_a_result_is_new_only_once_in_a_task(journal):
    journal.create_conversation("task", "successor", "")
    first, successor = Transcript(journal, "conv", Epoch(1, 1)), Transcript(journal, "successor", Epoch(1, 1))

    assert first.add_results([RESULT], ["digest"])
    assert not successor.add_results([RESULT], ["digest"])
    assert (first.learnt(), successor.learnt()) == (True, False)


def test_any_text_is_stored_as_it_is(journal):
    name = journal.store("task", Stored(stored="plan"), "'; -- \0 计划\r\n")

    assert journal.text("task", name) == "'; -- \0 计划\r\n"
    assert journal.find("other", name) is None


def test_a_fork_starts_from_the_whole_steps_of_its_source(journal):
    source = Transcript(journal, "conv", Epoch(1, 1))
    source.add_reply([Message(id="m", text="Go.")], REPLY, source.count_call("local/small"), None)

    journal.fork("conv", "side")
    journal.fork("conv", "side")

    assert Transcript(journal, "side", Epoch(1, 1)).entries == [Message(id="m", text="Go.")]


def test_machines_that_start_together_migrate_it_once(tmp_path, postgres):
    url = postgres.new_database()

    with ThreadPoolExecutor() as threads:
        journals = list(threads.map(lambda name: open_journal(tmp_path / name, url), "abc"))

    assert [journal.last_statuses() for journal in journals] == [[], [], []]


def test_a_sqlite_journal_is_copied_before_it_is_migrated(tmp_path, monkeypatch):
    home = Home(tmp_path)
    journal = Journal.open(home, load_settings(home))
    journal.store("task", Stored(stored="plan"), "Round once.")
    assert not list(tmp_path.glob("*before-upgrade*"))
    monkeypatch.setattr("a2d2.adapters.journal.database.REVISION", "9000")

    journal.database.migrate()

    [copy] = tmp_path.glob("journal.db.before-upgrade-from-*")
    assert sqlite3.connect(copy).execute("SELECT name FROM texts").fetchall() == [("plan",)]


def test_a_journal_from_a_newer_version_is_left_alone(journal):
    with journal.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(Problem, match="newer a2d2"):
        journal.database.migrate()


def test_a_step_is_synced_before_its_request_and_its_command_and_at_the_end_of_its_turn(tmp_path):
    journal, synced = open_journal(tmp_path), []
    journal.create_conversation("task", "conv", "Be brief.")
    transcript = Transcript(journal, "conv", Epoch(1, 1))
    for engine in (journal.database.engine, journal.database.unsynced_engine):
        event.listen(engine, "commit", lambda it: synced.append(it.exec_driver_sql("PRAGMA synchronous").scalar() == 2))

    transcript.add_reply([], REPLY, transcript.count_call("local/small"), None)
    transcript.mark_started(STARTED)
    transcript.add_results([RESULT])
    transcript.add_results([RESULT.but(call_id="b")], stop=Stop(cause="requested"))
    assert synced == [True, False, True, False, True]
