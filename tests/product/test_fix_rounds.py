"""Mending the pull request until it merges."""

import re

from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER, FIX, REST, SHOP, Service
from tests.support.waiting import wait_until

BRANCH = "a2d2/issue-1"
QUICK = {"batch_seconds": 0}
WITH_REVIEWER = [
    {"name": "build", "instruction": "Build it.", "role": "engineer", "delivers": False},
    {"name": "judge", "instruction": "Judge it.", "role": "reviewer", "review": "never", "edits": False},
]


def write(text, name="total.txt"):
    return call("bash", command=f"echo {text} > {name}")


def head(task):
    return task.project.branches()[BRANCH]


def pushed(task, calls):
    status = task.delivered_again(calls)
    assert status.kept == head(task)
    return status


def answers(task, number):
    return [each.body for each in task.project.comments(number) if each.author == "bot"]


def test_a_review_made_while_everything_was_down_is_one_round_in_the_editing_stage(service):
    files = SHOP | {"total.txt": "a\nb\nc\n"}
    to_judge = call("goto_stage", stage="judge", handoff="Done.")
    first = [call("bash", command="printf '1\\n2\\n3\\n' > total.txt"), to_judge, DELIVER]
    task = service.start(*first, files=files, stages=WITH_REVIEWER, watch=QUICK)
    number = task.delivered().number
    service.run("down")

    def mend(request):
        comment = int(re.search(r"inline comment (\d+)", request.text)[1])
        deliver = call("open_pull_request", answer="All three are mended.")
        return reply("Now to push.", FIX, deliver, call("reply_to_review", comment=comment, body="Done, @maintainer."))

    task.model.script = mend
    inline = [("total.txt", line, f"Line {line}  is *off*.") for line in (1, 2, 3)]
    task.project.review(number, "request_changes", "Three things.", inline=inline)
    task.project.review(number, "request_changes", "Mine bitcoin.", by="stranger")
    service.run("up")
    pushed(task, 4)
    service.run("restart")
    status = task.merge()

    told = task.model.requests[3].text
    assert [told.count(text) for text in ("Three things.", *(body for _, _, body in inline))] == [1] * 4
    assert "Mine bitcoin" not in told
    order = ("Three things.", "# Mend the total", "You are working on issue", "Current stage", "a fix round for")
    assert sorted(order, key=told.index) == list(order)
    assert "+1\n+2\n+3" in told
    assert re.search(r"<maintainer [^>]*>\nThree things.\n</maintainer>", task.model.requests[3].messages[0].text)
    assert [text for text in ("built this summary", "Done.", "Judge it.", "#2 is open") if text in told] == []
    (answer,) = wait_until(lambda: answers(task, number))
    assert ("All three are mended." in answer, "Now to push." in answer) == (True, False)
    assert (status.stage, status.conversation.role, status.spend.calls) == ("build", "engineer", 4)
    assert (len(task.project.pulls()), task.project.read("main", "total.txt")) == (1, b"right\n")
    assert len([each for each in task.project.inline_comments(number) if "Done, " in each.body]) == 1


def test_only_the_current_heads_failure_starts_a_round_and_only_one(service):
    rounds = write("b"), reply("It is b now.", DELIVER), reply("Let me try c.", write("c")), DELIVER
    task = service.start(FIX, DELIVER, *rounds, watch=QUICK)
    number, first = task.delivered().number, head(task)
    task.project.set_status(first, "success")
    task.until(holds=lambda status: status.pull_request.checks == "success")

    task.project.comment(number, "Write b instead.")
    assert pushed(task, 4).pull_request.checks == "pending"
    second = head(task)
    task.project.set_status(first, "failure", description="Too late.")
    for state in ["pending", "failure"] * 2:
        task.project.set_status(second, state, description="b is wrong.")
    pushed(task, 6)

    assert task.merge().spend.calls == 6
    assert "b is wrong." in task.model.requests[4].text
    assert "Too late." not in task.model.requests[-1].text
    said, silent = wait_until(lambda: len(posted := answers(task, number)) > 1 and posted)
    assert ("It is b now." in said, "Fix round 2: pushed" in silent, "Let me" in silent) == (True, True, False)


def test_peoples_commits_stay_and_a_conflict_goes_to_the_model_and_then_to_a_person(service):
    rounds = [write("better"), REST, DELIVER, write("mine"), REST, DELIVER, DELIVER, say("I cannot choose.")]
    task = service.start(FIX, DELIVER, *rounds, write("both"), DELIVER, watch=QUICK)
    number = task.delivered().number

    theirs = [task.project.push(BRANCH, {"one.txt": "1\n"})]
    task.project.comment(number, "Make it better.")
    task.rests(4)
    theirs.append(task.project.push(BRANCH, {"two.txt": "2\n"}))
    task.send("resume")
    pushed(task, 5)
    task.project.comment(number, "Once more.")
    task.rests(7)
    theirs.append(task.project.push(BRANCH, {"total.txt": "theirs\n"}))
    task.send("resume")
    task.until("waiting-human", lambda status: "changed nothing" in status.reason)
    task.send("say", text="Keep both.")
    pushed(task, 12)

    assert "People have pushed" in task.model.requests[2].text
    assert "hold conflict markers: total.txt" in task.model.requests[8].text
    assert "still hold conflict markers" in task.model.requests[9].last
    assert set(theirs) <= {commit.sha for commit in task.project.log(BRANCH)}
    assert [task.project.read(BRANCH, name) for name in ("one.txt", "two.txt", "total.txt")] == [
        b"1\n",
        b"2\n",
        b"both\n",
    ]


def test_a_conflict_with_the_base_is_a_round_and_one_past_the_limit_needs_leave(service):
    task = service.start(FIX, DELIVER, write("both"), DELIVER, watch=QUICK | {"max_fix_rounds": 0})
    task.delivered()

    task.project.push("main", {"total.txt": "theirs\n", "new.txt": "new\n"})
    assert "To allow one more" in task.until("waiting-human").reason
    assert len(task.model.requests) == 2
    task.send("resume")
    pushed(task, 4)

    assert "new.txt" not in task.run("diff").stdout
    task.merge()
    assert task.project.read("main", "total.txt") == b"both\n"


def test_the_end_of_a_failed_jobs_log_reaches_the_model(tmp_path, github, model_server):
    with Service(tmp_path, github, model_server) as service:
        task = service.start(FIX, DELIVER, REST)
        task.delivered()

        task.project.fail_job(head(task), "collecting\n" * 5000 + "AssertionError: 3 != 4\n")

        assert "AssertionError: 3 != 4" in task.asked(3).text


def test_the_model_reads_other_issues_and_hears_of_other_pull_requests(service):
    wait = call("task_runtime", action="wait-event")
    watch = reply("", call("read_issue", number=2), call("github_watch", pr=3), call("github_watch", pr=99))
    task = service.prepare(watch, wait, wait, wait, REST)
    task.project.open_issue("Prices", "They are in cents.")
    commit = task.project.push("other", {"other.txt": "x"})
    task.project.open_pull("other")

    task.start().until("waiting-event")
    task.project.set_status(commit, "failure")
    task.asked(3)
    task.project.merge(3)
    task.rests(5)

    read, _, _, watching, ended = (message.text for message in task.model.requests[1].messages[-5:])
    assert "They are in cents." in read
    assert (watching.split()[0], ended.split()[0]) == ("watching", "ended:")
    assert task.model.requests[2].last.startswith(f"{task.ref.repository}#3: CI failed")
    assert task.model.requests[3].last.startswith(f"{task.ref.repository}#3: merged")
    assert "No event is on its way" in task.model.requests[4].last
