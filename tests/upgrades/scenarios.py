"""What bin/record-fixtures records. To add a scenario, write a function with `@scenario`.

They run side by side on one service, and each is recorded as it stands when its function returns.
"""

import json
import os

from tests.support.model.answers import call, empty, refuse, reply, say
from tests.support.product import DELIVER, FIX, HANDOFF, HOLD, PLAN_AND_BUILD, REST, SHOP
from tests.support.queues import Queued
from tests.support.waiting import wait_until

PLAN, BUILD = PLAN_AND_BUILD
TWO_ROLES = [PLAN, BUILD | {"role": "engineer"}]

ASK = call("ask_user_question", question="Round up or down?")
TO_BUILD = call("goto_stage", stage="build", handoff="Round once, at the end.")
MEND = call("bash", command="echo better > total.txt")

SCENARIOS = []


def scenario(play):
    SCENARIOS.append(play)
    return play


@scenario
def merged(service):
    network = call("run_with_network", command="true", reason="To add a dependency.")
    ci = call("str_replace_editor", command="create", path=".github/workflows/ci.yml", file_text="on: never\n")
    answers = ASK, TO_BUILD, TO_BUILD, network, reply("", FIX, ci, DELIVER)
    task = service.start(*answers, stages=TWO_ROLES, workspace={"check": "grep right total.txt"})
    task.rests(1)
    task.send("say", text="Down.")
    for review, decision in {"r1": "reject", "r2": "approve", "r3": "approve", "r4": "approve"}.items():
        task.review(review)
        task.send(decision)
    task.merge()


@scenario
def steered_then_ended(service):
    task = service.start(REST, HANDOFF, REST, say("Nothing yet."), HOLD, stages=PLAN_AND_BUILD)
    task.rests(1)
    task.send("rotate", hold=True)
    task.review("r1")
    task.send("approve")
    task.send("say", text="Go on.")
    task.rests(3)
    task.send("pause")
    task.send("say", text="What have you done?")
    task.until("paused", lambda status: status.pending_events == 2)
    task.send("set", rotate_tokens=100_000)
    task.send("stage", stage="nowhere")
    task.send("stage", stage="build")
    task.send("recover")
    task.send("resume")
    task.holds()
    task.send("end")
    task.until("ended")


@scenario
def blocked_after_an_outage(service):
    service.start(refuse(429, retry_after=1), empty(), empty(), empty()).until("blocked")


@scenario
def at_a_review(service):
    service.start(TO_BUILD, stages=TWO_ROLES).review("r1")


@scenario
def at_a_question(service):
    service.start(ASK).rests(1)


@scenario
def at_a_pull_request(service):
    task = service.start(FIX, DELIVER, say("I see."))
    task.delivered()
    task.project.set_status(task.project.pulls()[0].head_sha, "failure")
    task.rests(3)


@scenario
def mended_from_the_thread(service):
    others = reply("", call("github_watch", pr=2), call("reply_to_review", comment=1, body="Done."))
    task = service.prepare(FIX, DELIVER, others, reply("", MEND, DELIVER), watch={"batch_seconds": 0})
    service.complete(service.client.watch(task.project.repository, os.environ["PATH"]))
    task.reaction(task.comment("/a2d2 start"))
    task.project.comment(task.delivered().number, "Once more.")
    task.delivered_again(4)


@scenario
def adopted_with_a_new_dependency(service):
    files = SHOP | {"requirements.txt": "left-pad 1\n"}
    issue = service.prepare(FIX, DELIVER, files=files, workspace={"setup": "true"}, watch={"batch_seconds": 0})
    head = issue.project.push("bump", {"requirements.txt": "left-pad 2\n"})
    issue.project.set_status(head, "failure")
    task = issue.on_pull(issue.project.open_pull("bump")).start()
    service.tasks.remove(issue)  # it has no task
    task.review("r1")
    task.send("approve")
    task.until("waiting-event", lambda status: status.kept != head and status.doing is None)


