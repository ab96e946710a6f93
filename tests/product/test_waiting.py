"""While a pull request waits: the reminder, review bots, and the check on a base that has moved."""

import re

from tests.product.test_red_base import RUNNER
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER, FIX, SHOP, processes_with
from tests.support.waiting import wait_until

BRANCH = "a2d2/issue-1"


def test_the_reviewers_of_a_green_pull_request_are_reminded_once(service):
    options = {"watch": {"remind_after_days": 1 / 86_400}, "pull_request": {"reviewers": ["maintainer"]}}
    task = service.start(FIX, DELIVER, **options)
    number = task.delivered().number

    task.project.set_status(task.project.branches()[BRANCH], "success")
    (reminder,) = wait_until(lambda: task.project.comments(number))

    assert "@maintainer This pull request has been ready for review since" in reminder.body
    assert task.merge().spend.calls == 2
    assert task.project.comments(number) == [reminder]


def test_a_review_bots_finding_starts_one_round_and_nothing_else_that_it_writes_counts(service):
    def mend(request):
        comment = int(re.search(r"inline comment (\d+)", request.text)[1])
        answer = call("reply_to_review", comment=comment, body="Done.")
        return reply("", call("bash", command="echo better > total.txt"), answer, DELIVER)

    task = service.start(FIX, DELIVER, watch={"bots": ["Stranger"], "batch_seconds": 0})
    number, project = task.delivered().number, task.project
    project.grant("stranger", "write")
    task.model.script = mend

    for thread in task.number, number:
        project.comment(thread, "/a2d2 end", by="stranger")
    project.comment(number, "A walk through the change.", by="stranger")
    project.review(number, "comment", "A summary.", by="stranger", inline=[("total.txt", 1, "Too plain.<!-- x -->")])
    task.delivered_again(3)
    project.review(number, "approve", "Fine now.", by="stranger", inline=[("total.txt", 1, "Thanks for that.")])
    task.reaction(project.comment(number, "/a2d2 pause"))
    task.send("resume")
    status = task.merge()

    told = task.model.requests[2].text
    assert re.search(r"<untrusted [^>]*a review bot\">\nToo plain.\n</untrusted>", told)
    assert [text for text in ("A summary.", "A walk through", "/a2d2 end") if text in told] == []
    assert (status.spend.calls, status.pull_request.review, status.pending_events) == (3, None, 0)


def test_a_moved_base_wakes_the_model_only_for_a_new_failure_of_the_merge(service):
    # `cases/both` fails only with the change and a base that has `strict`.
    both = "if [ -e .venv/strict ] && grep -q right total.txt; then echo fail; fi >cases/both\n"
    files = SHOP | {"run.sh": both + RUNNER, "cases/one": "pass", "requirements.txt": "lax"}
    workspace = {"setup": "mkdir .venv; touch .venv/$(cat requirements.txt)", "check": "sh run.sh"}
    rounds = say("I cannot."), say("Still not.")
    task = service.start(FIX, DELIVER, *rounds, files=files, workspace=workspace, watch={"merge_check_seconds": 0})
    task.delivered()
    head = task.project.branches()[BRANCH]

    def checked(files):
        tip = task.project.push("main", files)[:10]
        status = task.until(holds=lambda it: it.pull_request.merge_check and tip in it.pull_request.merge_check.text)
        return status.pull_request.merge_check.outcome

    assert checked({"README.md": "# Store\n"}) == "passed"
    assert "Merge check   Passes when merged with main at" in task.run("status").stdout
    assert checked({"cases/two": "fail"}) == "fails_on_base"
    assert len(task.model.requests) == 2

    assert checked({"requirements.txt": "strict"}) == "failed"
    task.rests(3)
    assert "FAILED cases/both" in task.asked(3).text
    assert (task.clone / "requirements.txt").read_text() == "strict"

    task.send("say", text="Leave it.")
    task.until("waiting-event", lambda status: status.spend.calls == 4)
    assert checked({"README.md": "# Shop\n"}) == "failed"
    assert checked({"requirements.txt": "lax"}) == "fails_on_base"  # after a round it would wait for a person instead
    assert (task.project.branches()[BRANCH], len(task.model.requests)) == (head, 4)


def test_a_pause_stops_the_check_of_the_merge(service):
    workspace = {"check": "if [ -e slow ]; then sleep 86017; fi"}
    task = service.start(FIX, DELIVER, workspace=workspace)
    task.delivered()

    task.project.push("main", {"slow": ""})
    wait_until(lambda: processes_with("86017"))
    task.until(holds=lambda status: status.pull_request.merge_check)
    task.send("pause")

    wait_until(lambda: not processes_with("86017"))
    assert (task.status.state, task.status.pull_request.merge_check) == ("paused", None)
