"""What the packaged providers are sent for their real models."""

from dataclasses import replace

import pytest
from httpx2 import AsyncClient

from a2d2.adapters.models.claude import profile_of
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


async def test_a_claude_that_the_library_does_not_know_is_asked_as_the_newest_is(model_server, open_chat):
    model = model_server.add(in_order(say("Hello.")), name="claude-opus-9")

    await step(open_chat("anthropic", model.name, effort="xhigh"), [told("Hello.")])

    request = model.requests[0]
    assert request.body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert "binding" in request.headers["anthropic-beta"]
    assert request.body["output_config"] == {"effort": "xhigh"}


def test_only_the_older_claudes_keep_their_reasoning_when_the_tools_change():
    older = ["claude-3-7-sonnet-latest", "claude-haiku-4-5-20251001", "claude-opus-5", "claude-sonnet-5-20260601"]
    newer = ["claude-opus-5-5", "claude-opus-5-7", "anthropic/claude-sonnet-5.10", "claude-haiku-6", "claude-novel"]

    binding = [name for name in (*older, *newer, "qwen3") if profile_of(name).get("anthropic_binds_thinking_blocks")]

    assert binding == newer


@pytest.mark.parametrize(("provider", "name"), [("chat", None), ("openrouter", "maker/model")])
async def test_calls_that_share_an_index_are_told_apart_by_their_ids(model_server, open_chat, provider, name):
    both = replace(reply("", LS, call("bash", command="pwd")), one_index=True)
    model = model_server.add(in_order(both), name=name)

    answer = await step(open_chat(provider, model.name), [told("Look.")])

    assert [each.arguments for each in answer.calls] == [each.arguments for each in both.calls]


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
    model = model_server.add(in_order(say("Hello.")), as_ollama=True)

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
