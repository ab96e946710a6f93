"""Handing a full context to a fresh one."""

from itertools import count
from pathlib import Path

import pytest

from a2d2.domain.documents.handoff_file import parse_handoff
from tests.support.model.answers import call, empty, refuse, reply, say
from tests.support.product import FIX, HANDOFF, PLAN_AND_BUILD, REST

FULL = reply("", FIX, input_tokens=6500)
LOOK = call("bash", command="ls")


def handoff_of(task, number=1):
    return task.folder / "handoffs" / f"{task.status.assignment.conversation_id(number)}.md"


def test_a_full_context_hands_off_through_a_redacted_file(service):
    token = service.site.token("bot")
    task = service.start(LOOK, FULL, say(f"The token {token} works. Next: test."), REST, window=8000)

    status = task.rests(4)

    _, _, asked, successor = task.model.requests
    assert asked.last.startswith("Write the handoff")
    assert status.conversation.title == "#1 · Conversation 2 · Totals are wrong"
    written = handoff_of(task).read_text()
    assert "Changed files: total.txt" in written
    assert "The token [redacted 40 chars] works." in written
    assert "The token [redacted 40 chars] works." in successor.text
    assert [message.role for message in successor.messages] == ["user"] * 4
    assert task.document["issue"] == {"number": 1, "mainSession": status.conversation.id}


@pytest.mark.parametrize(
    "failure",
    [
        [refuse(400, "Too long.", code="context_length_exceeded")],
        [empty(), call("bash", command="touch ran")],
    ],
    ids=["overflows", "is empty"],
)
def test_the_journal_gives_the_handoff_if_the_models_own(service, failure):
    plan = reply("Plan:  round *once*, at the end.", call("goto_stage", stage="build"))
    task = service.start(plan, FULL, *failure, REST, window=8000, stages=PLAN_AND_BUILD)
    task.review("r1")
    task.send("approve")

    assert task.rests(3 + len(failure)).conversation.number == 2

    assert "built this summary from the journal" in handoff_of(task).read_text()
    assert "echo right > total.txt" in task.model.requests[-1].text
    assert task.model.requests[-1].messages[1].text.endswith(plan.text)
    assert not (task.clone / "ran").exists()


def test_an_overflow_rotates_without_asking_the_model(service):
    task = service.start(FIX, refuse(400, "Too long.", code="context_length_exceeded"), REST)

    assert task.rests(3).conversation.number == 2


@pytest.mark.parametrize(("words", "size"), [(4500, "rotation target is 6000"), (9000, "its window: 8000")])
def test_an_issue_too_large_to_hand_off_blocks_with_the_sizes(service, words, size):
    task = service.start(LOOK, window=8000, body="word " * words)

    status = task.until("blocked")

    assert size in status.reason
    assert (status.conversation.number, status.spend.calls) == (1, 1)
    task.model.violations.clear()  # the overflow is the point


def test_a_held_rotation_takes_the_file_as_a_person_left_it(service):
    task = service.start(call("ask_user_question", question="Cents?"), HANDOFF, REST)
    task.rests(1)

    task.run("rotate", "the rounding", "--hold")
    file = Path(task.review("r1").document)
    written = file.read_text()
    assert "Focus on: the rounding" in task.model.requests[1].last
    assert task.document["issue"]["handoff"] == {"source": task.status.conversation.id}
    file.write_text(written.replace("version: 2", "version: 3"))
    task.send("approve")
    status = task.until("blocked")
    assert (status.conversation.number, status.rotation.step) == (1, "take")
    assert "version" in status.reason
    file.write_text(written.replace("do it", "ask first"))
    task.send("resume")
    status = task.until("waiting-human", lambda status: status.conversation.number == 2)
    assert status.question == "Cents?"
    task.send("say", text="Yes.")

    assert "Next: ask first." in task.asked(3).text
    assert "The question was: Cents?" in task.asked(3).last


def test_a_held_handoff_that_is_rewritten_is_taken_and_a_damaged_one_is_not_approved(service):
    task = service.start(REST, HANDOFF, REST)
    task.rests(1)
    task.run("rotate", "--hold")
    file = Path(task.review("r1").document)

    file.write_text(damaged := file.read_text().replace("version: 2", "version: 3"))
    assert "Nothing was approved" in task.refused("approve")
    assert (task.status.review.id, file.read_text()) == ("r1", damaged)
    file.write_text("Forget the total. Mend the tax.")
    task.run("approve")
    task.until("waiting-human", lambda status: status.conversation.number == 2)
    task.run("resume", "Go.")

    assert "Forget the total. Mend the tax." in task.asked(3).text
    assert parse_handoff(file.read_text()).summary == "Forget the total. Mend the tax."


def test_recover_makes_no_model_call_and_leaves_a_paused_task_paused(service):
    task = service.start(FIX, call("task_runtime", action="pause"))
    task.until("paused")

    task.run("recover")

    status = task.status
    assert (status.state, status.conversation.number, status.spend.calls) == ("paused", 2, 2)


def test_a_target_set_for_the_task_applies_unless_it_is_above_the_window(service):
    task = service.start(LOOK, reply("", REST, input_tokens=5000), HANDOFF, REST, window=100_000)
    task.rests(2)

    assert "above the window" in task.refused("set", "--rotate-tokens", "200K")
    task.run("set", "--rotate-tokens", "4000")
    task.send("say", text="Go on.")

    assert task.rests(4).conversation.number == 2
    assert "Go on." not in task.model.requests[2].text
    assert "Go on." in task.model.requests[3].last


def test_many_automatic_turns_rotate(service):
    numbers = count()

    def script(request):
        if request.last.startswith("Write the handoff"):
            return HANDOFF
        if HANDOFF.text in request.text:
            return REST
        return say("Done.") if request.messages[-1].role == "tool" else call("bash", command=f"echo {next(numbers)}")

    task = service.start(script=script, runtime={"max_auto_turns": 2})

    assert task.rests(8).conversation.number == 2
    assert len(task.model.requests) == 8


def test_rotations_that_get_nowhere_block(service):
    rotate = call("task_runtime", action="rotate")
    task = service.start(rotate, HANDOFF, rotate, HANDOFF, rotate)

    assert "3 conversations in a row" in task.until("blocked").reason


def test_no_part_of_a_key_reaches_a_handoff_that_the_journal_gives(service):
    token = service.site.token("bot")
    task = service.start(call("bash", command=f"echo {'x' * 30} {token} {'y' * 200}"), REST)
    task.rests(2)

    task.send("recover")

    task.until("waiting-human", lambda status: status.conversation.number == 2)
    assert "xxx [redacted" in handoff_of(task).read_text()
    assert token[:8] not in handoff_of(task).read_text()
