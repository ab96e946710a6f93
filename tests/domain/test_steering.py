"""Orders of events that once broke a promise of the rules."""

from a2d2.domain.commands import TEXT_LIMIT, Pause, Say, SwitchStage
from a2d2.domain.failures import Failure
from a2d2.domain.rules import orders, setbacks
from a2d2.domain.rules.steering import obey
from tests.support.tasks import BUILD, CHECK, NEW_TASK, NOON

RUNNING = NEW_TASK.but(set_up=True)


def order_switch(task, stage, text=""):
    task = obey(task, SwitchStage(name=stage.name, text=text))
    return orders.switch(task, task.orders[0], stage)


def test_the_message_of_a_switch_that_got_stuck_outlives_the_next_switch():
    task = order_switch(RUNNING, BUILD, "Leave the API alone.")
    task = setbacks.fail(task, Failure(kind="problem", message="The disk is full."), NOON)

    task = order_switch(task, CHECK)

    assert [item.phrase.values["text"] for item in task.inbox if item.by] == ["Leave the API alone."]


def test_a_message_that_also_gets_a_side_reply_counts_twice_against_the_backlog():
    task = obey(obey(RUNNING, Pause()), Say(text="好" * 10_000))

    task = obey(task, Say(text="好" * TEXT_LIMIT))

    assert (task.receipts[-1].note.key, len(task.inbox), len(task.asides)) == ("refused.backlog", 1, 1)
