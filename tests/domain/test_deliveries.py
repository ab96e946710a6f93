"""What stops a delivery, and how a fix round ends."""

import pytest

from a2d2.domain.environment.evidence import Evidence
from a2d2.domain.task.commands import Approve, Reject, Say
from a2d2.domain.task.followed_pulls import BaseFailures
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.requests import Concerns, Delivery, RuntimeReport
from a2d2.domain.task.rules import completion, deliveries, fixes, forge_sync, steering, turns
from a2d2.domain.task.rules.deliveries import Checked, Compared
from a2d2.domain.task.rules.forge_sync import ForgeSnapshot
from a2d2.domain.task.states import state_and_reason, state_of
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.domain.test_forge_sync import RED, REFRESHED, WAITING, see
from tests.support.tasks import BUILD, CHECK, LIMITS, NEW_TASK, NOON, PULL

TEXT = Stored(stored="text")
DUMP = Concerns(ids=("dump",), text=TEXT)
REVIEW = RED.but(id="review-1", kind="review", head=None)


def delivering(task=NEW_TASK):
    return task.but(set_up=True, inbox=(), pending_actions=(Delivery(title="Round totals", body=TEXT),))


def compare(task, **found):
    return deliveries.compared(delivering(task), Compared(refreshed=REFRESHED, changed=True, **found), NOON)


def told(task):
    return [item.lazy_text.key for item in task.inbox]


def test_a_concern_goes_to_the_model_first_then_to_a_person_and_before_the_review_of_ci_files():
    first = compare(NEW_TASK, concerns=DUMP)
    again = deliveries.checked(compare(first, concerns=DUMP, ci_changes=TEXT), Checked(command=None))
    asked = deliveries.propose(again)
    approved = steering.apply_command(asked, Approve())

    assert (told(first), first.pending_actions) == (["model.concerns"], ())
    assert (asked.review.subject, deliveries.propose(approved).review.subject) == ("content", "ci")
    assert approved.approved_concerns == ("dump",)
    assert steering.apply_command(asked, Reject(text="No.")).approved_concerns == ()


def test_a_new_concern_goes_to_the_model_although_it_has_heard_of_another():
    first = compare(NEW_TASK, concerns=DUMP)

    assert told(compare(first, concerns=DUMP.but(ids=("dump", "key")))) == ["model.concerns"]


def test_tests_that_pass_without_the_change_stop_one_delivery_only():
    weak = Checked(command="make", evidence=Evidence(fails_without_change=False, test_files=("test_a.py",)))
    first = deliveries.checked(delivering(), weak)
    again = deliveries.checked(delivering(first), weak)

    assert (told(first), first.pending_actions, first.evidence) == (["model.tests_pass_without_change"], (), None)
    assert deliveries.pushed(again, PULL, NOON).evidence == weak.evidence


def test_a_pull_request_that_was_closed_before_the_task_heard_of_it_pauses_the_task():
    task = deliveries.pushed(delivering(), PULL.but(state="closed"), NOON)

    assert (state_of(task), told(task)) == ("paused", ["model.pull_closed"])


def test_a_delivery_waits_with_no_turn_and_its_news_comes_with_the_next():
    task = deliveries.pushed(delivering(WAITING.but(watched=None, wait=None)), PULL, NOON)
    asked = steering.apply_command(task, Say(text="Why?"))

    assert (state_of(task), next_step(task)) == ("waiting-event", Step.FOLLOW_PULL)
    assert (next_step(asked), told(asked)) == (Step.TURN, ["model.pull_opened", "model.message"])


def test_a_message_that_comes_during_a_push_gets_its_turn():
    task = steering.apply_command(delivering(WAITING.but(watched=None, wait=None)), Say(text="Why?"))

    assert next_step(deliveries.pushed(task, PULL, NOON)) == Step.TURN


def round_for(*pr_feedback):
    task = see(WAITING.but(stage=BUILD, limits=LIMITS.but(max_fix_rounds=5)), checks="failure", pr_feedback=pr_feedback)
    return fixes.begin(task, REFRESHED)


def turn(task, *requests, words="words"):
    stop = turns.Stop(cause="requested" if requests else "finished", requests=requests)
    read = tuple(item.id for item in task.inbox)
    answer = Stored(stored=words) if fixes.needs_answer(task) else None
    outcome = turns.Outcome(stop=stop, limits=task.limits, read=read, answered=True, words=answer)
    return turns.end(turns.begin(task), outcome, NOON)


def answers(task):
    return [(each.thread, each.text.key, each.text.values["answer"].stored) for each in task.outbox]


