from datetime import timedelta

from a2d2.domain.failures import Failure
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.forge.sources import Listed
from a2d2.domain.queue.rosters import QueueSettings, Roster
from a2d2.domain.queue.slots import Need
from a2d2.domain.queue.state import FREE_REFUSALS, MEMBERS_LIMIT, Member, Queue, QueueCommand, QueueJob
from a2d2.domain.queue.views import QueueView, Row
from tests.support.tasks import NOON, SHOP

SECOND = timedelta(seconds=1)
OUTAGE = Failure(kind="unavailable", message="No answer.")
READ = Queue(source=SHOP, path="/usr/bin", state="running").refreshed(NOON - 3 * SECOND, NOON, forgave=True)
IDLE = READ.but(drained=True)


def test_an_idle_queue_reads_again_when_its_period_is_up():
    assert IDLE.alarm(NOON) == NOON + 1800 * SECOND
    assert (IDLE.next_job(NOON + 1799 * SECOND), IDLE.next_job(NOON + 1800 * SECOND)) == (
        QueueJob.WAIT,
        QueueJob.REFRESH,
    )


def test_a_busy_forge_neither_keeps_a_queue_reading_nor_puts_off_its_period():
    woken, later = READ.but(woken=True), NOON + 30 * SECOND

    assert (woken.next_job(later - SECOND), woken.next_job(later)) == (QueueJob.START, QueueJob.REFRESH)
    assert not woken.forgives(later)
    assert woken.refreshed(later, later, forgave=False).due_at == READ.due_at


def test_failures_are_waited_out_for_longer_each_time_unless_a_person_asks():
    failing = READ.fail(OUTAGE, NOON).fail(OUTAGE, NOON)

    assert (failing.next_job(NOON + 3 * SECOND), failing.next_job(NOON + 4 * SECOND)) == (
        QueueJob.WAIT,
        QueueJob.REFRESH,
    )
    assert failing.apply_command(QueueCommand(command="refresh")).next_job(NOON) == QueueJob.REFRESH


def test_a_long_run_of_refusals_slows_the_queue_down():
    assert READ.refused(NOON).next_job(NOON) == QueueJob.START
    assert READ.but(refusals=FREE_REFUSALS).refused(NOON).next_job(NOON) == QueueJob.WAIT


def test_tasks_get_a_slot_in_the_order_in_which_they_asked():
    queue = READ.enrol("holder").on_need(Need(task="z")).on_need(Need(task="a"))

    assert queue.on_need(Need(task="holder", number=2, wants_slot=False)).untold == [Need(task="z")]


def test_a_repeated_command_is_ignored():
    start = QueueCommand(command="start", id="one")

    assert READ.apply_command(start).apply_command(QueueCommand(command="pause")).apply_command(start).state == "paused"


def test_the_fullest_queue_starts_no_more_and_fits_in_a_payload():
    ids = [f"task/github.com/some-organisation/some-repository/{number}" for number in range(MEMBERS_LIMIT)]
    full = READ.but(members={id: Member(need=Need(task=id, wants_slot=False)) for id in ids})

    assert full.next_job(NOON) == QueueJob.WAIT
    assert len(full.model_dump_json()) < 512 * 1024


def test_a_refresh_never_brings_back_an_ended_item_and_forgives_only_when_asked():
    rows = [Listed(ref=IssueRef(repository=SHOP, number=n), title="A", url="", created_at=NOON) for n in (1, 2)]
    roster = Roster().refreshed(rows, forgive=True).end([rows[0].ref.workflow_id])
    roster = roster.with_item(roster.waiting[0].but(refusal="No key."))

    assert [(it.ref.number, it.ready) for it in roster.refreshed(rows, forgive=False).waiting] == [(2, False)]
    assert [(it.ref.number, it.ready) for it in roster.refreshed(rows, forgive=True).waiting] == [(2, True)]


def test_one_stored_entry_leaves_out_each_issue_that_it_lists():
    rows = [Listed(ref=IssueRef(repository=SHOP, number=n), title="A", url="", created_at=NOON) for n in range(1, 5)]

    assert [it.ref.number for it in QueueSettings(exclude=["#2, #3", "4 days"]).select(rows, "")] == [1, 4]


def test_a_queue_is_refusing_only_while_refusals_are_why_nothing_starts():
    def state(queue, *states):
        row = Row(issue=IssueRef(repository=SHOP, number=1), title="A", url="", group="waiting", state="", reason="No.")
        return QueueView(status=queue.status, rows=[row.but(state=it) for it in states], most_usd=None).state

    assert state(READ, "refused", "held") == "refusing"
    assert state(READ.but(refusals=FREE_REFUSALS).refused(NOON), "refused", "queued") == "refusing"
    assert state(READ, "refused", "queued") == state(READ.enrol("task"), "refused") == state(READ) == "running"
    assert state(READ.but(state="paused"), "refused") == "paused"
    assert state(READ.fail(OUTAGE, NOON), "queued") == "failing"
