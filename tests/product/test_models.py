"""A model that declines, hangs, has no price, or runs on Ollama."""

import re

from tests.support.model.answers import call, declined, in_order, refuse, reply, stalled
from tests.support.product import FIX, HANDOFF, REST
from tests.support.waiting import wait_until


def test_a_refusal_is_sent_once_billed_and_shown_and_the_next_candidate_goes_on(service):
    first = service.model_server.add(in_order(declined("That could do harm."), declined("Still no.")))
    second = service.model_server.add(in_order(refuse(429, retry_after=3), REST, declined("Nor will I.")))
    task = service.start(roles={"ceo": [f"claude/{first.name}", f"chat/{second.name}"]})

    task.until("waiting-human")
    log = task.run("log").stdout
    task.send("say", text="Go on.")
    blocked = task.until("blocked")

    assert "That could do harm" in log
    assert all(words in blocked.reason for words in ("Nor will I", "Still no", "--model", "a2d2 recover"))
    assert (len(first.requests), blocked.spend.calls) == (2, 5)
    assert blocked.spend.input_tokens == sum(usage.prompt for usage in first.usages + second.usages)
    assert first.requests[0].body["cache_control"]["ttl"] == "1h"


def test_a_hanging_request_shows_its_time_and_a_pause_cuts_in(service):
    task = service.prepare(stalled(), REST, models={})

    started = task.run("start", "--detach")
    wait_until(lambda: task.model.keep_alives)
    shown = task.run("status").stdout
    task.send("pause")
    paused = task.until("paused")
    task.send("resume")
    task.rests(2)

    assert "it stops after 2000 model calls" in " ".join(started.stderr.split())
    assert re.search(rf"Waiting for {task.route} \(\d+ s\)", shown)
    assert (paused.request, paused.last_error) == (None, None)
    assert task.model.requests[0].raw == task.model.requests[1].raw


def test_a_conversation_hands_off_within_the_window_that_ollama_gives_it(service):
    providers = service.settings["providers"] | {"ollama": service.model_server.provider("openai")}
    service.configure(service.settings | {"providers": providers})
    large = reply("", call("bash", command="true"), input_tokens=16_000)
    task = service.prepare(FIX, large, HANDOFF, REST, provider="ollama", window=20_000, models={})
    task.model.as_ollama = True

    status = task.start().rests(4)

    assert (status.conversation.number, status.conversation.rotate_tokens) == (2, 15_000)
