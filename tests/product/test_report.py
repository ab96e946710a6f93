import re

import pytest

from a2d2.adapters.service.record import running
from tests.support.installed import A2d2
from tests.support.model.answers import call
from tests.support.product import DELIVER, FIX, PLAN_AND_BUILD


def test_the_report_counts_every_run_and_agrees_with_the_day_s_spend(service):
    give_up, ask = call("task_runtime", action="end", note="Not a bug."), call("ask_user_question", question="Up?")
    task = service.start(give_up, ask, call("goto_stage", stage="build"), FIX, DELIVER, stages=PLAN_AND_BUILD)
    first = task.until("ended")
    task.start("--again")
    task.until("waiting-human", lambda status: status.question)
    task.send("say", text="Yes.")
    task.review("r1")
    service.kill_worker()
    task.send("approve")
    second = task.merge()

    report = service.json("report")

    [row] = [each for each in report["repositories"] if each["name"] == str(task.project.repository)]
    assert [row[name] for name in ("tasks", "merged", "merged_after_one_round", "ended", "reverted")] == [2, 1, 1, 1, 0]
    assert row["usd"] == row["usd_per_merged"] == pytest.approx(first.spend.usd + second.spend.usd)
    assert (row["approvals_per_task"], row["answers_per_task"], row["incomplete_tasks"]) == (0.5, 0.5, 0)
    assert 0 < row["seconds_waiting"] < row["median_seconds_to_pull_request"]
    assert row | {"name": task.route} in report["models"]
    assert re.search(r"^Total +\d+", service.run("report", "--since", "7d").stdout, re.MULTILINE)
    listing = service.run("status").stdout
    assert "STARTED" in listing
    assert re.search(r"^Total: .* for runs that --again replaced", listing, re.MULTILINE)


def test_the_report_needs_no_service_and_says_what_times_it_understands(tmp_path):
    a2d2 = A2d2(tmp_path)

    listed_imports = a2d2.run("report", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    refused = a2d2.run("report", "--since", "lately", check=False)

    assert ("no tasks yet" in listed_imports, "temporalio" in listed_imports, running(a2d2.home)) == (True, False, None)
    assert (refused.returncode, "7d, 2w" in refused.stderr) == (2, True)
    assert a2d2.json("report").items() >= {"tasks": 0, "merged": 0, "usd": 0}.items()
