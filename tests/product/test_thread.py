"""Running a task from its issue."""

import json
import re
from pathlib import Path

from tests.support.loopback import LoopbackServer, Reply
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER, FIX, HANDOFF, HOLD, PLAN_AND_BUILD, REST, Service
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until

TO_BUILD, TO_PLAN = call("goto_stage", stage="build"), call("goto_stage", stage="plan")


def test_a_maintainer_with_only_the_thread_takes_an_issue_to_its_merge(service):
    plan = reply("Ask @stranger, then fix #9. " + "Round once. " * 200, TO_BUILD)
    ask = call("ask_user_question", question="Which total?")
    task = service.prepare(ask, TO_BUILD, plan, FIX, DELIVER, stages=PLAN_AND_BUILD)
    service.run("watch", f"{service.site.url}/{task.ref.repository}")

    task.comment("/a2d2 start", by="stranger")
    assert task.reaction(task.comment("/a2d2 approve")) == "confused"
    task.posted("This issue has no task")
    assert task.reaction(task.comment("/A2D2 Start plan\nUse decimals.")) == "+1"
    task.posted("Which total?")
    task.comment("The grand one.")
    task.posted("Approve the move to `build`?")
    task.comment("/a2d2 reject Say how.\r\nIn detail.")
    folded = task.posted("<details>")
    task.comment("Mind the cents.")
    task.comment("And the euros.")
    task.posted("The review is still open")
    assert task.reaction(task.comment("/a2d2 approve but no more than that")) == "+1"
    task.merge()

    task.posted("✅ Done")
    assert task.model.requests[0].text.count("Use decimals.") == 1
    assert "The grand one." in task.model.requests[1].last
    assert task.model.requests[2].last.endswith("Say how.\nIn detail.")
    assert all(text in task.model.requests[3].text for text in ("the cents", "the euros", "no more than that"))
    assert "@stranger" not in folded.body
    assert "fix #9" not in folded.body
    assert len(task.posts()) == 6  # no task; status; question; two reviews; one hint


def test_only_a_writers_own_words_command_even_on_the_maintainers_token(service):
    service.save_secret("GITEA_TOKEN", service.site.token("maintainer"))
    task = service.prepare(reply("/a2d2 approve", TO_BUILD), REST, stages=PLAN_AND_BUILD)
    assert "nothing will alert you" in task.run("start", "--detach").stderr

    review = task.posted("Approve the move")
    task.comment("\n".join(f"> {line}" for line in review.body.splitlines()), by="bot")
    task.comment("> /a2d2 approve", by="bot")
    task.comment("/a2d2 approve", by="stranger")
    assert task.reaction(task.comment("/a2d2 aprove")) == "confused"
    assert (task.status.review.id, len(task.model.requests)) == ("r1", 1)
    task.comment("/a2d2 approve")

    assert task.rests(2).stage == "build"


def test_two_approvals_made_while_everything_was_down_pass_one_review(service):
    task = service.start(TO_BUILD, TO_PLAN, stages=PLAN_AND_BUILD, reviews="always")
    task.posted("Approve the move")
    service.run("down")

    first, second = task.comment("/a2d2 approve"), task.comment("/a2d2 approve")
    service.run("up")

    assert task.review("r2").to == "plan"
    assert (task.reaction(first), task.reaction(second)) == ("+1", "confused")
    assert (task.status.stage, task.status.review.id) == ("build", "r2")


def test_a_long_thread_is_read_whole_and_a_kill_leaves_one_status_comment(tmp_path, github, model_server):
    with Proxy(github) as proxy, Service(tmp_path, github, model_server, forges=[proxy.settings]) as service:
        task = service.prepare(REST)
        for number in range(1, 121):
            task.comment("It must round half up." if number == 110 else f"Me too, {number}.")
        proxy.intercept("POST", "/comments", lambda forward: forward() and service.kill_worker())

        task.start().posted("### Waiting for you")

        assert "It must round half up." in task.model.requests[0].text
        assert len([post for post in task.posts() if "keeps this comment up to date" in post.body]) == 1


