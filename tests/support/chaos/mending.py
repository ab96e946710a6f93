"""A fix round: CI fails, a maintainer pushes and comments, and the task mends its pull request."""

from tests.support.chaos.jobs import do_once
from tests.support.chaos.scenario import Scenario
from tests.support.product import DELIVER

BRANCH = "a2d2/issue-1"
FAILURE, FEEDBACK = "Job b is missing.", "Please do job c too."


class Mending(Scenario):
    settings = {"watch": {"batch_seconds": 0}}
    moments = (
        *(f"model {step}" for step in ("mend", "push")),
        *(f"activity {name}" for name in ("compare", "refresh_clone", "announce")),
        "forge POST issues",
        "forge PATCH pulls",
    )

    def __init__(self, task):
        super().__init__(task)
        self.heads = []

    @staticmethod
    def answer(request):
        jobs = ["a", *["b"] * (FAILURE in request.text), *["c"] * (FEEDBACK in request.text)]
        if work := do_once(request, *jobs):
            return "mend", work
        return "push", DELIVER

    def attend(self, status):
        project, pull = self.task.project, status.pull_request
        if status.state != "waiting-event" or not pull or status.kept in self.heads:
            return
        if project.branches()[BRANCH] != status.kept or "Waiting costs nothing" not in status.reason:
            return
        self.heads.append(status.kept)
        if len(self.heads) == 1:
            project.set_status(status.kept, "failure", description=FAILURE)
        elif len(self.heads) == 2:
            self.theirs = project.push(BRANCH, {"theirs.txt": "mine\n"})
            project.comment(pull.number, FEEDBACK)
        else:
            project.merge(pull.number)

    def check(self, status):
        project, told = self.task.project, self.task.model.requests[-1].text
        assert [pull.state for pull in project.pulls()] == ["merged"]
        assert project.read("main", "work.txt").split() == [b"a", b"b", b"c"], "A job was lost or done twice."
        assert self.theirs in {commit.sha for commit in project.log("main")}, "A person's commit was lost."
        assert (told.count(FAILURE), told.count(FEEDBACK)) == (1, 1), "Feedback was lost or told twice."
        answers = [each for each in project.comments(status.pull_request.number) if each.author == "bot"]
        assert len(answers) == 2, "A round was not answered, or answered twice."
        assert len(self.task.posts()) == 1, "There is more than the one status comment."
