"""Moving between stages, and the reviews on the way."""

from pathlib import Path

import pytest

from a2d2.adapters.temporal.tasks import Refused
from a2d2.domain.task.commands import Approve, End
from tests.support.model.answers import call, reply
from tests.support.people import git_line
from tests.support.product import DELIVER, FIX, HANDOFF, HOLD, PLAN_AND_BUILD, REST

PLAN, BUILD = PLAN_AND_BUILD
TWO_ROLES = [PLAN, BUILD | {"role": "engineer"}]


def to_build(handoff=None):
    return call("goto_stage", stage="build", **{"handoff": handoff} if handoff else {})


def test_a_light_switch_shows_the_last_message_and_keeps_the_conversation(service):
    task = service.start(reply("I would round once.", to_build()), REST, stages=PLAN_AND_BUILD)

    review = task.review("r1")
    assert Path(review.document).read_text() == "I would round once."
    assert "I would round once." in task.run("status").stdout
    task.signal_with_temporal("approve")
    status = task.rests(2)

    before, after = task.model.requests
    assert (status.stage, status.conversation.number) == ("build", 1)
    assert after.messages[: len(before.messages)] == before.messages
    assert after.last.startswith("Current stage: build\n\nBuild it.")
    assert "Build it." not in after.system
    assert "was edited" not in after.text


def test_the_text_of_a_light_switch_can_be_edited_but_not_emptied(service):
    task = service.start(reply("I would round once.", to_build()), REST, stages=PLAN_AND_BUILD)
    draft = Path(task.review("r1").document)

    draft.write_text("\n")
    assert "was empty or missing" in task.refused("approve")
    assert (task.status.review.id, draft.read_text()) == ("r1", "I would round once.")
    draft.write_text("Never round.")
    task.run("approve")

    assert task.rests(2).conversation.number == 1
    assert "it replaces yours:\n\nNever round." in task.model.requests[1].text


def test_ids_count_on_across_runs_and_a_command_for_one_run_misses_the_next(service):
    ask = call("ask_user_question", question="Cents?")
    task = service.start(ask, to_build(), ask, to_build(), stages=PLAN_AND_BUILD)
    assert task.rests(1).question_id == "q1"
    task.run("say", "Yes.")
    task.review("r1")
    stale = task.status
    task.run("end")
    task.start("--again")

    assert task.until("waiting-human", lambda status: status.question).question_id == "q2"
    task.run("say", "Still yes.")
    task.review("r2")
    for command in Approve(), End():
        with pytest.raises(Refused, match="another run"):
            service.complete(service.client.send(stale, command))
    assert task.status.review.id == "r2"


def test_only_a_bare_approval_of_the_open_review_is_consent(service):
    task = service.start(*[to_build()] * 4, REST, stages=PLAN_AND_BUILD)

    task.review("r1")
    task.run("reject", "Leave the API alone.")
    task.review("r2")
    assert "was replaced" in task.refused("approve", "--review", "r1")
    task.run("say", "approve")
    task.review("r3")
    task.run("dismiss")
    assert task.until("waiting-human", lambda status: not status.review).stage == "plan"
    assert task.send("approve").outcome == "refused"
    task.send("say", text="Try once more.")
    task.review("r4")
    for arguments in [{"reveiw": "r1"}], [{"review": 4}], ["yes"], [{}, {}]:
        task.signal("approve", *arguments)
    task.signal("aprove")
    assert "A review is open" in task.send("resume").note

    assert (task.status.stage, task.status.review.id, len(task.model.requests)) == ("plan", "r4", 4)
    assert "Leave the API alone." in task.model.requests[1].last


def test_a_decision_made_during_a_pause_applies_on_resume(service):
    task = service.start(to_build(), REST, stages=PLAN_AND_BUILD)
    task.review("r1")

    task.run("pause")
    assert (task.status.state, task.status.review.id, task.document["state"]) == ("paused", "r1", "paused")
    task.send("approve", text="And mind the cents.")
    assert (task.status.state, task.status.stage) == ("paused", "plan")
    task.run("resume")

    assert task.rests(2).stage == "build"
    assert "And mind the cents." in task.model.requests[-1].text


