"""What is pushed, and what the pull request says of it."""

import json
import subprocess

from tests.support.model.answers import call, reply, say
from tests.support.people import git, git_line
from tests.support.product import DELIVER, FIX, REST, SHOP
from tests.support.waiting import wait_until

AGAIN = call("open_pull_request")
BRANCH = "a2d2/issue-1"
QUICK = {"batch_seconds": 0}
CHECK = {"check": "for test in tests/test_*.sh; do sh $test || exit 1; done"}


def run(command):
    return call("bash", command=command)


def pushed(task, calls):
    status = task.delivered_again(calls)
    assert status.kept == task.project.branches()[status.branch]
    return status


def test_each_push_is_one_commit_with_the_models_message_and_peoples_edits_stand(service):
    first = run("echo right > total.txt; echo 1 > new.log; git add -f new.log; git commit -qam 'fix: round totals'")
    merge = run("git merge -q origin/main && echo better > total.txt && git commit -qam 'fix: round better'")
    rounds = [merge, reply("Merged and improved.", AGAIN), run("echo best > total.txt"), AGAIN]
    options = {"title": "[Bug]: totals are off", "files": SHOP | {".gitignore": "*.log\n"}, "watch": QUICK}
    task = service.prepare(AGAIN, first, DELIVER, *rounds, pull_request={"labels": ["nonesuch"]}, **options)
    task.project.push("a2d2", {"other.txt": "x"})
    number = task.start().delivered().number
    project, branch = task.project, task.status.branch

    assert "Give both `title` and `body`" in task.model.requests[1].last
    assert (branch, "nonesuch" in task.run("status").stdout) == ("a2d2-issue-1", True)
    assert [each.message for each in project.log(branch)] == ["fix: round totals", "Begin"]
    assert project.read(branch, "new.log") == b"1\n"

    base = project.push("main", {"base.txt": "new\n"})
    project.edit_pull(number, title="WIP: totals")
    project.edit_description(number, lambda body: f"A note of mine.\n\n{body}")
    project.comment(number, "Merge main, and do better.")
    status = pushed(task, 5)
    answer = wait_until(lambda: [each.body for each in project.comments(number) if each.author == "bot"])

    (pull,), log = project.pulls(), project.log(branch)
    assert (log[0].message, len(log), base in [each.sha for each in log]) == ("fix: round better", 4, True)
    assert "base.txt" not in task.run("diff").stdout
    assert (pull.title, pull.draft, pull.body.startswith("A note of mine.")) == ("WIP: totals", True, True)
    assert all(text in task.model.requests[3].text for text in ("# WIP: totals", "A note of mine."))
    assert "Merged and improved." in answer[0]
    assert f"pushed {status.kept[:10]}" in answer[0]

    project.comment(number, "Once more.")
    pushed(task, 7)
    assert project.log(branch)[0].message == "Mend the total"


def test_a_large_file_or_a_credential_goes_to_the_model_then_to_a_person_and_may_still_be_refused(service):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    write = run(f"echo right > total.txt; head -c 11000000 /dev/zero > core.dump; echo token={key} > notes.txt")
    task = service.prepare(write, DELIVER, run("rm notes.txt"), AGAIN, run("rm core.dump"), AGAIN)
    task.project.limit_file_size(10_000_000)

    review = task.start().review("r1")
    task.posted("`core.dump` has 11.0 MB")
    assert (review.subject, BRANCH in task.project.branches()) == ("content", False)
    task.run("approve")
    task.delivered()

    assert all(text in task.model.requests[2].last for text in ("`core.dump` has 11.0 MB", "`notes.txt`, line 1"))
    assert key not in task.model.requests[2].last
    assert "exceeds the file size limit" in task.model.requests[4].last
    assert len(task.project.log(BRANCH)) == 2
    assert task.project.files(BRANCH) == task.project.files("main")


def test_the_pull_request_says_whether_the_tests_prove_the_change(service):
    files = SHOP | {"tests/test_old.sh": "test -f total.txt\n", "tests/test_gone.py": "def test_gone():\n    pass\n"}
    weak = run("echo right > total.txt; echo 'test -f README.md' > tests/test_new.sh; rm tests/test_gone.py")
    strong = run("echo 'grep right total.txt' > tests/test_new.sh")
    task = service.start(weak, DELIVER, AGAIN, strong, AGAIN, files=files, workspace=CHECK, watch=QUICK)
    number = task.delivered().number

    account, _, findings = task.project.pulls()[0].body.partition("Found by a2d2")
    assert "do not show that the change is needed" in task.model.requests[2].last
    assert json.loads(task.run("status", "--json").stdout)["evidence"]["fails_without_change"] is False
    assert "It was wrong." in account
    assert all(text in findings for text in ("pass without it too", "deletes existing tests", "test_gone"))

    task.project.comment(number, "Test it properly.")
    assert pushed(task, 5).evidence.fails_without_change is True
    assert "tests fail without it: `tests/test_new.sh`" in task.project.pulls()[0].body
    assert "tests fail without it" in task.run("status").stdout


