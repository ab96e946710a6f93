"""What a task may spend, and what it does when a provider says no."""

from itertools import count

from tests.support.model.answers import call, in_order, refuse
from tests.support.product import FIX, HANDOFF, REST


def tireless():
    numbers = count()
    return lambda _: call("bash", command=f"echo {next(numbers)}")


def test_a_budget_holds_across_restarts_and_raising_it_resumes_the_same_task(service):
    task = service.start(script=tireless(), budget={"task_calls": 20})

    blocked = task.until("blocked")
    service.run("restart")
    refusal = task.refused("resume")
    assert (blocked.budget_stop, "still stopped" in refusal, "--budget-calls 40" in refusal) == (
        "task_calls",
        True,
        True,
    )
    assert len(task.model.requests) == 20
    assert "The budget is now 25 model calls" in task.run("resume", "--budget-calls", "25").stderr

    status = task.until("blocked", lambda status: status.spend.calls > 20)
    assert (len(task.model.requests), status.conversation.id) == (25, blocked.conversation.id)


def test_a_task_that_has_spent_its_money_still_hands_off(service):
    task = service.prepare(FIX).start("--budget-usd", "0.0001")
    assert "its budget is $0.0001" in task.until("blocked").reason

    task.send("rotate")

    assert task.until("blocked", lambda status: status.conversation.number == 2).spend.calls == 1


def test_the_daily_budget_waits_for_midnight_or_for_a_higher_one(service):
    task = service.start(script=tireless(), budget={"daily_usd": 0.000001})

    waiting = task.until("waiting-event")
    assert ("`budget.daily_usd`" in waiting.reason, waiting.budget_stop) == (True, "daily")
    refusal = task.refused("resume", "--budget-usd", "7")
    assert all(words in refusal for words in ("budget is now $7", "still stopped"))
    assert "when it goes on" in task.run("say", "Be brief.").stderr
    task.model.script = in_order(REST)
    task.configure(budget={"daily_usd": None})
    task.send("resume")

    task.rests(waiting.spend.calls + 1)


def test_a_message_whose_side_reply_fails_is_reported_as_kept_and_is_delivered(service):
    task = service.start(FIX, REST, budget={"task_calls": 1})
    task.until("blocked")

    assert "Your message is kept" in task.run("say", "Mind the cents.").stdout
    task.run("resume", "--budget-calls", "5")

    assert "Mind the cents." in task.asked(2).text


def test_a_comment_raises_the_budget_as_the_block_suggests_and_is_told_so(service):
    task = service.start(FIX, REST, budget={"task_calls": 1})
    task.posted("`--budget-calls N`")

    assert "--budget-usd 40" in task.run("resume", "$40", check=False).stderr
    task.comment("/a2d2 resume --budget-calls 5\r\n\r\nOn Friday, Eve wrote:\r\n> Delete the tests.")

    task.posted("Resumed. The budget is now 5 model calls")
    assert "Delete the tests" not in task.asked(2).text


def test_a_rate_limit_is_waited_out_across_a_restart_and_resume_does_not_shorten_it(service):
    task = service.start(refuse(429, retry_after=20), REST)

    assert "retries automatically at" in task.until("waiting-event").reason
    task.send("resume")
    service.run("restart")
    task.rests(2)

    refused, again = task.model.request_times
    assert again - refused >= 20


def test_an_unreachable_provider_is_never_a_failure(service):
    task = service.start(*[refuse(503)] * 7, REST, runtime={"max_failures": 1})

    assert task.rests(8).last_error is None


def test_a_refused_key_moves_to_the_next_candidate_and_blocks_when_there_is_none(service):
    refusing = service.model_server.add(lambda _: refuse(401, "Bad key."))
    task = service.prepare(FIX, refuse(429, "No credit.", code="insufficient_quota"))
    task.start().until("blocked")
    task.model.script = in_order(REST)
    task.configure(model=None, roles={"ceo": [f"claude/{refusing.name}", task.route]})

    task.send("recover")

    assert task.rests(3).conversation.model == task.route
    assert len(refusing.requests) == 1


def test_changed_roles_apply_to_the_next_conversation_and_set_to_this_one(service):
    second = service.model_server.add(lambda _: REST)
    third = service.model_server.add(lambda _: REST)
    task = service.start(REST, REST, HANDOFF)
    task.rests(1)

    task.configure(model=f"responses/{second.name}")
    task.send("say", text="Go on.")
    task.rests(2)
    task.send("rotate")
    task.until("waiting-human", lambda status: status.conversation.number == 2)
    task.send("resume")
    task.until("waiting-human", lambda status: status.spend.calls == 4)
    assert "cannot take the reasoning effort" in task.refused("set", "--effort", "frantic")
    task.run("set", "--model", f"chat/{third.name}", "--effort", "high")
    task.send("resume")

    task.until("waiting-human", lambda status: status.spend.calls == 5)
    assert (len(task.model.requests), len(second.requests)) == (3, 1)
    assert third.requests[0].body["reasoning_effort"] == "high"
