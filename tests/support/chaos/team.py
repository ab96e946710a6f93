"""A team: a subagent edits the clone, a subtask merges its own pull request, and then the parent does."""

import re

from tests.support.chaos.jobs import do_once
from tests.support.chaos.scenario import Scenario
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER

DELEGATE = reply(
    "",
    call("dispatch_subagent", stage="build", prompt="Do job a."),
    call("open_subtask", title="A part", body="Do job b."),
)


class Team(Scenario):
    moments = (
        *(f"model {step}" for step in ("delegate", "subagent", "subtask", "wait")),
        *(f"activity {name}" for name in ("admit_subtask", "take_in_base", "find_open_after_merge")),
        "forge POST issues",
    )

    @staticmethod
    def answer(request):
        if "You are a subagent" in request.text:
            return "subagent", do_once(request, "a") or say("Job a is done.")
        if "Do job b." in request.messages[0].text:
            return "subtask", do_once(request, "b", file="part.txt") or DELIVER
        if not any(message.calls for message in request.messages):
            return "delegate", DELEGATE
        ready = "Subtask #2 is done" in request.text
        return ("deliver", DELIVER) if ready else ("wait", say("I will wait."))

    def attend(self, status):
        project = self.task.project
        for pull in project.pulls() if status.state == "waiting-event" else ():
            owner = self.task.ref.but(number=int(pull.branch.rpartition("-")[2]))
            waits = self.task.service.complete(self.task.service.client.status(owner)).state == "waiting-event"
            if pull.state == "open" and waits and (owner != self.task.ref or status.pull_request):
                project.merge(pull.number)

    def conversations(self, status):
        subagent = re.search(r"Subagent (\S+) has started", "\n".join(each.text for each in self.task.model.requests))[
            1
        ]
        subtask = self.task.service.complete(self.task.service.client.status(self.task.ref.but(number=2)))
        return [*super().conversations(status), (status, subagent), (subtask, 1)]

    def check(self, status):
        project = self.task.project
        told = next(each.text for each in reversed(self.task.model.requests) if "Subtask #2 is done" in each.text)
        assert [(pull.number, pull.state) for pull in project.pulls()] == [(3, "merged"), (4, "merged")]
        assert (project.read("main", "work.txt"), project.read("main", "part.txt")) == (b"a\n", b"b\n")
        assert (told.count("Job a is done."), told.count("Subtask #2 is done")) == (1, 1), "An event was told twice."