@pytest.mark.parametrize("requests", [(), (RuntimeReport(action="wait-human", note="It timed out."),)])
def test_a_round_that_changes_nothing_is_answered_and_green_ci_ends_its_wait(requests):
    task = turn(round_for(RED), *requests)
    green = see(task, checks="success")

    assert (state_of(task), answers(task)) == ("waiting-human", [(2, "comment.fix_unchanged", "words")])
    assert state_of(see(task, checks="pending")) == "waiting-human"
    assert (state_and_reason(green)[1].key, next_step(green)) == ("reason.wait_pull", Step.FOLLOW_PULL)


def test_ci_that_turns_green_during_the_round_leaves_nothing_to_wait_for():
    assert state_of(turn(see(round_for(RED), checks="success"))) == "waiting-event"


def test_green_ci_does_not_end_a_wait_that_a_review_began_too():
    assert state_of(see(turn(round_for(RED, REVIEW)), checks="success")) == "waiting-human"


def pushed_round():
    task = turn(round_for(REVIEW), Delivery(title="Round totals", body=TEXT), words="before")
    return deliveries.pushed(task.but(kept="new"), PULL, NOON)


def test_a_round_that_pushes_is_answered_once_with_the_words_of_its_delivery():
    pushed = pushed_round()

    assert (state_of(pushed), next_step(pushed)) == ("waiting-event", Step.FOLLOW_PULL)
    assert (answers(pushed), fixes.needs_answer(pushed)) == ([(2, "comment.fix_pushed", "before")], False)
    assert answers(turn(pushed.but(outbox=()))) == []


def test_a_round_whose_delivery_had_nothing_new_is_answered_with_the_models_reason():
    task = turn(round_for(RED), Delivery(title="Round totals", body=TEXT), words="before")
    asked = deliveries.pushed(task, PULL, NOON)
    closed = turn(asked, words="after")

    assert (next_step(asked), told(asked), answers(asked)) == (Step.TURN, ["model.nothing_new"], [])
    assert (state_of(closed), answers(closed)) == ("waiting-human", [(2, "comment.fix_unchanged", "after")])


def test_a_merge_drops_the_delivery_that_was_meant_for_that_pull_request():
    task = WAITING.but(pending_actions=(Delivery(title="Round totals", body=TEXT, pull=2, ci_changes=TEXT),))
    merged = completion.conclude(see(deliveries.propose(task), state="merged"), (lazy_text("acceptance.unmerged"),))

    assert (merged.pending_actions, merged.review, next_step(merged)) == ((), None, Step.TURN)


def test_the_next_round_answers_nothing_again_and_drops_the_news_of_the_push():
    pushed = pushed_round()
    task = fixes.begin(fixes.collect_feedback(pushed.but(outbox=()), [REVIEW.but(id="review-2")], NOON), REFRESHED)

    assert (told(pushed), answers(task)) == (["model.pull_updated"], [])
    assert told(task) == [REVIEW.text.key, "model.fix_round"]


def test_a_round_goes_back_to_the_stage_that_edits_with_no_handoff_to_write():
    task = fixes.begin(see(WAITING.but(stage=CHECK, editing=BUILD), pr_feedback=(REVIEW,)), REFRESHED)

    assert (task.handoff.stage, task.handoff.text, "write" in task.handoff.steps) == (BUILD, None, False)


def test_failures_of_the_base_are_explained_once_for_a_commit():
    failures = BaseFailures(head="kept", checks="lint")
    snapshot = ForgeSnapshot(title="Totals", issue_open=True, pull=PULL.but(checks="failure"), base_failures=failures)
    task = forge_sync.apply_snapshot(WAITING, snapshot, NOON)

    assert (state_of(task), [each.text.key for each in task.outbox]) == ("waiting-event", ["comment.base_fails_too"])
    assert forge_sync.apply_snapshot(task.but(outbox=()), snapshot, NOON).outbox == ()


def test_the_base_follows_the_pull_requests_target_and_wakes_no_model():
    task = see(WAITING, base="release")

    assert (task.assignment.base, told(task), state_of(task)) == ("release", ["model.base_changed"], "waiting-event")


def test_a_clone_that_is_kept_for_its_unpushed_work_is_named_in_the_reason_and_on_the_issue():
    done = completion.conclude(see(WAITING, state="merged"), ())
    kept = completion.cleaned_up(done, lazy_text("unpushed", git_refs="refs/aside/unpushed-1"))

    assert (kept.ending.reason.key, kept.outbox[-1].text.key) == ("reason.clone_kept", "comment.clone_kept")
    assert completion.cleaned_up(done, None) == done


def test_the_files_of_any_ci_system_need_a_review():
    ci = [".github/workflows/ci.yml", ".circleci/config.yml", "Jenkinsfile", ".woodpecker/test.yaml", ".drone.yml"]
    others = [".github/CODEOWNERS", "docs/jenkinsfile.md", "src/buildspec.py"]
    assert list(filter(deliveries.is_ci_file, ci + others)) == ci
