"""Temporal's history stays small, however long a task works or waits."""

import pytest

from tests.support.model.answers import call, reply
from tests.support.product import DELIVER, FIX, HOLD, REST, Service
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until


def histories(service):
    async def fetch():
        return [history async for history in client.list_workflows().map_histories()]

    client = service.temporal()
    return service.complete(fetch())


def polls_leave_no_event(service, proxy):
    """Whether the histories are as long after 300 more requests to the forge as before."""
    before, polled = sum(len(each.events) for each in histories(service)), len(proxy.requests)
    wait_until(lambda: len(proxy.requests) > polled + 300)
    return sum(len(each.events) for each in histories(service)) == before


@pytest.mark.slow
def test_a_thousand_calls_a_new_run_and_hundreds_of_polls_lose_nothing(tmp_path, github, model_server):
    files = {f"{number}.txt": f"{number} " + "x" * 990 + "\n" + ("y" * 999 + "\n") * 4 for number in range(1000)}
    views = [call("str_replace_editor", command="view", path=name) for name in files]
    steps = [reply("", *views[start : start + 50]) for start in range(0, 1000, 50)]
    rest = iter([*steps, FIX, REST])

    def script(request):
        if any(message.text.endswith("Deliver.") for message in request.messages[-2:]):  # a refusal may follow it
            return DELIVER
        if request.last.endswith("Hold."):
            return HOLD
        return next(rest, REST)

    with Proxy(github) as proxy:
        settings = {"forges": [proxy.settings], "watch": {"poll_seconds": 0.001}}
        with Service(tmp_path, github, model_server, **settings) as service:
            options = {"window": 2_000_000, "keep": False, "runtime": {"rotate_tokens": None, "max_failures": 1000}}
            task = service.start(script=script, files=files, **options)
            task.until("waiting-human", timeout=300)
            handle = service.temporal().get_workflow_handle(task.ref.workflow_id)
            first_run = service.complete(handle.describe()).run_id

            # Messages pile up behind a long command, and go on coming as the run continues as new.
            task.send("say", text="Hold.")
            task.holds()
            for sent in range(1, 31):
                task.signal("ballast", "x" * 200_000)  # it is dropped, but fills the history
                task.signal("say", {"id": f"m{sent}", "text": f"<{sent}>"})
                if sent == 25:
                    task.release()
            wait_until(lambda: service.complete(handle.describe()).run_id != first_run)
            task.signal("say", {"id": "m1", "text": "<1>"})
            task.send("say", text="Deliver.")
            task.delivered()
            wait_until(lambda: polls_leave_no_event(service, proxy), timeout=300)
            task.merge()

            told = task.model.requests[-1].text
            assert [told.count(f"<{number}>") for number in range(1, sent + 1)] == [1] * sent
            assert len(told) > 5_000_000
            for history in histories(service):
                assert len(history.events) < 10_000
                assert max(event.ByteSize() for event in history.events) < 256 * 1024
