"""Subagents, subtasks, and what makes a task done."""

import re
from collections import defaultdict

from tests.support.model.answers import call, empty, refuse, reply, say
from tests.support.product import DELIVER, FIX, HOLD, REST, Task, processes_with
from tests.support.waiting import wait_until

WAIT = say("I will wait.")
BUILD = {"name": "build", "instruction": "Build it.", "role": "engineer"}
JUDGE = {"name": "judge", "instruction": "Judge it.", "role": "reviewer", "edits": False}
PLAN = {"name": "plan", "instruction": "Plan it.", "review": "never", "edits": False, "delivers": False}


class Cast:
    """One script for many conversations. Each takes the answers of the last cue that its messages hold."""

    def __init__(self, **parts):
        self.parts = {cue: iter(answers) for cue, answers in parts.items()}
        self.requests = defaultdict(list)

    def __call__(self, request):
        told = " ".join(message.text for message in request.messages if message.role == "user")
        cue = next((cue for cue in reversed(self.parts) if f"[{cue}]" in told), "main")
        self.requests[cue].append(request)
        answer = next(self.parts[cue])
        return answer(request) if callable(answer) else answer


def dispatch(stage, prompt, **more):
    return call("dispatch_subagent", stage=stage, prompt=prompt, **more)


def until_told(*texts, then):
    """Waits for events until all have come."""
    return lambda request: then if all(text in request.text for text in texts) else WAIT


def test_subagents_read_side_by_side_on_copies_and_one_can_be_continued(service):
    def main(request):
        first = re.search(r"Subagent (\S+) has finished:\n\nFirst", request.text)
        if first and "Second" in request.text and "And now?" not in request.text:
            return dispatch("judge", "And now?", conversation=first[1])
        return REST if "Third" in request.text else WAIT

    meddle = call("bash", command="cat total.txt; echo meddled > total.txt")
    cast = Cast(
        main=[reply("", FIX, dispatch("judge", "[one] Look."), dispatch("judge", "[two] Look.")), *[main] * 6],
        one=[reply("", meddle, DELIVER), say("First finding."), say("Third finding.")],
        two=[say("Second finding.")],
    )
    task = service.start(script=cast, stages=[BUILD, JUDGE])

    task.until("waiting-human")

    first, second, continued = cast.requests["one"]
    assert f"as reviewer on {task.route}" in cast.requests["main"][1].text
    assert "Current stage" not in first.text
    assert not {"goto_stage", "open_pull_request", "dispatch_subagent"} & set(first.tools)
    assert second.messages[-2].text == "right"
    assert "First finding." in continued.text
    assert cast.requests["main"][-1].text.count("First finding.") == 1
    assert (task.clone / "total.txt").read_text() == "right\n"


def test_an_editing_subagent_has_the_clone_to_itself_pauses_with_the_task_and_survives_a_kill(service):
    cast = Cast(main=[dispatch("build", "[one] Mend."), DELIVER], one=[HOLD, HOLD, FIX, say("Mended.")])
    task = service.start(script=cast, stages=[BUILD])

    task.holds()
    assert "is editing the clone" in task.until("waiting-event").reason
    service.kill_worker()
    task.until(holds=lambda _: len(cast.requests["one"]) == 2)
    subagent = task.status.subagents[0].id
    task.send("pause")
    handle = service.temporal().get_workflow_handle(task.status.assignment.side_workflow_id(subagent))
    wait_until(lambda: "yield_aside" in service.complete(handle.fetch_history()).to_json())
    task.release()
    wait_until(lambda: not service.complete(handle.describe()).raw_description.pending_activities)
    assert len(cast.requests["one"]) == 2
    assert "released" in task.run("log", "--subagent", subagent).stdout
    task.send("resume")
    task.delivered()

    assert "interrupted" in cast.requests["one"][1].last
    assert task.project.read("a2d2/issue-1", "total.txt") == b"right\n"


