"""Orders of events that once broke a promise of the rules."""

from a2d2.domain.failures import Failure
from a2d2.domain.forge.comment_commands import NewComment, command_line
from a2d2.domain.task.commands import TEXT_LIMIT, End, Pause, Say, SwitchStage
from a2d2.domain.task.followed_pulls import Followed
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import Delivery, NetworkCommand, Question, ReviewReply, RuntimeReport, Switch
from a2d2.domain.task.rules import (
    deferred_commands,
    fixes,
    network,
    notifications,
    retries,
    side_conversations,
    switches,
    thread,
    turns,
)
from a2d2.domain.task.rules.steering import apply_command
from a2d2.domain.task.rules.turns import Outcome, Stop
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.support.tasks import BUILD, CHECK, LIMITS, NEW_TASK, NOON, SHOP

RUNNING = NEW_TASK.but(set_up=True)


def order_switch(task, stage, text=""):
    task = apply_command(task, SwitchStage(name=stage.name, text=text))
    return deferred_commands.switch(task, task.deferred_commands[0], stage)


def test_the_message_of_a_switch_that_got_stuck_outlives_the_next_switch():
    task = order_switch(RUNNING, BUILD, "Leave the API alone.")
    task = retries.fail(task, Failure(kind="problem", message="The disk is full."), NOON)

    task = order_switch(task, CHECK)

    assert [item.lazy_text.values["text"] for item in task.inbox if item.by] == ["Leave the API alone."]


def test_a_message_that_also_gets_a_side_reply_counts_twice_against_the_backlog():
    task = apply_command(apply_command(RUNNING, Pause()), Say(text="好" * 10_000))

    task = apply_command(task, Say(text="好" * TEXT_LIMIT))

    assert (task.receipts[-1].note.key, len(task.inbox), len(task.side_conversations)) == ("refused.backlog", 1, 1)


def under_review(stage=BUILD):
    switch = Switch(stage=stage, full=True, text=Stored(stored="plan"), draft="plan.md")
    return switches.propose(RUNNING.but(pending_actions=(switch,)))


def comment(task, text, review=None):
    said = Stored(stored="comment")
    new_comment = NewComment(id=7, thread=1, by="ann", writer=True, text=said, line=command_line(text), review=review)
    return thread.on_comment(task, new_comment)


def ends_turn(task, *requests):
    stop = Stop(cause="requested" if requests else "finished", requests=requests)
    return turns.end(task, Outcome(stop=stop, limits=LIMITS, answered=True), NOON)


def test_a_review_that_stage_approved_and_an_empty_file_reopened_waits_for_a_person():
    task = switches.accept(apply_command(under_review(), SwitchStage(name="build")), accepted=False)

    assert (task.review.id, next_step(task)) == ("r2", Step.AWAIT_PERSON)


def test_a_stage_command_approves_no_text_that_its_sender_had_not_seen():
    early, informed = (comment(under_review(), "/a2d2 stage build", review) for review in (None, "r1"))

    assert informed.pending_actions[0].step == "accept"
    assert [
        each.kind for each in deferred_commands.switch(early, early.deferred_commands[0], BUILD).pending_actions
    ] == [
        "withdrawal",
        "switch",
    ]
    assert early.pending_actions[0].step == "propose"


def test_a_writers_comment_during_a_turn_is_read_before_any_question_is_asked():
    task = ends_turn(comment(turns.begin(RUNNING), "Use cents."), Question(text="Cents or euros?"))

    assert (task.question, next_step(task)) == (None, Step.TURN)


def test_a_reply_to_a_reviewer_is_posted_although_the_model_then_waits_for_a_person():
    reply = ReviewReply(comment=3, text=Stored(stored="reply"))

    task = ends_turn(RUNNING, reply, RuntimeReport(action="wait-human"))

    assert (next_step(task), next_step(task.without_action().tell(lazy_text("model.replied")))) == (
        Step.PENDING_ACTION,
        Step.AWAIT_PERSON,
    )


def test_a_reply_to_a_reviewer_wakes_the_model_unless_it_was_posted_along_with_a_delivery():
    text = Stored(stored="text")
    reply, task = ReviewReply(comment=3, text=text), RUNNING.but(inbox=(), rules_version=1)
    alone, along = ends_turn(task, reply), ends_turn(task, reply, Delivery(title="Round totals", body=text))
    posted = fixes.Replied(comment=3)

    assert fixes.replied(alone, posted).woken
    assert not fixes.replied(along, posted).woken
    assert fixes.replied(along, lazy_text("model.no_such_comment")).woken


def test_turns_that_only_waited_for_news_do_not_count_towards_a_block():
    task = RUNNING.but(followed=(Followed(repository=SHOP, number=9),))
    for _ in range(LIMITS.max_failures):
        task = ends_turn(task.but(wait=None))

    assert ends_turn(task.but(wait=None, followed=())).block is None


def test_what_a_network_command_wrote_is_settled_before_the_clone_is_refreshed():
    command = NetworkCommand(command="uv lock", text=Stored(stored="command"))

    assert not network.ran(RUNNING.but(settled=True, pending_actions=(command,)), Stored(stored="output")).settled


def test_an_aside_gives_up_at_the_daily_budget_rather_than_keep_everyone_waiting_until_midnight():
    own = side_conversations.task_of(RUNNING, side_conversations.reply_to(RUNNING, Say(text="Why?"), "reply-1"))
    spent, limited = (Failure(kind=kind, message="No.", retry_after_seconds=9000) for kind in ("budget", "unavailable"))

    assert [side_conversations.is_over(retries.fail(own, each, NOON)) for each in (spent, limited)] == [True, False]


def test_a_model_that_gives_up_says_why_on_the_issue():
    by_model, by_person = (
        ends_turn(RUNNING, RuntimeReport(action="end", note="It cannot be done.")),
        apply_command(RUNNING, End()),
    )

    (notification,) = notifications.queue_for_changes(RUNNING, by_model, NOON).outbox

    assert notification.text.values == {"note": "It cannot be done."}
    assert notifications.queue_for_changes(RUNNING, by_person, NOON).outbox == ()