def test_a_thread_past_the_window_opens_with_its_latest_comments_and_the_model_reads_the_rest(service):
    read = [call("read_issue", number=1, page=page) for page in (1, 99)]
    task = service.prepare(*read, REST, window=32_000, tools={"bootstrap": True})
    for number in range(1, 16):
        task.comment(f"Comment {number} says:" + " and so on" * 1000)

    task.start().rests(3)

    opening, page, past_the_end = task.model.requests
    assert re.findall(r"Comment (\d+) says", opening.text) == ["14", "15"]
    assert ("Mend them." in opening.text, "the first 13 of 15 comments" in opening.text) == (True, True)
    assert opening.tools == ["bash", "str_replace_editor", "read_issue"]
    assert re.findall(r"Comment (\d+) says", page.last) == ["1", "2"]
    assert "Page 1 of 8. For later comments, call read_issue again with page 2." in page.last
    assert "The last page of issue #1 is 8." in past_the_end.last


def test_a_block_is_one_comment_and_the_thread_can_ask_steer_and_end(service):
    task = service.prepare(FIX, REST, stages=PLAN_AND_BUILD)
    task.start("--budget-usd", "0.0001")

    task.posted("comment `/a2d2 resume` followed by the amount")
    task.comment("/a2d2 resume $5")
    task.until("waiting-human")
    task.comment("/a2d2 pause")
    task.until("paused")
    task.model.script = lambda _: say("Nothing much.")
    task.comment("/a2d2 say What did you do?")
    task.posted("Nothing much.")
    assert task.reaction(task.comment("/a2d2 stage nowhere")) == "confused"
    task.posted("There is no stage `nowhere`")
    task.comment("/a2d2 stage Build")
    task.until("paused", lambda status: status.stage == "build")
    task.comment("/a2d2 end")
    task.posted("Ended")

    assert task.reaction(task.comment("/a2d2 start")) == "confused"
    assert len([post for post in task.posts() if "### Blocked" in post.body]) == 1


def test_a_finished_task_answers_on_the_issue_and_its_old_commands_stay_answered(service):
    task = service.start(FIX, DELIVER, say("Floats were to blame."), say("Cents, now."))
    pull = task.delivered().number
    assert task.reaction(task.project.comment(pull, "/a2d2 pause")) == "+1"
    task.project.merge(pull)
    task.posted("✅ Done")

    task.project.comment(pull, "Thanks!")
    assert task.reaction(task.comment("/a2d2 say What was wrong?")) == "+1"
    task.posted("Floats were to blame.")

    assert "What was wrong?" in task.model.requests[2].last
    assert len(task.posts()) == 2  # status; answer
    task.posted("✅ Done")
    assert [each.body for each in task.project.comments(pull)] == ["/a2d2 pause", "Thanks!"]

    assert task.reaction(task.project.comment(pull, "/a2d2 say And now?")) == "+1"
    wait_until(lambda: task.project.comments(pull)[-1].body.endswith("Cents, now."))


def test_a_comment_reaches_a_fresh_conversation_once_whether_or_not_the_last_one_read_it(service):
    task = service.start(REST, REST, HANDOFF, REST)
    task.rests(1)
    task.comment("Mind the cents.")
    task.rests(2)
    task.send("pause")
    task.comment("/a2d2 say And the euros.", by="stranger")
    task.comment("And the pounds.")
    task.until("paused", lambda status: status.pending_events == 1)

    task.run("rotate")
    task.until("paused", lambda status: status.conversation.number == 2)
    task.send("resume")

    told = task.asked(4).text
    assert [told.count(money) for money in ("the cents", "the euros", "the pounds")] == [1, 0, 1]