def test_end_stops_a_subagent_and_its_command_without_waiting_for_the_task_to_wind_up(service):
    cast = Cast(main=[dispatch("judge", "[one] Look."), WAIT], one=[call("bash", command="sleep 600.5; echo")])
    task = service.start(script=cast, stages=[BUILD, JUDGE])
    task.until("waiting-event", lambda _: processes_with("600.5"))

    task.run("end")

    wait_until(lambda: not processes_with("600.5"))
    history = service.complete(service.temporal().get_workflow_handle(task.ref.workflow_id).fetch_history()).events
    told = [event.signal_external_workflow_execution_initiated_event_attributes.signal_name for event in history]
    begun = [event.activity_task_scheduled_event_attributes.activity_type.name for event in history]
    finished = [event.activity_task_completed_event_attributes.scheduled_event_id for event in history]
    assert told.index("end") < finished.index(history[begun.index("wind_up")].event_id)


def test_a_subagent_that_fails_loops_or_runs_out_of_budget_gives_a_result(service):
    jobs = [dispatch("judge", f"[{cue}] Go.") for cue in ("mute", "loop")]
    told = until_told("empty reply", "same bash call", then=dispatch("build", "[spender] Go."))
    cast = Cast(
        main=[reply("", *jobs), *[told] * 4],
        mute=[empty()] * 3,
        loop=[call("bash", command="true")] * 11,
        spender=[call("bash", command=f"echo {number}") for number in range(30)],
    )
    task = service.start(script=cast, stages=[BUILD, JUDGE], budget={"task_calls": 25})

    assert task.until("blocked").subagents == ()
    task.model.script = lambda _: REST
    task.send("resume", budget_calls=26)

    assert "stopped before it finished: The task has made 25 model calls" in task.asked(26).last


def test_one_resume_releases_all_that_one_budget_stopped(service):
    parts = [call("open_subtask", title=cue, body=f"[{cue}] Do it.") for cue in ("one", "two")]
    cast = Cast(main=[reply("", *parts), *[REST] * 3], one=[REST] * 2, two=[REST] * 2)
    task = service.start(script=cast, stages=[BUILD], budget={"task_calls": 1})
    subtasks = task.until("blocked", lambda status: len(status.subtasks) == 2).subtasks
    family = [task, *(Task(service, task.project, each.number, task.model, task.route) for each in subtasks)]
    assert [each.until("blocked").budget_stop for each in family] == ["task_calls"] * 3

    assert "share this budget" in family[1].run("resume", "--budget-calls", "9").stderr

    assert [each.until("waiting-human").budget_stop for each in family] == [None] * 3
    for each in family[1:]:
        each.signal("end")


def test_the_status_says_how_long_a_rate_limit_holds_up_a_subagent(service):
    cast = Cast(main=[dispatch("build", "[one] Mend."), REST], one=[refuse(429, retry_after=15), HOLD, say("Mended.")])
    task = service.start(script=cast, stages=[BUILD])

    held = task.until("waiting-event", lambda status: "is held up" in status.reason)

    assert re.search(r"retries automatically at [\d-]+ [\d:]+ UTC", held.reason)
    task.until("waiting-event", lambda status: "is editing the clone" in status.reason)


def test_a_subagent_and_a_subtask_that_are_terminated_in_temporal_count_as_ended(service):
    helpers = reply("", call("open_subtask", title="Part", body="[part] Do it."), dispatch("judge", "[one] Look."))
    told = until_told("was ended before it was done", "stopped before it finished", then=REST)
    cast = Cast(main=[helpers, *[told] * 5], part=[REST], one=[HOLD])
    task = service.start(script=cast, stages=[BUILD, JUDGE])
    status = task.until("waiting-event", lambda _: cast.requests["part"] and cast.requests["one"])

    subtask = task.ref.but(number=status.subtasks[0].number).workflow_id
    for workflow_id in subtask, status.assignment.side_workflow_id(status.subagents[0].id):
        service.complete(service.temporal().get_workflow_handle(workflow_id).terminate())
    task.send("resume")

    status = task.until("waiting-human")
    assert (status.subtasks[0].state, status.subagents) == ("ended", ())


