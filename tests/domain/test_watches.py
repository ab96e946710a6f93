"""Whom a repository's watch rings, and what it reads."""

from datetime import timedelta

from a2d2.domain.forge.watches import CommandWatch, Cursor, PollResult, ReadAgain, Subscription, Watch
from a2d2.workflows.watch import WatchWorkflow
from tests.support.tasks import NOON, SHOP

ONE = Subscription(workflow_id="one", numbers=(1, 11), pulls={11: True})
TWO = Subscription(workflow_id="two", numbers=(2, 12), pulls={12: False})
READ = Cursor(listing="a")
QUIET = Watch(repository=SHOP, subscriptions={"one": ONE, "two": TWO}, cursor=READ)


def test_only_a_subscription_to_something_new_is_rung():
    assert QUIET.subscribe(ONE.but(pulls={11: False})).to_wake == ()
    assert QUIET.subscribe(ONE.but(numbers=(1, 13))).to_wake == ("one",)


def test_one_that_leaves_is_not_rung_for_earlier_news():
    watch = QUIET.on_poll_result(PollResult(cursor=READ, numbers={1, 2})).subscribe(ONE.but(numbers=()))

    assert (list(watch.subscriptions), watch.to_wake) == (["two"], ("two",))


def test_news_rings_those_whom_it_concerns_once():
    news = PollResult(cursor=READ, numbers={12, 99})

    assert QUIET.on_poll_result(news).on_poll_result(news).to_wake == ("two",)


def test_everyone_is_rung_at_the_first_cursor_after_an_upgrade_and_at_both_ends_of_an_outage():
    failing = READ.but(failing=True)

    for before, after in (Cursor(), READ), (READ, failing), (failing, READ), (READ, READ.but(follows_bases=True)):
        assert QUIET.but(cursor=before).on_poll_result(PollResult(cursor=after)).to_wake == ("one", "two")
    assert QUIET.but(cursor=failing).on_poll_result(PollResult(cursor=failing)).to_wake == ()


def test_pending_checks_are_read_every_period_and_settled_ones_take_turns():
    poll_request = QUIET.subscribe(Subscription(workflow_id="three", numbers=(3, 13), pulls={13: False})).poll_request

    assert [poll_request.pulls_to_read(period) for period in range(3)] == [[11, 12], [11, 13], [11, 12]]
    assert QUIET.without("two").poll_request.pulls_to_read(5) == [11]


def test_a_pull_request_that_nobody_follows_is_forgotten():
    assert QUIET.but(cursor=READ.but(pulls={11: "open", 99: "open"})).poll_request.cursor.pulls == {11: "open"}


def test_the_next_poll_waits_for_the_forge_but_not_for_a_clock_that_was_set_back():
    polled = Cursor(polled_at=NOON)

    assert Cursor().seconds_until_poll(30, NOON) == 0
    assert polled.but(wait_seconds=100).seconds_until_poll(30, NOON + timedelta(seconds=10)) == 90
    assert polled.seconds_until_poll(30, NOON - timedelta(hours=1)) == 30


def test_a_watch_that_began_to_close_does_so_wholly_although_it_is_wanted_again(monkeypatch):
    monkeypatch.setattr("a2d2.workflows.watch.history_is_long", lambda _: False)
    watch = WatchWorkflow(Watch(repository=SHOP))
    assert watch.closing()  # the loop that listens leaves, while another is still in an activity

    watch.apply(Watch.subscribe, Subscription(workflow_id="task", numbers=(1,)))

    assert watch.closing()


def test_a_watch_goes_on_ringing_through_a_visit_however_long_its_history(monkeypatch):
    monkeypatch.setattr("a2d2.workflows.watch.history_is_long", lambda _: True)
    watch = WatchWorkflow(QUIET)

    watch.receiving = True
    assert not watch.closing()
    watch.receiving = False
    assert watch.closing()


def test_a_watch_outlasts_its_last_queue_only_if_a_task_or_a_person_asked_for_it_too():
    lasting = CommandWatch(since=NOON, path="/bin")
    queue = Subscription(workflow_id="queue", numbers=(), everything=True, command_watch=lasting.but(for_queues=True))
    task, unwatched = ONE.but(command_watch=lasting), Watch(repository=SHOP)
    queued = unwatched.subscribe(queue)

    assert not queued.without("queue").wanted
    assert queued.subscribe(queue.but(workflow_id="project")).without("queue").command_watch
    for watch in queued.subscribe(task), queued.stand(lasting), unwatched.subscribe(task).subscribe(queue):
        assert watch.without("one").without("queue").wanted


def test_an_issue_whose_reading_was_forbidden_is_read_again_ever_later_for_a_day():
    watch, now, waits = QUIET.stand(CommandWatch(since=NOON, path="")), NOON, []
    again = ReadAgain(first_wait=timedelta(seconds=20))

    while at := (watch := watch.but(unread=()).on_read(5, again, now)).next_retry_at:
        assert watch.retry_what_is_due(now).unread == ()
        assert watch.on_read(5, None, now).retries == {}
        waits.append((at - now).total_seconds())
        watch, now = watch.retry_what_is_due(at), at
        assert (watch.unread, watch.next_retry_at) == ((5,), None)

    assert (waits[:3], waits[-1], round((now - NOON) / timedelta(days=1))) == ([20, 40, 80], 3600, 1)
