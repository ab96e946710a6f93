"""A stream that sends keep-alives and no content."""

from types import SimpleNamespace

import pytest
from pydantic_ai.messages import PartDeltaEvent, TextPartDelta

from a2d2.adapters.models import watchdog
from a2d2.adapters.models.watchdog import GivenUp, NeverBegan, Stalled, Watchdog
from tests.adapters.models.entries import TOOLS, step, told
from tests.support.model.answers import in_order, say, stalled


@pytest.fixture
def hurry(monkeypatch):
    def hurry(condition):
        """While the condition holds, ten seconds pass at each look at the clock. Otherwise none do."""
        now = 0

        def monotonic():
            nonlocal now
            now += 10 if condition() else 0
            return now

        monkeypatch.setattr(watchdog, "time", SimpleNamespace(monotonic=monotonic))
        monkeypatch.setattr(watchdog, "POLL_SECONDS", 0.001)

    return hurry


@pytest.mark.parametrize(
    ("answer", "error", "seconds"),
    [(stalled(), NeverBegan, 600), (stalled("Let me"), Stalled, 600), (stalled(reasoning="Hm."), Stalled, 1800)],
    ids=["at once", "in the text", "in the reasoning"],
)
async def test_keep_alives_do_not_keep_it_waiting(model_server, open_chat, provider, hurry, answer, error, seconds):
    model, bills = model_server.add(in_order(answer)), []
    hurry(lambda: model.keep_alives > 2)

    with pytest.raises(error, match=f"no content for {seconds} s"):
        await open_chat(provider, model.name).ask([told("Mend it.")], TOOLS, bill=bills.append)

    assert len(bills) == (error is Stalled)


def test_a_reply_may_take_any_time_while_content_comes(open_chat, hurry):
    hurry(lambda: True)
    dog = Watchdog(open_chat("chat", "any").route, None)

    for _ in range(1000):
        dog.hear(PartDeltaEvent(index=0, delta=TextPartDelta("word")))
        assert dog.verdict() is None


async def test_a_request_that_is_given_up_spoils_nothing(model_server, open_chat, provider, hurry):
    model = model_server.add(in_order(stalled("Let me"), say("Done.")))
    chat = open_chat(provider, model.name)
    hurry(lambda: model.keep_alives and len(model.requests) == 1)
    with pytest.raises(GivenUp):
        await chat.ask([told("Mend it.")], TOOLS, give_up=lambda: True)
    hurry(lambda: False)

    assert (await step(chat, [told("Mend it.")])).text == "Done."
    assert model.requests[0].raw == model.requests[1].raw