def test_a_comment_from_before_a_question_is_not_its_answer(tmp_path, github, model_server):
    with Proxy(github) as proxy, Service(tmp_path, github, model_server, forges=[proxy.settings]) as service:
        task = service.prepare(HOLD, call("ask_user_question", question="Which total?"), REST).start()
        task.holds()
        task.posted("keeps this comment up to date")
        proxy.intercept("POST", "/comments", lambda forward: task.comment("Mind the cents.") and forward())
        task.release()

        assert task.until("waiting-human", lambda status: status.pending_events).question == "Which total?"
        task.posted("Which total?")
        task.comment("The grand one.")

        early, answer = (message.text for message in task.asked(3).messages[-2:])
        assert ("Mind the cents." in early, "Which total?" in early) == (True, False)
        assert ("The grand one." in answer, "Which total?" in answer) == (True, True)


def test_commands_written_between_a_start_and_its_task_are_obeyed(service):
    task = service.prepare(REST)
    service.run("watch", f"{service.site.url}/{task.ref.repository}")

    task.comment("/a2d2 start")
    second_thoughts = task.comment("/a2d2 end")

    assert task.reaction(second_thoughts) == "+1"
    task.until("ended")


def test_a_watched_pull_request_that_turns_private_does_not_deafen_the_task(tmp_path, github, model_server):
    with Proxy(github) as proxy, Service(tmp_path, github, model_server, forges=[proxy.settings]) as service:
        task = service.prepare(call("github_watch", pr=2), say("I will wait."), REST)
        task.project.push("other", {"other.txt": "x"})
        task.project.open_pull("other")
        task.start().until("waiting-event")

        for _ in range(500):
            proxy.replace_reply("GET", "/pulls/2", Reply(403, b'{"message": "Resource protected by SAML"}'))

        assert "#2: no longer found" in task.asked(3).last


def test_a_start_may_have_words_and_survives_a_403_and_a_misplaced_one_gets_a_hint(tmp_path, gitea, model_server):
    with Proxy(gitea) as proxy, Service(tmp_path, gitea, model_server, forges=[proxy.settings]) as service:
        task = service.prepare(REST, stages=PLAN_AND_BUILD)
        service.run("watch", f"{gitea.url}/{task.ref.repository}")
        unheard = task.comment("`/a2d2 start`", by="stranger")
        assert task.reaction(task.comment("Worth a try.\n/a2d2 start")) == "confused"
        task.posted("Nothing was done")

        proxy.replace_reply("GET", f"/issues/{task.number}", Reply(403, b'{"message": "Not now"}'))
        start = task.comment("/a2d2 start please keep it small")

        assert task.reaction(start) == "+1"
        assert task.rests(1).stage == "plan"
        assert "please keep it small" in task.asked(1).text
        task.posted("The commands above have now been read")
        assert any("Not now" in log.read_text() for log in service.home.logs.glob("*.log"))
        assert sum("Nothing was done" in post.body for post in task.posts()) == 1
        assert task.project.reactions(unheard) == []


def test_words_for_other_people_and_misplaced_commands_wake_no_model(service):
    ask = call("ask_user_question", question="Which total?")
    task = service.start(ask, FIX, DELIVER, say("No change."), watch={"batch_seconds": 0})
    question = task.posted("Which total?")
    task.comment("@stranger do you know?")
    assert task.reaction(task.comment("No idea.\n/a2d2 resume")) == "confused"
    task.comment("".join(f"> {line}\n" for line in question.body.splitlines()) + "\nThe grand one.")
    pull = task.delivered().number
    assert "The grand one." in task.asked(2).last

    task.project.comment(pull, "@stranger I am taking this one over")
    task.project.review(pull, "comment", "Note to self [skip a2d2]", inline=[("total.txt", 1, "cc @stranger")])
    task.project.review(pull, "comment", "/a2d2 end")
    assert task.reaction(task.project.comment(pull, "`/a2d2 pause`")) == "confused"
    wait_until(lambda: any("A command in a review" in each.body for each in task.project.comments(pull)))
    task.project.close_issue(task.number)
    task.until("paused")
    task.project.edit_issue(task.number, state="open", body="Mend them in euros.")
    assert task.until("waiting-event").spend.calls == 3
    task.project.comment(pull, "Are you sure?")

    told = task.asked(4).text
    assert [told.count(text) for text in ("this one over", "Note to self", "cc @stranger", "in euros")] == [1] * 4


