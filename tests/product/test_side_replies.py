"""A task that is not running can still be asked things."""

import pytest

from a2d2.adapters.temporal.runs import Runs
from a2d2.domain.errors import Problem
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER, FIX, HANDOFF, REST

MEDDLE = reply("", call("bash", command="cat total.txt; echo meddled > total.txt"), DELIVER)


def test_a_paused_task_answers_from_a_copy_and_sees_the_exchange_when_it_resumes(service):
    task = service.start(FIX, call("task_runtime", action="pause"), MEDDLE, say("It says right."), REST)
    task.until("paused")

    assert task.run("say", "What does it say?").stdout.strip() == "It says right."

    read, refused = (message.text for message in task.model.requests[3].messages[-2:])
    assert (read, "cannot be used here" in refused) == ("right", True)
    assert (task.status.state, (task.clone / "total.txt").read_text()) == ("paused", "right\n")
    assert list(task.clone.parent.parent.glob(f"{task.clone.parent.name}-*")) == []
    task.until(holds=lambda status: status.pending_events == 2)
    task.send("resume")
    asked, answered = (message.text for message in task.asked(5).messages[-2:])
    assert (asked.endswith("What does it say?"), answered.endswith("It says right.")) == (True, True)
    assert "meddled" not in task.model.requests[4].text


def test_a_retired_conversation_and_a_finished_task_answer_too(service):
    answers = [say("I chose cents."), DELIVER, MEDDLE, say("It was merged.")]
    task = service.start(FIX, call("task_runtime", action="rotate"), HANDOFF, REST, *answers)
    task.rests(4)

    assert "no conversation 3" in task.refused("say", "Why?", "--conversation", "3")
    assert task.run("say", "Why?", "--conversation", "1").stdout.strip() == "I chose cents."
    assert "Write the handoff" in task.model.requests[4].text
    assert (task.status.state, task.status.pending_events) == ("waiting-human", 0)
    task.send("resume")
    task.merge()

    assert task.run("say", "And now?").stdout.strip() == "It was merged."
    assert task.model.requests[-1].messages[-2].text == "right"
    assert (task.status.state, task.status.spend.calls) == ("done", 8)


def test_an_answer_that_is_terminated_in_temporal_is_explained(service):
    service.run("up")
    side = service.complete(service.temporal().start_workflow("aside", id="aside/stopped", task_queue="nobody"))
    service.complete(side.terminate())

    with pytest.raises(Problem, match="stopped in Temporal"):
        service.complete(Runs(service.home, service.client.settings).answer(side.id))
