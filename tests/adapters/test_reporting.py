"""The report as read from a real journal: one of 0.1.0, on SQLite and moved to PostgreSQL."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from a2d2.adapters.journal.moving import copy_journal
from a2d2.adapters.journal.reporting import read_replaced_usd, read_report, read_timeline, read_total
from a2d2.config.home import Home
from tests.adapters.test_journal import open_journal
from tests.upgrades.fixtures import FIXTURES, unpack

NOW = datetime(2027, 1, 1, tzinfo=UTC)
MERGED = "task/127.0.0.1:40315/maintainer/shop-1/1"

# What 0.1.0 left of a run after `start --again`: calls and conversations whose task has no row.
AGAIN = """UPDATE tasks SET task = json_set(task, '$.assignment.id', 'second', '$.assignment.run', 2,
    '$.assignment.started_at', '2026-12-30T00:00:00Z') WHERE workflow_id LIKE '%/shop-4/1'"""


@pytest.fixture(params=["sqlite", "postgres"])
def journal(request, tmp_path):
    with closing(sqlite3.connect(Home(tmp_path).journal_file)) as database:
        database.executescript(unpack(FIXTURES / "0.1.0" / "journal.sql.xz") + AGAIN)
    journal = open_journal(tmp_path)
    if request.param == "postgres":
        source, journal = journal, open_journal(tmp_path / "other", request.getfixturevalue("postgres").new_database())
        copy_journal(source.database, journal.database)
    return journal


def test_the_tasks_of_0_1_0_are_reported_as_far_as_they_are_known(journal):
    report, timeline = read_report(journal.database, None, NOW), read_timeline(journal.database, None, NOW)

    rows = {each.name.removeprefix("maintainer/"): each for each in report.repositories}
    assert (report.tasks, report.merged, report.merged_after_one_round, report.ended) == (15, 1, 1, 2)
    assert (rows["shop-1"].approvals_per_task, rows["shop-1"].answers_per_task) == (3, 1)
    pushed_once, pushed_twice = rows["shop-1"], rows["shop-8"]
    assert (pushed_once.median_seconds_to_pull_request, pushed_twice.median_seconds_to_pull_request) == (25.9, None)
    assert (report.seconds_waiting, report.incomplete_tasks) == (None, 15)
    assert (rows["shop-4"].tasks, rows["shop-4"].usd, read_replaced_usd(journal.database)) == (2, 0.00101, 0.00101)
    totals = [sum(each.usd for each in parts) for parts in (report.repositories, report.models, timeline.parts)]
    assert [report.usd, read_total(journal.database).usd, *totals] == pytest.approx([journal.usd_since(0)] * 5)
    assert (report.unpriced_calls, sum(part.tasks for part in timeline.parts)) == (0, 15)

    since = datetime.fromtimestamp(1798539125, UTC)
    assert 0 < read_report(journal.database, since, NOW).usd == pytest.approx(journal.usd_since(since.timestamp()))


def test_a_revert_is_counted_once_and_outlasts_a_later_save(journal):
    task, status = journal.last_task(MERGED), journal.last_status(MERGED)

    for saved in status.but(reverted_at=NOW), status.but(reverted_at=NOW), status:
        journal.save(task, saved)

    report = read_report(journal.database, NOW - timedelta(hours=1), NOW)
    assert (report.tasks, report.merged, report.reverted) == (0, 0, 1)
    assert [each.reverted for each in (*report.repositories, *report.models)] == [1, 1]