def test_the_successor_reads_the_draft_as_it_stood_at_approval(service):
    wrong_stage = call("goto_stage", stage="plan")
    task = service.start(wrong_stage, to_build(), to_build("Plan A"), to_build("Plan B"), REST, stages=TWO_ROLES)

    draft = Path(task.review("r1").document)
    assert "Choose from: build." in task.model.requests[1].last
    assert "## Open work" in task.model.requests[2].last
    assert draft == task.folder / "handoffs" / task.status.conversation.id / "build.md"
    draft.write_text("Plan A, but smaller")
    task.send("reject", text="See my edit.")
    task.review("r2")
    assert "Plan A, but smaller" in task.model.requests[3].last
    draft.write_text(" \n")
    task.send("approve")
    task.review("r3")
    assert "empty or missing" in task.status.reason
    draft.write_bytes(b"\xef\xbb\xbfPlan C\r\n\r\n{{literally}}\r\n")
    task.send("approve")

    assert task.rests(5).conversation.role == "engineer"
    assert task.model.requests[-1].messages[-3].text.endswith("Plan C\n\n{{literally}}")
    assert "Plan B" not in task.model.requests[-1].text
    assert "Plan B" in task.run("log", "--conversation", "1").stdout


def test_a_stage_reviewed_once_is_entered_freely_afterwards(service):
    back = call("goto_stage", stage="plan")
    task = service.start(to_build(), back, to_build(), REST, stages=PLAN_AND_BUILD, reviews={"build": "once"})

    task.review("r1")
    task.send("approve")

    status = task.rests(4)
    assert (status.stage, status.review) == ("build", None)


def test_what_is_written_before_approval_is_set_aside_and_never_delivered(service):
    early = call("bash", command="echo early > early.txt; echo early >> README.md; git commit -qam Early")
    task = service.start(early, DELIVER, to_build(), FIX, DELIVER, stages=PLAN_AND_BUILD)

    task.review("r1")
    assert "cannot be opened from plan" in task.model.requests[2].last
    assert "+early" in task.run("diff").stdout
    task.send("approve")
    task.delivered()

    assert "saved as refs/aside/1-plan" in task.model.requests[3].text
    assert git_line(task.clone, "show", "refs/aside/1-plan:early.txt") == "early"
    assert "early.txt" not in task.project.files("a2d2/issue-1")
    assert task.project.read("a2d2/issue-1", "README.md") == b"# Shop\n"


def test_a_switch_asked_for_while_a_message_is_unread_is_refused(service):
    task = service.start(reply("", HOLD, to_build()), REST, stages=PLAN_AND_BUILD)

    task.holds()
    task.send("say", text="Wait, use decimals.")
    task.release()

    assert task.rests(2).review is None
    assert "Wait, use decimals." in task.model.requests[1].text
    assert "Your request was not taken" in task.model.requests[1].last


def test_a_person_switches_with_no_review_and_a_change_of_role_rotates(service):
    stages = [*TWO_ROLES, {"name": "think", "instruction": "Think."}]
    task = service.prepare(REST, REST, REST, HANDOFF, REST, stages=stages).start("--stage", "think")

    assert task.rests(1).stage == "think"
    assert "The stages are: plan, build, think" in task.refused("stage", "biuld")
    task.run("stage", "plan", "Think it through.")
    assert task.rests(2).conversation.number == 1
    task.run("stage", "plan", "Once more.")
    task.rests(3)
    task.run("stage", "build")
    status = task.rests(5)

    _, switched, repeated, _, successor = task.model.requests
    assert "moved the task to plan" in switched.text
    assert "Think it through." in switched.last
    assert repeated.text.count("Current stage: plan") == 1
    assert (status.stage, status.conversation.number) == ("build", 2)
    assert HANDOFF.text in successor.text


def test_naming_the_current_stage_calls_off_a_switch(service):
    task = service.start(to_build("Plan A"), REST, stages=TWO_ROLES)
    draft = Path(task.review("r1").document)

    task.send("stage", name="plan", text="Stay a while.")

    assert (task.rests(2).stage, draft.exists()) == ("plan", False)
    assert "Stay a while." in task.model.requests[1].last
