"""A task on a pull request that someone else opened."""

import pytest

from a2d2.domain.forge.comment_commands import NewComment
from a2d2.domain.task.commands import Reject
from a2d2.domain.task.followed_pulls import PrFeedback, Watched
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.rules import adoption, fixes, forge_sync, steering
from a2d2.domain.task.state import Review
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.support.tasks import BUILD, NEW_TASK, NOON, PULL

TEXT = Stored(stored="text")
RED = PrFeedback(id="ci/kept", kind="ci", text=lazy_text("model.adopted.ci_failed", logs=TEXT), due=NOON, head="kept")


def adopted(*feedback, draft=False, has_request=False):
    pull = PULL.but(number=1, draft=draft, checks="failure" if feedback else "success")
    task = NEW_TASK.but(assignment=NEW_TASK.assignment.but(adopted=True), stage=BUILD, set_up=True)
    task = task.but(watched=Watched(pull=pull, summary=TEXT, head_since=NOON), kept="kept", pushed="kept")
    return adoption.begin(task, feedback, NOON, has_request=has_request)


@pytest.mark.parametrize(
    ("task", "asked"),
    [
        (adopted(), []),
        (adopted(draft=True), ["draft"]),
        (adopted(RED, draft=True), ["ci_failed"]),
        (adopted(RED, has_request=True), ["ci_failed", "request"]),
    ],
    ids=["green", "green draft", "red draft", "red with a request"],
)
def test_the_first_round_holds_what_there_is_to_do(task, asked):
    assert [each.text.key for each in task.fix.pr_feedback] == [f"model.adopted.{key}" for key in asked]
    assert next_step(task) == (Step.FIX if asked else Step.FOLLOW_PULL)


@pytest.mark.parametrize("question", [None, "Which total?"])
def test_a_writers_comment_is_an_answer_or_feedback_and_never_both(question):
    task = adopted().but(question=question, questions_made=1)
    comment = NewComment(id=7, thread=1, by="ada", writer=True, text=TEXT, question="q1", intent="plain")
    feedback = PrFeedback(id="comment-7", kind="review", text=lazy_text("model.comment", text=TEXT), due=NOON)
    snapshot = forge_sync.ForgeSnapshot(title="Bump", issue_open=True, new_comments=(comment,), pr_feedback=(feedback,))

    task = forge_sync.apply_snapshot(task, snapshot, NOON)

    assert (len(task.inbox), len(task.fix.pr_feedback), task.question) == ((1, 0, None) if question else (0, 1, None))


def test_the_round_goes_on_without_the_manifests_that_a_person_refuses():
    task = fixes.begin(adopted(RED), fixes.Refreshed(kept="kept", base_commit="base", pushed="kept", tree="tree"))
    assert next_step(task) == Step.PENDING_ACTION
    task = adoption.installed(task, adoption.Installed(review=Review(id="", subject="setup", text=TEXT)))
    assert next_step(task) == Step.AWAIT_PERSON

    assert next_step(steering.apply_command(task, Reject(text="Not that version."))) == Step.TURN
