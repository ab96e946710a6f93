import pytest

from tests.adapters.models.entries import step, told
from tests.support.model.answers import call, in_order, reply, say

LS = call("bash", command="ls")


async def test_the_users_own_price_beats_the_published_one(model_server, open_chat, provider):
    model = model_server.add(in_order(reply("", LS, input_tokens=10), reply("Done", input_tokens=1_000_000)))
    facts = {"price": {"input": 2.0, "cached": 0.5, "output": 10.0}}
    chat, history = open_chat(provider, model.name, facts=facts), [told("Mend it.")]

    await step(chat, history)
    usage = (await step(chat, history)).usage

    assert (usage.input_tokens, usage.output_tokens) == (1_000_000, 1)
    assert usage.cached_tokens > 0
    assert usage.usd == pytest.approx(2.0 - 1.5 * usage.cached_tokens / 1e6 + 10.0 / 1e6)


@pytest.mark.parametrize(("waits", "lifetime", "rate"), [(False, "5m", 1.25), (True, "1h", 2)])
async def test_a_published_price_counts_what_is_written_to_the_cache(model_server, open_chat, waits, lifetime, rate):
    model = model_server.add(in_order(reply("Done", input_tokens=100_000)), name="claude-haiku-4-5")

    answer = await step(open_chat("anthropic", model.name, waits=waits), [told("Mend it.")])

    assert model.requests[0].body["cache_control"]["ttl"] == lifetime
    assert answer.usage.usd == pytest.approx(0.1 * rate + 5 / 1e6)


async def test_a_model_that_nobody_prices_has_no_cost(model_server, open_chat, provider):
    model = model_server.add(in_order(say("Done.")))

    assert (await step(open_chat(provider, model.name), [told("Mend it.")])).usage.usd is None


async def test_usage_that_is_not_reported_is_estimated(model_server, open_chat, provider):
    model = model_server.add(in_order(reply("word " * 80, reports_usage=False)))

    usage = (await step(open_chat(provider, model.name), [told("word " * 8000)])).usage

    assert 10_000 <= usage.input_tokens <= 15_000
    assert 100 <= usage.output_tokens <= 150
