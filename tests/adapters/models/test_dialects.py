"""What the packaged providers are sent for their real models."""

import pytest
from httpx2 import AsyncClient

from a2d2.adapters.models.splicing import Splicer
from a2d2.domain.transcript import Call, Reply
from tests.adapters.models.entries import results, step, told
from tests.support.model.answers import call, in_order, reply, say

LS = call("bash", command="ls")


@pytest.fixture
def converse(model_server, open_chat):
    async def converse(provider, name, effort="high"):
        """Two steps after another model's one. Gives the last request."""
        model = model_server.add(in_order(reply("Looking.", LS, reasoning="Think."), say("Done.")), name=name)
        foreign = Reply(route="other/model", calls=(Call(id="a", name="bash", arguments="{}"),))
        chat, history = open_chat(provider, name, effort=effort), [told("Mend it."), foreign, *results(foreign)]
        await step(chat, history)
        assert (await step(chat, history)).usage.usd > 0
        assert model.requests[-1].messages[-2].reasoning == "Think."
        return model.requests[-1].body

    return converse


async def test_anthropic_is_asked_to_cache_the_tools_the_prompt_and_the_history(converse):
    body = await converse("anthropic", "claude-opus-5-5")

    assert all("cache_control" in each for each in (body, body["system"][-1], body["tools"][-1]))
    assert body["output_config"] == {"effort": "high"}


async def test_reasoning_bound_to_an_old_tool_list_is_dropped_without_a_second_request(converse):
    body = await converse("anthropic", "claude-opus-5-5", effort=None)

    assert body["thinking"] == {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}


async def test_openai_gets_a_stable_cache_key_and_keeps_nothing(converse):
    first, second = [await converse("openai", "gpt-6.2-sol") for _ in range(2)]

    assert first["prompt_cache_key"] == second["prompt_cache_key"]
    assert (first["store"], first["reasoning"]["effort"]) == (False, "high")
    assert "reasoning.encrypted_content" in first["include"]


async def test_deepseek_finds_a_reasoning_field_beside_every_call(converse):
    body = await converse("deepseek", "deepseek-v4-pro")

    assert [each["reasoning_content"] for each in body["messages"] if each["role"] == "assistant"] == ["", "Think."]
    assert body["reasoning_effort"] == "high"


async def test_openrouter_is_asked_to_cache_for_claude(converse):
    body = await converse("openrouter", "anthropic/claude-sonnet-5.5")

    assert "cache_control" in body
    assert "cache_control" not in str(body["messages"][1:])
    assert body["reasoning"]["effort"] == "high"


async def test_another_server_gets_only_the_fields_that_all_know(model_server, open_chat):
    model = model_server.add(in_order(say("Hello.")))

    await step(open_chat("ollama", model.name), [told("Hello.")])

    assert model.requests[0].body.keys() == {"model", "messages", "tools", "tool_choice", "stream", "stream_options"}


async def test_a_request_is_as_its_sdk_would_send_it(model_server, open_chat, provider, monkeypatch):
    model = model_server.add(lambda _: reply("Looking — 看.", LS, LS, reasoning="Think."))
    history = [told("Mend it.")]
    await step(open_chat(provider, model.name), history)

    await step(open_chat(provider, model.name), [*history])
    monkeypatch.setattr(Splicer, "send", AsyncClient.send)
    await step(open_chat(provider, model.name), [*history])

    assert model.requests[-1].body == model.requests[-2].body
