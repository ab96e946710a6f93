"""One whole task on the real GitHub with a real model. Opt-in: docs/development.md names the variables.

The same steps also run on the stand-ins, so that they still work on the day when someone has a token.
"""

import os
from contextlib import ExitStack, closing, contextmanager
from secrets import token_hex

import pytest
import yaml

from a2d2.adapters.forges.hosts import api_url
from a2d2.config.loading import load_settings
from a2d2.config.settings import ForgeSettings
from tests.support.github.site import GitHubProject
from tests.support.installed import A2d2
from tests.support.model.answers import call, in_order
from tests.support.people import SecretVariables, Site
from tests.support.product import DELIVER, PLAN_AND_BUILD
from tests.support.waiting import wait_until

VARIABLES = ("A2D2_TEST_REPOSITORY", "A2D2_TEST_GITHUB_TOKEN", "A2D2_TEST_MODEL", "A2D2_TEST_MODEL_KEY")
FILE = "a2d2-test.txt"
STEP_SECONDS = 300
SETTINGS = {
    "stages": [
        PLAN_AND_BUILD[0] | {"instruction": "Ask nothing. Say your plan in one sentence, and go to the stage build."},
        PLAN_AND_BUILD[1] | {"instruction": "Make the change, and open the pull request."},
    ],
    "budget": {"task_usd": 2, "task_calls": 40},
    "watch": {"poll_seconds": 2, "batch_seconds": 0},
}


class ScratchRepository:
    """The test's own base branch and issue in the user's repository. The default branch is only read."""

    def __init__(self, site, owner, name):
        self.project = GitHubProject(site, name, default_branch=None, owner=owner)
        self.project.default_branch = self.project.call("GET", "").json()["default_branch"]
        self.base, self.issue, self.branch = f"a2d2-test-{token_hex(4)}", None, None

    def set_up(self):
        self.project.push(self.base, {FILE: "wrong\n"}, message="Add a file for a2d2's test")
        body = f"`{FILE}` must hold only the word `right`. Change no other file, and add no test."
        self.issue = self.project.open_issue("A test of a2d2", body)

    def clean_up(self):
        """Takes every step, even if one fails. GitHub lets no token delete a pull request, so those stay, closed."""
        project = self.project
        with ExitStack() as steps:
            for branch in project.branches().keys() & {self.base, self.branch}:
                steps.callback(project.delete_branch, branch)
            if self.issue:
                steps.callback(project.close_issue, self.issue)
            for pull in project.pulls():
                if (pull.base, pull.state) == (self.base, "open"):
                    steps.callback(project.close_pull, pull.number)


@contextmanager
def scratch_repository(variables, folder):
    url, owner, name = variables["A2D2_TEST_REPOSITORY"].removesuffix("/").removesuffix(".git").rsplit("/", 2)
    api, tokens = api_url(ForgeSettings(kind="github", url=url)), {"maintainer": variables["A2D2_TEST_GITHUB_TOKEN"]}
    with closing(Site("github", url, api, tokens, folder, GitHubProject)) as site:
        scratch = ScratchRepository(site, owner, name)
        try:
            scratch.set_up()
            yield scratch
        finally:
            scratch.clean_up()


def configure(a2d2, variables, scratch):
    site, route = scratch.project.site, variables["A2D2_TEST_MODEL"]
    own = {"forges": [site.settings], "model": route, "workspace": {"base": scratch.base, "check": f"test -s {FILE}"}}
    a2d2.configure(SETTINGS | own | yaml.safe_load(variables.get("A2D2_TEST_SETTINGS") or "{}"))
    a2d2.save_secret(site.settings["token_env"], site.token("maintainer"))
    provider = load_settings(a2d2.home).providers[route.partition("/")[0]]
    a2d2.save_secret(provider.api_key_env, variables["A2D2_TEST_MODEL_KEY"])


def carry_a_task(variables, folder):
    with scratch_repository(variables, folder / "people") as scratch, A2d2(folder) as a2d2:
        configure(a2d2, variables, scratch)
        url = scratch.project.issue_url(scratch.issue)
        try:
            follow(a2d2, scratch, url)
        finally:
            print(*(a2d2.run(command, url, check=False).stdout for command in ("log", "status")))


def follow(a2d2, scratch, url):
    project = scratch.project

    def until(holds):
        def reached():
            status = a2d2.json("status", url)
            assert status["state"] not in ("blocked", "paused"), status["reason"]
            assert not status["question"]
            return holds(status) and status

        return wait_until(reached, STEP_SECONDS)

    def is_delivered(status, word):
        waits = status["pull_request"] and status["state"].startswith("waiting")
        return waits and project.read(scratch.branch, FILE).split() == [word]

    a2d2.run("start", url, "--detach")
    scratch.branch = a2d2.json("status", url)["branch"]
    until(lambda status: status["review"] and "/review/" in "".join(it.body for it in project.comments(scratch.issue)))
    approval = project.comment(scratch.issue, "/a2d2 approve")
    number = until(lambda status: is_delivered(status, b"right"))["pull_request"]["number"]

    head = project.branches()[scratch.branch]
    project.review(number, "comment", "One thing.", inline=[(FILE, 1, "Write this word in capital letters.")])
    until(lambda status: is_delivered(status, b"RIGHT"))

    # GitHub takes a moment to see a push, and to work out whether it can be merged.
    merge = {"merge_method": "merge", "sha": project.branches()[scratch.branch]}
    until(lambda _: project.call("PUT", f"/pulls/{number}/merge", merge, check=False).is_success)
    status = until(lambda status: status["state"] == "done")

    assert project.read(scratch.base, FILE).split() == [b"RIGHT"]
    assert head in [commit.sha for commit in project.log(scratch.base)], "The first push was overwritten."
    assert [reaction for _, reaction in project.reactions(approval)] == ["+1"]
    assert status["spend"]["output_tokens"] > 0


@pytest.mark.skipif(not all(map(os.environ.get, VARIABLES)), reason=f"needs {', '.join(VARIABLES)}")
@pytest.mark.timeout(6 * STEP_SECONDS)
def test_a_task_is_merged_on_the_real_github(tmp_path):
    carry_a_task(SecretVariables(os.environ), tmp_path)


@pytest.mark.slow
def test_the_same_steps_pass_on_the_stand_ins_and_leave_nothing_open(tmp_path, github, model_server):
    rounds = [(call("bash", command=f"echo {word} > {FILE}"), DELIVER) for word in ("right", "RIGHT")]
    model = model_server.add(in_order(call("goto_stage", stage="build"), *rounds[0], *rounds[1]), key="sk-test")
    project, route = github.repository(), f"chat/{model.name}"
    before = project.branches()
    settings = {
        "providers": {"chat": model_server.providers["chat"] | {"api_key_env": "CHAT_KEY"}},
        "models": {route: {"context_window": 200_000}},
    }
    values = (f"{github.url}/{project.repository}", github.token("maintainer"), route, "sk-test")

    carry_a_task(
        SecretVariables(zip(VARIABLES, values, strict=True), A2D2_TEST_SETTINGS=yaml.safe_dump(settings)), tmp_path
    )

    assert project.branches() == before
    assert ([pull.state for pull in project.pulls()], project.issue_is_open(1)) == (["merged"], False)
    assert not model.violations
