"""Delivering when the check fails on the base too."""

from tests.support.model.answers import call, reply
from tests.support.product import DELIVER, FIX, REST, SHOP

# Each file in cases/ is a test, which fails if it says so.
RUNNER = """
for case in cases/*; do
    printf '<testcase name="%s">%s</testcase>' "$case" "$(grep -q fail "$case" && echo '<failure/>')"
done | sed 's|.*|<testsuite>&</testsuite>|' >"$A2D2_REPORTS/cases.xml"
! grep -l fail cases/*
"""
RED = SHOP | {"run.sh": RUNNER, "cases/old": "fail", "cases/one": "pass", "cases/two": "pass"}


def test_with_reports_only_a_new_failure_stops_a_delivery(service):
    break_one, mend = (call("bash", command=f"echo {word} >cases/one") for word in ("fail", "pass again"))
    task = service.start(break_one, DELIVER, mend, DELIVER, files=RED, workspace={"check": "sh run.sh"})

    task.delivered()

    assert "2 passed and 1 failed" in task.asked(1).text
    assert "do not on the base" in task.asked(3).last
    assert "cases/old" not in task.asked(3).last.partition("do not on the base")[2].splitlines()[0]
    body = task.project.pulls()[0].body
    assert "**failed**" in body
    assert "only in tests that fail on the base too (1:" in body


def test_without_reports_a_person_decides_whether_to_open_it_anyway(service):
    task = service.start(FIX, DELIVER, DELIVER, workspace={"check": "echo No database; false"})

    assert "Open it anyway?" in task.until("waiting-human").reason
    task.run("reject", "Try again.")
    task.review("r2")
    assert not task.project.pulls()
    assert "No database" in task.run("status").stdout
    task.run("approve")
    task.delivered()

    assert "No database" in task.asked(1).text
    assert "A maintainer chose to open this anyway" in task.project.pulls()[0].body


def test_a_mended_base_is_merged_in_and_its_new_manifest_is_installed(service):
    workspace = {"setup": "mkdir .venv; cp requirements.txt .venv", "check": "grep mended .venv/requirements.txt"}
    task = service.start(
        reply("", FIX, REST), DELIVER, files=SHOP | {"requirements.txt": "broken"}, workspace=workspace
    )
    task.rests(1)

    mended = task.project.push("main", {"requirements.txt": "mended"})
    task.send("say", text="Deliver it.")
    task.delivered()

    assert mended in [commit.sha for commit in task.project.log("a2d2/issue-1")]
    assert "` passed on" in task.project.pulls()[0].body
    assert (task.clone / ".venv/requirements.txt").read_text() == "mended"


def test_a_base_on_which_set_up_fails_is_no_dead_end(service):
    workspace = {"setup": "grep sound requirements.txt", "check": "grep right total.txt"}
    files = SHOP | {"requirements.txt": "broken"}
    task = service.start(reply("", FIX, REST), DELIVER, REST, files=files, workspace=workspace)
    task.until("blocked")

    task.project.push("main", {"requirements.txt": "sound"})
    task.send("resume")
    task.rests(1)
    task.project.push("main", {"requirements.txt": "broken again"})
    task.send("say", text="Deliver it.")
    task.delivered()
    task.send("say", text="Any news?")

    assert "keeps the environment that it had" in task.asked(3).text
