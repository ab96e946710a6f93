"""When a watch checks a merge, and when it lets go of one."""

from datetime import timedelta

from a2d2.domain.forge.merges import Merge, Merges, SetbackSearch
from a2d2.domain.forge.watches import Cursor, PollResult, Subscription, Watch
from tests.support.tasks import NOON, SHOP

END = NOON + timedelta(days=14)
MERGE = Merge(run="one", issue=1, pull=2, base="main", until=END, sought=("reverted", "reopened"))
QUIET = Merges(watched=(MERGE,))
READ = Cursor(listing="a", tips={"main": "old"})


def check(merges, now=NOON, **result):
    due = merges.to_check(now)
    return merges.checking(due).checked(due, [SetbackSearch(**result)] * len(due), now)


def test_a_watch_without_tasks_lasts_until_the_last_check_of_its_merges():
    watch = Watch(repository=SHOP).subscribe(Subscription(workflow_id="task", numbers=(), merge=MERGE))
    assert watch.wanted
    assert check(watch.merges) == QUIET

    assert (QUIET.to_check(NOON), QUIET.next_check_at, QUIET.to_check(END)[0].due) == ((), END, MERGE.sought)
    assert not watch.but(merges=check(QUIET, END)).wanted


def test_a_hundred_merges_add_one_branch_to_the_polls_and_are_checked_only_after_a_change():
    merges = Merges(watched=tuple(MERGE.but(run=str(issue), issue=issue) for issue in range(100)))
    watch = Watch(repository=SHOP, cursor=READ, merges=merges)

    def due(**result):
        return {each.issue: each.due for each in watch.on_poll_result(PollResult(**result)).merges.watched if each.due}

    assert (watch.poll_request.bases, watch.poll_request.pulls_to_read(0)) == (("main",), [])
    assert due(cursor=READ, numbers={7, 500}) == {7: ("reopened",)}
    assert due(cursor=READ.but(tips={"main": "new"})) == dict.fromkeys(range(100), ("reverted",))


def test_what_was_found_is_not_sought_again_and_a_failed_check_is_repeated_later():
    moved = QUIET.on_changes([], ["main"], is_first=False)
    found, failed = check(moved, found=("reverted",)), check(moved, failed=True)

    assert (found.bases, found.add(MERGE).on_changes([], ["main"], is_first=False).to_check(NOON)) == (set(), ())
    assert (failed.to_check(NOON), failed.to_check(failed.next_check_at)[0].due) == ((), ("reverted",))
    assert not check(failed, END + timedelta(days=1), failed=True).watched


def test_a_reopening_belongs_to_the_last_run_that_merged():
    both = QUIET.add(MERGE.but(run="two", pull=3))

    assert [each.sought for each in both.watched] == [("reverted",), MERGE.sought]