def test_the_base_is_what_the_pull_request_targets_and_its_own_failures_start_no_round(service):
    task = service.prepare(FIX, REST, DELIVER, say("CI timed out; nothing is wrong."), watch=QUICK)
    project = task.project
    task.start().rests(2)
    project.rename_branch("main", "trunk")
    task.send("resume")
    number = task.delivered().number
    assert project.pulls()[0].base == "trunk"

    release, head = project.push("release", {"notes.txt": "1.0\n"}), project.branches()[BRANCH]
    project.edit_pull(number, base="release")
    task.until(holds=lambda status: status.assignment.base == "release")
    project.set_status(release, "failure", context="lint")
    project.set_status(head, "failure", context="lint")
    wait_until(lambda: any("fails on release too" in each.body for each in project.comments(number)))
    assert task.status.spend.calls == 3

    project.set_status(head, "pending", context="lint")
    task.until(holds=lambda status: status.pull_request.checks == "pending")
    project.set_status(head, "success", context="lint")
    project.set_status(head, "failure", description="Timed out.")
    task.until("waiting-human")
    wait_until(lambda: any("nothing is wrong" in each.body for each in project.comments(number)))
    project.set_status(head, "success")
    assert task.until("waiting-event").spend.calls == 4


def test_a_request_by_message_sees_the_present_base_and_a_rewritten_branch_stops_a_delivery(service):
    merge, restore = run("git merge -q origin/main"), run("echo better > total.txt")
    task = service.start(FIX, DELIVER, merge, AGAIN, restore, REST, AGAIN, REST)
    task.delivered()

    base = task.project.push("main", {"base.txt": "new\n"})
    task.send("say", text="Merge main.")
    pushed(task, 4)
    assert base in [each.sha for each in task.project.log(BRANCH)]

    task.send("say", text="Do better.")
    task.rests(6)
    task.project.push(BRANCH, {"total.txt": "theirs\n"}, force=True)
    task.send("resume")
    assert "the rewritten branch lacks your new work" in task.asked(8).last

    task.rests(8)
    task.project.merge(2)
    assert "Its clone is kept" in task.until("done", lambda status: status.workspace).reason
    task.posted("refs/aside/unpushed-")


def test_a_merge_during_a_fix_round_deletes_none_of_its_work(service):
    task = service.start(FIX, DELIVER, run("echo half > more.txt"), REST, REST, watch=QUICK)
    number = task.delivered().number
    task.project.comment(number, "More, please.")
    task.rests(4)

    task.project.merge(number)
    task.until(holds=lambda status: status.pull_request.state == "merged" and status.pending_events > 1)
    task.send("resume")

    assert "changes that no merged pull request contains" in task.asked(5).text
    assert (task.clone / "more.txt").read_text() == "half\n"


def test_the_projects_hooks_run_and_the_commit_is_signed(service, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    service.configure(service.settings | {"signing": {"key": str(key)}})
    hooks = {
        "hooks/pre-commit": "#!/bin/sh\ngrep -q RIGHT total.txt || exit 0\n"
        "echo right > total.txt; touch coverage.xml index.txt; git add index.txt; exit 1\n",
        "hooks/commit-msg": "#!/bin/sh\ngrep -q '^fix: ' $1 || ! echo Begin it with fix:\n",
    }
    workspace = {"setup": "mkdir -p .git/hooks; install hooks/* .git/hooks"}
    answers = (run("echo RIGHT > total.txt"), DELIVER, call("open_pull_request", title="fix: the total"))
    task = service.start(*answers, files=SHOP | hooks, workspace=workspace)
    task.delivered()

    (latest, _), told = task.project.log(BRANCH), task.model.requests[2].text
    assert all(text in told for text in ("hooks changed these files", "Begin it with fix:"))
    assert (latest.message, task.project.read(BRANCH, "total.txt")) == ("fix: the total", b"right\n")
    assert set(task.project.files(BRANCH)) - set(task.project.files("main")) == {"index.txt"}
    assert "BEGIN SSH SIGNATURE" in git_line(task.clone, "cat-file", "commit", latest.sha)


def test_branch_rules_are_read_before_anything_is_spent(service, tmp_path):
    task = service.prepare(REST)
    task.project.protect("a2d2/*", signed=True)
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", task.project.clone_url)

    findings = json.loads(service.run("doctor", "--json", cwd=tmp_path, check=False).stdout)

    assert "could not be pushed" in task.refused("start", "--detach")
    assert [each["verdict"] for each in findings if each["subject"] == "branch rules"] == ["failure"]
    assert task.model.requests == []