def test_a_change_of_mind_reaches_every_later_conversation_and_the_thread_shows_what_was_approved(service):
    stages = [
        PLAN_AND_BUILD[0],
        {"name": "build", "instruction": "Build it.", "role": "engineer"},
        {"name": "judge", "instruction": "Judge it.", "role": "reviewer", "edits": False},
    ]
    ask = call("ask_user_question", question="Which total?")
    task = service.start(ask, call("goto_stage", stage="build", handoff="Round up."), stages=stages)
    task.posted("Which total?")
    task.comment("The grand one.")
    task.posted("Round up.")

    def script(request):
        if "Write the handoff" in request.last:
            return HANDOFF
        if "You are a subagent" in request.text:
            return say("Seen.")
        return call("dispatch_subagent", stage="judge", prompt="Look.") if "Delegate" in request.last else REST

    def rests_in(number):
        task.until("waiting-human", lambda status: status.conversation.number == number and not status.pending_events)

    task.model.script = script
    Path(task.review("r1").document).write_text("Round down.")
    task.comment("/a2d2 approve Mind the cents.")
    rests_in(2)
    task.send("say", text="Round to even after all.")
    task.rests(4)
    task.send("rotate", text="Leave the API alone.")
    rests_in(3)
    task.send("stage", name="judge", text="Be strict.")
    rests_in(4)
    reviewer = task.model.requests[-1]
    task.send("say", text="Delegate it.")
    subagent = wait_until(lambda: next((it for it in task.model.requests if "You are a subagent" in it.text), None))

    said = ["The grand one.", "At this point a maintainer approved", "Mind the cents.", "to even", "the API", "strict."]
    for told in reviewer.text, subagent.text:
        assert [told.count(text) for text in said] == [1] * len(said)
        assert sorted(said, key=told.index) == said
    task.send("end")
    task.posted("since the task was ended")
    assert "Round down." in task.posted("**Approved** by maintainer").body
    assert "Which total?" in task.posted("**Answered** by maintainer").body
    wait_until(lambda: not any("/a2d2" in post.body or "plain comment" in post.body for post in task.posts()))


class Receiver(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.received = []

    def answer(self, request):
        self.received.append(json.loads(request.body) | {"priority": request.headers.get("X-Priority")})
        return Reply(500 if request.url.path == "/broken" else 200, b"{}")


def test_each_wait_notifies_once_and_a_broken_target_harms_nothing(tmp_path, gitea, model_server):
    with Receiver() as phone, Receiver() as broken:
        notify = [
            f"{broken.url.replace('http', 'json')}/broken",
            f"{phone.url.replace('http', 'ntfy')}/topic?mode=private",
        ]
        with Service(tmp_path, gitea, model_server, notify=notify) as service:
            ask = call("ask_user_question", question=f"Is {gitea.token('bot')} mine?")
            task = service.start(ask, REST, reply("x" * 400, REST), FIX, DELIVER)

            task.posted("### Question")
            task.send("say", text="No.")
            task.rests(2)
            task.send("say", text="This comes before any reminder.")
            wait_until(lambda: len(phone.received) == 2)
            task.send("resume")
            task.delivered()
            task.project.set_status(task.project.pulls()[0].head_sha, "success")
            wait_until(lambda: len(phone.received) == 3)
            task.merge()
            wait_until(lambda: len(phone.received) == 4)

    decision, reminder, _, done = phone.received
    titles = ["Needs your decision", "Waiting for your reply", "Ready to merge", "Done"]
    assert [each["title"] for each in phone.received] == [f"#1 · {title}" for title in titles]
    assert [each["priority"] for each in phone.received] == ["high", None, None, None]
    assert all("(build)" in each["message"] and each["message"].endswith(task.url) for each in phone.received)
    assert "Is [redacted 40 chars] mine?" in decision["message"]
    assert f"\n{'x' * 299}…\n" in reminder["message"]
    assert "It was wrong." in done["message"]
