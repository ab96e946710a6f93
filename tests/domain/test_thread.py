"""What comments do to a task, and what becomes of the task's own."""

import pytest

from a2d2.config.wording import packaged_templates
from a2d2.domain.forge.comment_commands import KeptFeedback, NewComment, command_line
from a2d2.domain.task.commands import Approve, Dismiss, End, Pause, Reject, Resume, Say
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import Switch
from a2d2.domain.task.rules import forge_sync, notifications, steering, switches, thread
from a2d2.domain.task.rules.forge_sync import ForgeSnapshot
from a2d2.domain.task.said import Said, Saying
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.domain.test_forge_sync import WAITING
from tests.support.tasks import BUILD, NEW_TASK, NOON, PULL

TEXT = Stored(stored="text")
RUNNING = NEW_TASK.but(set_up=True, closes_comments=True)


def apply(before, rule, *arguments):
    return notifications.queue_for_changes(before, thread.acknowledge(before, rule(before, *arguments)), NOON)


def sent(task):
    return task.but(outbox=())


ASKING = sent(apply(RUNNING, lambda task: task.but(question="Which total?", questions_made=1)))
PLANNED = RUNNING.but(pending_actions=(Switch(stage=BUILD, full=True, text=TEXT, draft="plan.md"),))
REVIEWING = sent(apply(PLANNED, switches.propose))
BLOCKED = sent(apply(RUNNING, lambda task: task.but(block=lazy_text("blocked.problem", cause="No key."))))


def comment(task, body="", intent="plain", **fields):
    new = NewComment(id=7, thread=1, by="ada", writer=True, text=TEXT, line=command_line(body), intent=intent)
    return apply(task, thread.on_comment, new.but(**fields))


def see(task, issue_open=True, state="open", **fields):
    snapshot = ForgeSnapshot(title="Totals", issue_open=issue_open, pull=PULL.but(state=state), lifts_pauses=True)
    return forge_sync.apply_snapshot(task, snapshot.but(**fields), NOON)


def replies(task):
    return [each.text.key for each in task.outbox if each.text]


def closings(task):
    return [each.closing for each in notifications.due(task, NOON) if each.closing]


@pytest.mark.parametrize(("intent", "hints"), [("for_others", []), ("misplaced_command", ["comment.misplaced"])])
@pytest.mark.parametrize("task", [ASKING, REVIEWING, WAITING], ids=["question", "review", "pull"])
def test_a_comment_for_others_or_with_a_misplaced_command_is_kept_and_moves_nothing(task, intent, hints):
    after = comment(task, intent=intent, question="q1", review="r1")

    assert (next_step(after), len(after.inbox), after.unread) == (next_step(task), 1, False)
    assert replies(after) == hints


def test_only_a_writer_gets_a_hint():
    assert comment(ASKING, intent="misplaced_command", writer=False).outbox == ()


@pytest.mark.parametrize("task", [ASKING, REVIEWING], ids=["question", "review"])
@pytest.mark.parametrize(
    ("body", "intent", "reply", "kept"),
    [
        ("/a2d2 approve", "plain", "command", 0),
        ("/a2d2 say The net one.", "plain", "command", 0),
        ("", "misplaced_command", "command", 1),
        ("", "plain", "answer", 1),
    ],
)
def test_a_member_decides_nothing_and_is_told_so(task, body, intent, reply, kept):
    after = comment(task, body, intent, writer=False, member=True, question="q1", review="r1")

    assert (after.review, after.question, len(after.inbox)) == (task.review, task.question, kept)
    assert replies(after) == [f"comment.member_cannot_{reply}"]


def test_a_second_command_in_a_comment_gets_a_hint_and_the_first_is_obeyed():
    task = comment(RUNNING, "/a2d2 pause\n/a2d2 end", "misplaced_command")

    assert (bool(task.pause), task.ending, replies(task)) == (True, None, ["comment.second_command"])


def test_a_command_in_a_review_gets_one_hint_and_starts_no_round():
    kept = (KeptFeedback(id="review-1", text=TEXT, intent="misplaced_command"),)

    task = see(WAITING, kept_feedback=kept)

    assert (next_step(task), len(task.inbox), replies(task)) == (Step.FOLLOW_PULL, 1, ["comment.command_in_review"])
    assert see(sent(task), kept_feedback=kept) == sent(task)


def test_say_answers_only_the_question_above_it_and_says_so_otherwise():
    early = comment(ASKING, "/a2d2 say Cents.")

    assert (early.question, replies(early)) == ("Which total?", ["receipt.question_open"])
    assert comment(ASKING, "/a2d2 say Cents.", question="q1", review="r9").question is None


