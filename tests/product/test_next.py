"""Asking what to do next, and doing it."""

import json
import shlex

from tests.support.model.answers import call, in_order, refuse, reply, say
from tests.support.product import FIX, PLAN_AND_BUILD, REST, SHOP

MESSAGE = "-n isn't $HOME; mend `it`"
OPINION = {
    "position": "road",
    "summary": "The total is mended.",
    "stage_finished": True,
    "next_stage": "build",
    "suggestions": [{"move": "continue", "message": MESSAGE, "reason": "It is close."}, {"move": "clear"}],
}


def test_a_consult_falls_back_is_corrected_once_and_leaves_only_a_bill(service):
    down = service.model_server.add(lambda _: refuse(404, "No such model."))
    adviser = service.model_server.add(in_order(call("bash", command="touch ran"), say(json.dumps(OPINION))))
    routes = [f"chat/{down.name}", f"chat/{adviser.name}"]
    files = SHOP | {".agents/skills/ask-matt/SKILL.md": "Prefer small steps."}
    task = service.start(FIX, REST, REST, roles={"consult": routes}, files=files)
    task.rests(2)

    advice = json.loads(task.run("next", "--json").stdout)

    assert (advice["answered_by"], [each["route"] for each in advice["fallbacks"]]) == (routes[1], routes[:1])
    assert [each["move"] for each in advice["suggestions"]] == ["init", "continue", "clear"]
    assert len(advice["missing_setup"]) == 2
    first, second = adviser.requests
    assert "echo right > total.txt" in first.text
    assert f"- ceo: {task.route}" in first.last
    assert "Prefer small steps." in first.last
    assert "not valid" in second.last
    assert (task.status.state, task.status.spend.calls, adviser.violations) == ("waiting-human", 5, [])
    assert not (task.clone / "ran").exists()
    _, command, _, *arguments = shlex.split(advice["suggestions"][1]["command"])
    task.run(command, *arguments)
    assert task.asked(3).last.endswith(MESSAGE)
    assert "stage_finished" not in task.model.requests[2].text


def test_a_consult_that_fails_leaves_the_task_alone_and_the_moves_on_offer(service):
    answers = [REST, say("Go on."), say("{}"), say(json.dumps(OPINION))]
    set_up = {"files": SHOP | {"AGENTS.md": "Use cents."}, "workspace": {"check": "true"}}
    task = service.start(*answers, budget={"task_calls": 4}, **set_up)
    task.rests(1)

    assert "no valid answer" in task.refused("next")
    shown = task.run("next").stdout
    assert "In the main sequence of stages: build is finished." in shown
    assert "1. continue: It is close." in shown
    assert "--budget-calls" in task.refused("next")
    assert "--clear" in task.run("next", "--moves").stdout
    assert (task.status.state, task.status.last_error) == ("waiting-human", None)


def test_clearing_keeps_only_the_issue_and_the_approved_texts(service):
    plan = reply("Round once.", call("goto_stage", stage="build"))
    task = service.start(plan, reply("A wrong turn.", FIX), REST, REST, stages=PLAN_AND_BUILD)
    task.review("r1")
    moves = {each.move: each for each in service.complete(service.client.moves(task.status))}
    assert "refuses" in moves["continue"].effect
    assert "approves" in moves["handoff"].effect
    task.send("approve")
    task.rests(3)

    assert "--clear" in task.refused("rotate", "--clear", "--hold")
    service.complete(service.client.send(task.status, moves["clear"].signal))
    task.send("resume")

    fresh = task.asked(4)
    assert ("Round once." in fresh.text, "A wrong turn." in fresh.text) == (True, False)
    assert (task.status.conversation.number, (task.clone / "total.txt").read_text()) == (2, "right\n")
