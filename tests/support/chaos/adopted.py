"""An adopted pull request: a failing dependency update is installed after an approval, and mended in two rounds."""

from tests.support.chaos.jobs import do_once
from tests.support.chaos.scenario import Scenario
from tests.support.product import DELIVER, SHOP

BRANCH, TITLE, BODY = "bump", "Bump left-pad", "From 1 to 2."
FAILURE, FEEDBACK = "Job g is missing.", "Please do job h too."
UPDATED = "grep -q 2 .venv/requirements.txt"


class Adopted(Scenario):
    settings = {
        "files": SHOP | {"requirements.txt": "left-pad 1\n"},
        "workspace": {
            "setup": "mkdir -p .venv; cp requirements.txt .venv/",
            "check": f"[ ! -e work.txt ] || {UPDATED}",
        },
        "watch": {"batch_seconds": 0},
    }
    moments = (
        *(f"model {step}" for step in ("adapt", "update")),
        "command g",
        *(f"activity {name}" for name in ("set_up", "refresh_clone", "install_manifests", "open_pull_request")),
        "forge GET pulls",
        "forge POST issues",
    )

    def __init__(self, task):
        project = task.project
        self.heads = [project.push(BRANCH, {"requirements.txt": "left-pad 2\n"})]
        project.set_status(self.heads[0], "failure", description=FAILURE)
        super().__init__(task.on_pull(project.open_pull(BRANCH, TITLE, BODY)))

    @staticmethod
    def answer(request):
        jobs = [*["g"] * (FAILURE in request.text), *["h"] * (FEEDBACK in request.text)]
        if work := do_once(request, *jobs, needs=UPDATED):
            return "adapt", work
        return "update", DELIVER

    def attend(self, status):
        project = self.task.project
        if status.review:
            self.send(status.review.id, "approve", review=status.review.id)
        if status.state != "waiting-event" or status.kept in self.heads:
            return
        if project.branches()[BRANCH] != status.kept or "Waiting costs nothing" not in status.reason:
            return
        self.heads.append(status.kept)
        if len(self.heads) == 2:
            self.task.comment(FEEDBACK)
        else:
            project.merge(self.task.number)

    def check(self, status):
        project, told = self.task.project, self.task.model.requests[-1].text
        assert [(pull.state, pull.title, pull.body) for pull in project.pulls()] == [("merged", TITLE, BODY)]
        assert [commit.sha for commit in project.log(BRANCH)][:3] == self.heads[::-1], "A commit was lost or doubled."
        assert project.read("main", "work.txt").split() == [b"g", b"h"], "A job was lost or done twice."
        assert list(self.sent) == ["r1"], "Set-up was not reviewed, or reviewed twice."
        assert (told.count(FAILURE), told.count(FEEDBACK)) == (1, 1), "Feedback was lost or told twice."
        posts = [post.body for post in self.task.posts()]
        counts = [sum(text in post for post in posts) for text in ("Fix round 1", "Fix round 2", "Found by a2d2")]
        assert counts == [1, 1, 1], "A comment is missing, or was posted twice."