@pytest.mark.parametrize("body", ["/a2d2 resume", "/a2d2 resume Go on."])
def test_resume_withdraws_only_the_question_above_it(body):
    assert comment(ASKING, body).question == "Which total?"
    assert comment(ASKING, body, question="q1").question is None


def test_words_after_pause_are_kept_for_the_model_and_wake_nothing():
    task = steering.apply_command(comment(WAITING, "/a2d2 pause The API will change."), Resume())

    assert [(each.lazy_text.values["text"], each.topic) for each in task.inbox] == [("The API will change.", "writer")]
    assert next_step(task) == next_step(WAITING)


def test_say_refuses_only_the_review_above_it():
    assert comment(REVIEWING, "/a2d2 say Cents.", question="q1").review == REVIEWING.review
    assert comment(REVIEWING, "/a2d2 say Cents.", question="q1", review="r1").review is None


def test_a_change_of_budget_is_stated_beside_the_thumbs_up():
    (response,) = comment(RUNNING, "/a2d2 resume $40").outbox

    assert (response.reaction, response.text is not None) == ("+1", True)


@pytest.mark.parametrize(
    ("task", "command", "id", "outcome"),
    [
        (REVIEWING, Reject(text="No."), "review/r1", "refused"),
        (REVIEWING, Say(text="No."), "review/r1", "refused"),
        (REVIEWING, Dismiss(), "review/r1", "dismissed"),
        (REVIEWING, End(), "review/r1", "ended"),
        (ASKING, Say(text="The grand one."), "question/q1", "answered"),
        (ASKING, Resume(), "question/q1", "withdrawn"),
        (BLOCKED, Resume(), "block/1", "over"),
    ],
)
def test_a_comment_that_asked_for_something_is_closed_with_the_outcome(task, command, id, outcome):
    (closing,) = closings(apply(task, steering.apply_command, command))

    assert (closing.id, closing.outcome.key) == (id, f"comment.outcome.{outcome}")


def test_an_approved_review_is_closed_only_once_its_text_has_been_read():
    approved = apply(REVIEWING, steering.apply_command, Approve())
    (accepted,), (empty,) = (closings(apply(approved, switches.accept, readable)) for readable in (True, False))

    assert closings(approved) == []
    assert (accepted.approved, accepted.outcome.key) == (switches.approved_text("build"), "comment.outcome.approved")
    assert (empty.approved, empty.outcome.key) == (None, "comment.outcome.empty")


def test_every_reason_that_is_posted_has_a_past_wording_that_invites_nothing():
    templates = packaged_templates()
    posted = {key.removeprefix("thread.") for key in templates if key.startswith(("thread.reason", "thread.blocked"))}
    past = {key: text for key, text in templates.items() if key.startswith(("past.", "comment.closed", "comment.outc"))}

    assert {f"past.{key}" for key in posted - {"reason.ended_by_model"}} <= past.keys()
    assert [key for key, text in past.items() if "a2d2" in text] == []


@pytest.mark.parametrize("closed", [{"issue_open": False}, {"state": "closed"}])
def test_reopening_ends_the_pause_that_closing_began_and_no_other(closed):
    paused = steering.apply_command(WAITING, Pause())
    still_paused = see(see(paused, **closed))

    assert see(WAITING, **closed).pause
    assert see(see(WAITING, **closed)).pause is None
    assert (still_paused.pause, still_paused.paused_by_person) == (paused.pause, True)


def test_a_task_stays_paused_until_both_its_issue_and_its_pull_request_are_open():
    both = see(WAITING, issue_open=False, state="closed")

    assert see(both, state="closed").pause.key == "reason.pull_closed"
    assert see(both, issue_open=False).pause.key == "reason.issue_closed"
    assert see(see(both, state="closed")).pause is None


def test_what_0_1_0_recorded_does_what_it_did_then():
    assert see(see(WAITING, issue_open=False), lifts_pauses=False).pause
    assert comment(ASKING, "/a2d2 say Cents.", intent=None).question is None
    assert apply(BLOCKED.but(closes_comments=False), steering.apply_command, Resume()).outbox == ()


def test_the_latest_messages_that_fit_are_kept_whole_with_every_approval():
    texts = {"a": "1", "b": "22222", "c": "333", "d": "4444"}
    said = Said(sayings=(Saying(id="plan", text="Approved.", is_approval=True),))
    said = said.including(Saying(id=id, text=text) for id, text in texts.items())

    assert said.including(said.sayings) == said.within(13) == said
    assert [each.text for each in said.within(8).sayings] == ["Approved.", "333", "4444"]
    (cut,) = said.including([Saying(id="e", text="5" * 200)]).within(100).messages
    assert (len(cut.text) <= 100, "cut here" in cut.text) == (True, True)
