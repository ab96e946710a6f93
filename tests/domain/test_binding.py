"""A command acts on the run, the review and the question that its sender saw, and on no other."""

import pytest

from a2d2.domain.task.commands import Approve, Pause, Resume, Say
from a2d2.domain.task.requests import Switch
from a2d2.domain.task.rules import handoffs, switches
from a2d2.domain.task.rules.steering import apply_command
from a2d2.domain.text.lazy_text import Stored
from tests.support.machine.witness import WORD
from tests.support.tasks import BUILD, NEW_TASK

RUNNING = NEW_TASK.but(set_up=True)
ASKING = RUNNING.but(question="Cents?", questions_made=2)
SWITCH = Switch(stage=BUILD, full=False, text=Stored(stored="plan"), draft="plan.md")
REVIEWING = switches.propose(RUNNING.but(pending_actions=(SWITCH,)))


def told(task):
    return "\n".join(WORD.fill(item.lazy_text) for item in task.inbox)


def note(task):
    return WORD.fill(task.receipts[-1].note)


@pytest.mark.parametrize("question", ["q2", None])
def test_an_answer_to_the_open_question_closes_it(question):
    task = apply_command(ASKING, Say(text="Yes.", review="", question=question))

    assert (task.question, task.receipts[-1].noteworthy) == (None, False)
    assert "The question was: Cents?" in told(task)


@pytest.mark.parametrize(("waiting", "what"), [(ASKING, "Question q2"), (REVIEWING, "Review r1")])
@pytest.mark.parametrize("seen", [{"review": "", "question": ""}, {"review": "", "question": "q1"}, {"question": "q1"}])
def test_a_message_or_a_late_answer_is_delivered_and_leaves_open_what_its_sender_did_not_see(waiting, what, seen):
    task = apply_command(waiting, Say(text="Yes.", **seen))

    assert (task.question, task.review) == (waiting.question, waiting.review)
    assert "Yes." in told(task)
    assert ("earlier question" in told(task)) == (seen["question"] == "q1")
    assert f"{what} is still open" in note(task)
    assert (task.receipts[-1].outcome, task.receipts[-1].noteworthy) == ("done", True)


def test_a_bare_message_still_refuses_whichever_review_is_open():
    assert apply_command(REVIEWING, Say(text="No.")).review is None


def test_a_resume_does_not_withdraw_a_question_that_its_sender_did_not_see():
    assert apply_command(ASKING, Resume(question="")).question == "Cents?"


@pytest.mark.parametrize("waiting", [RUNNING, ASKING, REVIEWING, apply_command(REVIEWING, Pause())])
def test_asking_on_the_side_decides_answers_and_wakes_nothing(waiting):
    task = apply_command(waiting, Say(text="Why?", aside=True, review="r1", question="q2"))

    assert (task.question, task.review, task.woken, task.unread) == (waiting.question, waiting.review, False, False)
    assert [side.id for side in task.side_conversations] == [task.receipts[-1].side]


def test_a_conversation_that_has_not_begun_cannot_be_asked():
    taken = handoffs.take(handoffs.advance(handoffs.begin_with(RUNNING, None, BUILD)), None)

    for task in NEW_TASK, taken:
        assert "none to ask" in note(apply_command(task, Say(text="Why?", aside=True)))


def test_a_command_for_another_run_is_refused():
    task = apply_command(REVIEWING, Approve(run=2))

    assert (task.review, task.receipts[-1].outcome) == (REVIEWING.review, "refused")


def test_the_next_run_counts_on():
    task = RUNNING.following(REVIEWING.but(questions_made=3)).but(pending_actions=(SWITCH,))

    assert (switches.propose(task).review.id, task.questions_made, task.reviews_before) == ("r2", 3, 1)


def test_the_approval_of_an_empty_file_ends_up_refused():
    task = switches.accept(apply_command(REVIEWING, Approve()), accepted=False)

    assert (task.receipts[-1].outcome, task.review.id) == ("refused", "r2")
    assert "empty or missing" in note(task)
