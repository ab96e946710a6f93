"""The packaged road: a question, two reviews and full switches, a message in mid-work, a rotation, a PR and a merge."""

import re

from tests.support.chaos.jobs import job_call, progress_of
from tests.support.chaos.scenario import Scenario
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER

ANSWER = "The grand one."
REMARK = "Mind the cents."
JOBS = ("a", "b", "c", "d")
PAST_ROTATION_TARGET = 160_000

STEPS = ("ask", "plan", "work", "fill", "handoff", "finish", "submit", "deliver")
ACTIVITIES = (
    *("set_up", "run_turn", "publish", "accept_draft", "settle_stage", "wind_up"),
    *("prepare_handoff", "write_handoff", "create_successor", "take_handoff", "deliver_handoff"),
    *("ready_delivery", "run_check", "open_pull_request", "subscribe", "look"),
)


class Road(Scenario):
    settings = {"stages": None, "reviews": {"code-review": "always"}, "workspace": {"check": "grep -q d work.txt"}}
    moments = (
        *(f"model {step}" for step in STEPS),
        *(f"command {job}" for job in JOBS),
        *(f"activity {name}" for name in ACTIVITIES),
        *("forge GET pulls", "forge POST pulls", "forge GET issues"),
    )

    @staticmethod
    def answer(request):
        match re.findall(r"^Current stage: (\S+)", request.text, re.MULTILINE)[-1]:
            case "grill" if ANSWER not in request.text:
                return "ask", call("ask_user_question", question="Which total?")
            case "grill":
                return "plan", call("goto_stage", stage="implement", handoff="Do each job once.")
            case "implement":
                return _implement(request)
        return "deliver", DELIVER

    def attend(self, status):
        if status.question:
            self.send("answer", "say", text=ANSWER)
        if status.review:
            self.send(status.review.id, "approve", review=status.review.id)
        if status.stage == "implement":
            self.send("remark", "say", text=REMARK)
        if status.state == "waiting-event" and status.pull_request and self.task.project.pulls()[0].state == "open":
            self.task.project.merge(status.pull_request.number)

    def check(self, status):
        project = self.task.project
        assert [pull.state for pull in project.pulls()] == ["merged"]
        assert sorted(project.read("main", "work.txt").decode().split()) == list(JOBS), "A job was lost or done twice."
        assert sum(commit.author == "bot" for commit in project.log("main")) == 1
        assert sorted(self.sent) == ["answer", "r1", "r2", "remark"], "A review was skipped or held twice."
        assert status.conversation.number == len(self.task.document["sessions"]) == 4
        assert self.task.document["state"] == "done"


def _implement(request):
    progress = progress_of(request, JOBS)
    heard = REMARK in request.text
    if request.last.startswith("Write the handoff"):
        return "handoff", say(" ".join([*(f"[{job} {state}]" for job, state in progress.items()), REMARK * heard]))

    def do(*jobs, **options):
        return reply("", *(job_call(job, progress[job]) for job in jobs if progress[job] != "done"), **options)

    if (answer := do("a", "b")).calls:
        return "work", answer
    if "[a done]" not in request.text:
        return "fill", do("c", input_tokens=PAST_ROTATION_TARGET)
    if (answer := do("c", "d")).calls:
        return "finish", answer
    if not heard:
        return "wait", call("task_runtime", action="wait-human")
    return "submit", call("goto_stage", stage="code-review", handoff="Every job is done.")