def test_a_feature_is_split_into_subtasks_and_completed_by_acceptance(service):
    def part(name):
        return [
            call("bash", command=f"echo {name} > {name}.txt"),
            call("open_pull_request", title=name, body=f"Did {name}."),
        ]

    def subtask(name):
        return call("open_subtask", title=name, body=f"[{name}] Do it.")

    def verdict(number):
        return call(
            "work_report", summary="So far.", verdicts=[{"criterion": number, "passed": True, "evidence": "ls"}]
        )

    complete = call("complete_task", summary="All three are in.")
    organize = call("work_organize", goal="Three files.", criteria=["a and b exist", "d exists"])
    cast = Cast(
        main=[
            reply("", organize, subtask("a"), subtask("b"), subtask("c")),
            reply("", DELIVER, call("open_subtask", issue=2)),
            complete,
            WAIT,
            WAIT,  # for a
            WAIT,  # for b
            subtask("d"),  # for c
            WAIT,
            reply("", call("bash", command="ls"), verdict(1), complete),  # for d
            reply("", verdict(2), complete),
        ],
        a=part("a"),
        b=part("b"),
        c=[REST],
        d=part("d"),
    )
    task = service.start(script=cast, stages=[BUILD])
    main = cast.requests["main"]

    def child(index):
        number = task.until(holds=lambda status: len(status.subtasks) > index).subtasks[index].number
        task.until(holds=lambda _: service.complete(service.client.find(task.ref.but(number=number))))
        return Task(service, task.project, number, task.model, task.route)

    for index, calls in enumerate([4, 5]):
        task.until("waiting-event", lambda _, calls=calls: len(main) == calls)
        child(index).merge()
    task.until("waiting-event", lambda _: len(main) == 6)
    ended = child(2)
    assert ended.until("waiting-human").conversation.title.startswith(f"#1/#{ended.number} · ")
    ended.send("end")
    task.until("waiting-event", lambda _: len(main) == 8)
    child(3).merge()
    status = task.until("done")

    assert "while these subtasks are unfinished" in main[2].text
    assert "Issue #2 has a task already" in main[2].last
    assert "is unfinished" in main[3].last
    assert (main[4].last.startswith("Subtask #2 is done"), main[4].last.endswith("Did a.")) == (True, True)
    assert "was ended" in main[6].last
    assert "a.txt\nb.txt\nd.txt" in main[9].text
    assert main[9].last == "The task is not complete: criterion 2 (d exists) has no pass with evidence."
    assert (status.summary, status.spend.calls) == ("All three are in.", 17)
    assert [pull.state for pull in task.project.pulls()] == ["merged"] * 3
    assert ended.document["issue"]["parent"] == 1


def test_criteria_are_reviewed_handed_on_shown_in_the_pull_request_and_outlast_a_merge(service):
    def report(number):
        verdicts = [{"criterion": number, "passed": True, "evidence": f"test {number} passed"}]
        return call("work_report", summary="Tested.", verdicts=verdicts)

    organize = call("work_organize", goal="Right totals.", spec="Round  *once*.", criteria=["It is right"])
    with_no_spec = call("work_organize", goal="Right totals.", criteria=["It is right", "It is fast"])
    plan = reply("", organize, with_no_spec, call("goto_stage", stage="build", handoff="Go."))
    finish = reply("", report(2), call("complete_task", summary="Both hold."))
    task = service.start(plan, reply("", FIX, report(3), report(1), DELIVER), finish, stages=[PLAN, BUILD])

    task.review("r1")
    assert all(text in task.posted("Approve the move").body for text in ("Round  *once*.", "2. It is fast"))
    assert "○ It is fast" in task.run("status").stdout
    task.send("approve")
    status = task.merge()

    assert "Round  *once*." in task.model.requests[1].text
    assert "There are 2 criteria" in task.model.requests[2].text
    assert "- [x] It is right — test 1 passed\n- [ ] It is fast" in task.project.pulls()[0].body
    assert "the task is not done: criterion 2" in task.model.requests[2].last
    assert (status.summary, status.acceptance.approved, task.document["goal"]) == ("Both hold.", True, "Right totals.")
