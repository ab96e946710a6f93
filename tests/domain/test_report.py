import time
from datetime import UTC, datetime, timedelta

import pytest

from a2d2.domain.errors import Problem
from a2d2.domain.report.figures import Usage, summarise
from a2d2.domain.report.periods import divide, parse_since
from a2d2.domain.report.runs import Run
from a2d2.domain.task.commands import Approve, End, Reject, Say
from a2d2.domain.task.rules import steering, tallies
from a2d2.domain.task.state import Handoff, Review
from a2d2.domain.task.tally import Tally
from a2d2.interfaces import report_words
from tests.support.tasks import NEW_TASK, NOON

TUESDAY = datetime(2030, 4, 2, 10, tzinfo=UTC)
"""Two days after Berlin's clocks went forward."""
T = NOON.timestamp()


@pytest.fixture
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def run(id, **facts):
    shop = {"repository": "github.com/acme/shop", "repository_name": "acme/shop", "workflow_id": f"task/{id}"}
    return Run(id=id, **{"started_at": T - 100, "state": "running"} | shop | facts)


def usage(run, usd, model="big"):
    return Usage(run, model, 1, usd, int(usd is None), ever_answered=True, ever_priced=usd is not None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12h", "2030-04-02T00:00+02:00"),
        ("7d", "2030-03-26T11:00+01:00"),
        (" 2 Weeks ago", "2030-03-19T11:00+01:00"),
        ("last week", "2030-03-26T11:00+01:00"),
        ("an hour ago", "2030-04-02T11:00+02:00"),
        ("today", "2030-04-02T00:00+02:00"),
        ("yesterday", "2030-04-01T00:00+02:00"),
        ("fri", "2030-03-29T00:00+01:00"),
        ("last tuesday", "2030-03-26T00:00+01:00"),
        ("2030-03-01", "2030-03-01T00:00+01:00"),
        ("2030/3", "2030-03-01T00:00+01:00"),
        ("2030-03-01 09:30", "2030-03-01T09:30+01:00"),
        ("2030-03-01T09:30Z", "2030-03-01T10:30+01:00"),
    ],
)
def test_a_period_begins_where_people_mean(in_berlin, text, expected):
    assert parse_since(text, TUESDAY).isoformat(timespec="minutes") == expected


@pytest.mark.parametrize(
    "text", ["", "7", "3m", "-1d", "soon", "2030-02-30", "2031-01-01", "9999999999y", "0001-01-01"]
)
def test_a_time_that_is_unclear_or_yet_to_come_is_refused_with_examples(in_berlin, text):
    with pytest.raises(Problem, match="7d"):
        parse_since(text, TUESDAY)


def test_a_chart_has_local_days_or_for_a_long_period_weeks(in_berlin):
    unit, starts = divide(TUESDAY - timedelta(days=3), TUESDAY)
    assert (unit, [f"{each:%d %H}" for each in starts]) == ("day", ["30 11", "31 00", "01 00", "02 00"])

    unit, starts = divide(TUESDAY - timedelta(days=90), TUESDAY)
    assert (unit, {f"{each:%a}" for each in starts[1:]}) == ("week", {"Mon"})


def test_a_task_counts_its_approvals_answers_and_waits():
    def after(minutes, task, command=None):
        task = steering.apply_command(task, command) if command else task
        return tallies.note_times(task, NOON + timedelta(minutes=minutes))

    def reviewing(task):
        handoff = Handoff(cause="person", steps=("review", "create"), source=1, stage=task.stage)
        return task.but(handoff=handoff).with_review(Review(id="", subject="rotation"))

    task = after(0, NEW_TASK.but(tally=Tally(), question="Round up?", questions_made=1))
    task = after(5, task, Say(id="a", text="Yes."))
    task = after(12, after(10, reviewing(task)), Reject(id="b", text="No."))
    task = after(21, after(20, reviewing(task)), Approve(id="c"))
    task = after(22, task, Approve(id="refused, since no review is open"))
    assert after(25, task) is task
    task = after(32, after(30, reviewing(task)), End(id="d"))

    assert task.tally == Tally(approvals=1, answers=1, waited_seconds=600)


def test_each_thing_counts_at_the_time_when_it_happened():
    old = {"started_at": T - 5000, "approvals": 9}
    runs = [
        run("merged-now", **old, state="done", pull_opened_at=T - 4000, merged_at=T - 10, fix_rounds=2),
        run("reverted-now", **old, state="done", merged_at=T - 4000, fix_rounds=0, reverted_at=T - 10),
        run("adopted", adopted=True, state="done", merged_at=T - 10, fix_rounds=1, approvals=0, waited_seconds=0),
        run("waiting", pull_opened_at=T - 40, approvals=3, waited_seconds=5, waiting_since=T - 15),
        run("of-0.1.0", state="ended", over_at=T - 10),
    ]

    report = summarise(runs, [usage("waiting", 3)], NOON - timedelta(seconds=1000), NOON)

    assert (report.tasks, report.merged, report.merged_after_one_round, report.reverted, report.ended) == (
        3,
        2,
        1,
        1,
        1,
    )
    assert (report.usd, report.usd_per_merged, report.approvals_per_task, report.answers_per_task) == (
        3,
        1.5,
        1.5,
        None,
    )
    assert (report.median_seconds_to_pull_request, report.median_seconds_to_merge) == (60, 3990)
    assert (report.seconds_waiting, report.median_seconds_waiting, report.incomplete_tasks) == (20, 10, 1)


def test_an_unknown_price_is_never_taken_for_zero():
    runs = [run(id, state="done", merged_at=T - 1, fix_rounds=0) for id in ("paid", "unpriced")]

    report = summarise(runs, [usage("paid", 2), usage("unpriced", None, "local")], None, NOON)

    shown = [(report_words.spend(it), report_words.per_merged(it)) for it in (report, *report.models)]
    assert shown == [("$2.00+", "$2.00+"), ("$2.00", "$2.00"), ("unknown", "unknown")]


def test_a_run_that_never_saved_its_end_has_ended_once_it_is_replaced():
    terminated = run("first", workflow_id="task/1", waited_seconds=0, waiting_since=T - 90)

    report = summarise([run("second", workflow_id="task/1", started_at=T - 60), terminated], [], None, NOON)

    assert (report.tasks, report.ended, report.seconds_waiting) == (2, 1, 30)


def test_namesakes_on_two_forges_and_calls_of_no_known_run_each_have_a_row():
    runs = [run("a"), run("b", repository="git.example/acme/shop")]

    report = summarise(runs, [usage("a", 3), usage("b", 2), usage("lost", 1)], None, NOON)

    rows = [(each.name, each.usd) for each in report.repositories]
    assert rows == [("github.com/acme/shop", 3), ("git.example/acme/shop", 2), ("unknown", 1)]