@scenario
def at_a_duplicate(service):
    task = service.prepare(REST)
    task.project.push("theirs", {"total.txt": "right\n"})
    task.project.open_pull("theirs", "Mend the total", f"Fixes #{task.number}")
    task.start().review("r1")


@scenario
def reminded_and_checked_on_a_moved_base(service):
    task = service.start(FIX, DELIVER, workspace={"check": "true"}, watch={"remind_after_days": 1 / 86_400})
    number = task.delivered().number
    task.project.set_status(task.project.pulls()[0].head_sha, "success")
    wait_until(lambda: task.project.comments(number))
    task.project.push("main", {"README.md": "# Store\n"})
    task.until(holds=lambda status: (check := status.pull_request.merge_check) and check.outcome == "passed")


@scenario
def reopened_after_the_merge(service):
    task = service.start(FIX, DELIVER)
    task.merge()
    task.project.edit_issue(task.number, state="open")
    task.until("done", lambda status: status.reopened_at)


@scenario
def with_a_team(service):
    subagent = call("dispatch_subagent", stage="build", prompt="Look.")
    subtask = call("open_subtask", title="Part", body="Give up.")

    def script(request):
        if "Give up." in request.messages[0].text:
            return call("task_runtime", action="end")
        if "You are a subagent" in request.text:
            return say("Seen.")
        if "was ended" in request.last:
            return call("complete_task", summary="Done.")
        if "not complete" in request.last:
            return REST
        return say("Waiting.") if any(message.calls for message in request.messages) else reply("", subagent, subtask)

    service.start(script=script).until("waiting-human", timeout=180)


@scenario
def with_a_subagent_held_up_and_paused(service):
    task = service.start(call("dispatch_subagent", stage="build", prompt="Look."), refuse(429, retry_after=3), HOLD)
    task.holds()
    task.send("pause")
    side = service.temporal().get_workflow_handle(task.status.assignment.side_workflow_id(task.status.subagents[0].id))
    wait_until(lambda: "yield_aside" in service.complete(side.fetch_history()).to_json())
    task.release()
    wait_until(lambda: not service.complete(side.describe()).raw_description.pending_activities)


@scenario
def with_goals_and_advice(service):
    goals = [call("focus_task", description=goal) for goal in ("Round totals", "Find the cause")]
    charter = call("work_organize", goal="No half cents", spec="Round once.", criteria=["Totals are whole cents."])
    moves = [{"move": "continue", "message": "Go on."}, {"move": "clear"}]
    opinion = {
        "position": "road",
        "summary": "Begun.",
        "stage_finished": False,
        "next_stage": None,
        "suggestions": moves,
    }
    found = call("focus_complete", conclusion="Floats.")
    task = service.start(reply("", *goals, found, charter, REST), say(json.dumps(opinion)))
    task.rests(1)
    task.run("next")


@scenario
def continued_as_new(service):
    task = service.start(REST)
    task.rests(1)
    handle = service.temporal().get_workflow_handle(task.ref.workflow_id)
    first = service.complete(handle.describe()).run_id
    while service.complete(handle.describe()).run_id == first:
        task.send("set", rotate_tokens=100_000)
    task.send("pause")


@scenario
def in_a_queue(service):
    queued = Queued(service)
    asker, unwanted, holder = queued.issue("rest"), queued.issue("rest"), queued.issue("hold")
    queued.do("set", {"labels": ["ready"]}, queued.path)
    queued.set_unchecked(model="nowhere/model")
    queued.do("end", unwanted.ref)
    queued.do("start")
    queued.until(lambda view: view.rows[0].state == "refused")
    queued.do("set", {"model": None}, queued.path)
    queued.started(holder).holds()
    asker.send("say", text="Go on.")
    asker.until("waiting-event")
    queued.do("refresh")
    holder.release()
    asker.until("waiting-human", lambda status: status.spend.calls == 2)
