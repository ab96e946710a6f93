"""Asking about another pull request for the same issue, and standing down when one closes it."""

from datetime import timedelta

import pytest

from a2d2.domain.forge.issue_history import IssueHistory, LinkedPull, StateChange, offers_to_close
from a2d2.domain.queue.slots import Need, Slot
from a2d2.domain.task.commands import Approve, Dismiss, Reject, Say
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.rules import duplicates, slots
from a2d2.domain.task.rules.steering import apply_command
from a2d2.domain.text.lazy_text import Stored
from tests.support.tasks import NEW_TASK, NOON

FOUND = NEW_TASK.but(duplicates=Stored(stored="duplicates"), environment_stale=True)
ASKING = duplicates.ask(FOUND)
MERGED = LinkedPull(number=5, url="", title="", author="ada", is_open=False, merged_at=NOON)
MINUTE = timedelta(minutes=1)


@pytest.mark.parametrize(
    ("text", "closes"),
    [
        ("Fixes #1.", True),
        ("resolved: ACME/shop#1", True),
        ("Closes https://github.com/acme/shop/issues/1", True),
        ("See #1", False),
        ("Fixes #12", False),
        ("Fixes acme/cart#1", False),
        ("Prefixes #1", False),
        ("<!-- Write: Fixes #1 --> and `closes #1`", False),
        ("<!-- Left open.\nFixes #1", False),
    ],
)
def test_only_a_closing_keyword_addresses_an_issue(text, closes):
    assert offers_to_close(text, NEW_TASK.assignment.ref) == closes


def test_a_queued_task_asks_before_its_environment_is_built_and_holds_no_slot():
    queued = slots.update_need(FOUND.but(slot=Slot(need=Need(task="one"), granted=True)))

    assert next_step(queued) == Step.ASK_ABOUT_DUPLICATES
    assert not (queued.slot.granted)
    assert not (slots.update_need(duplicates.ask(queued)).slot.need.wants_slot)
    assert slots.update_need(apply_command(duplicates.ask(queued), Approve())).slot.need.wants_slot


def test_approving_goes_on_rejecting_ends_and_other_words_leave_the_review_open():
    assert next_step(apply_command(ASKING, Approve())) == Step.PREPARE_ENVIRONMENT
    assert apply_command(ASKING, Reject()).ending.state == "ended"
    for command in Say(text="Which is better?"), Dismiss():
        assert next_step(apply_command(ASKING, command)) == Step.AWAIT_PERSON


def test_an_issue_that_was_closed_before_a_merge_or_long_after_it_or_after_a_reopening_was_not_closed_by_it():
    def closer(*minutes):
        changes = (StateChange(at=NOON + at * MINUTE, is_open=place % 2 == 1) for place, at in enumerate(minutes))
        return IssueHistory(pulls=(MERGED,), changes=tuple(changes)).closed_by

    assert [closer(0), closer(-60), closer(60), closer(0, 1, 2)] == [MERGED, None, None, None]
