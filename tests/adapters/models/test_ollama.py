"""Ollama cuts a prompt that is too long, and reports no error."""

import pytest

from a2d2.domain.errors import ContextOverflow, Problem
from tests.adapters.models.entries import step, told
from tests.support.model.answers import call, in_order, say


async def test_its_default_window_is_refused_with_the_fix_whatever_the_settings_claim(model_server, open_chat):
    model = model_server.add(in_order(), window=4096, as_ollama=True)

    with pytest.raises(Problem, match=r"window of 4,096 tokens.*OLLAMA_CONTEXT_LENGTH=64000"):
        await step(open_chat("ollama", model.name, facts={"context_window": 64_000}), [told("Mend it.")])

    assert not model.requests


async def test_its_window_is_found_and_a_prompt_that_it_would_cut_overflows(model_server, open_chat):
    model = model_server.add(lambda _: call("bash", command="ls"), window=20_000, as_ollama=True)
    chat, history = open_chat("ollama", model.name), [told("Mend it.")]
    for _ in range(3):
        await step(chat, history, "word " * 6000)

    with pytest.raises(ContextOverflow):
        await step(chat, history)

    assert (chat.route.context_window, model.violations) == (20_000, [])


async def test_one_that_does_not_tell_its_window_needs_it_in_the_settings(model_server, open_chat):
    model = model_server.add(in_order(say("Hello.")))

    with pytest.raises(Problem, match="`context_window`"):
        await step(open_chat("ollama", model.name), [told("Hello.")])

    assert await step(open_chat("ollama", model.name, facts={"context_window": 32_000}), [told("Hello.")])


async def test_a_model_that_it_lacks_is_named(open_chat):
    with pytest.raises(Problem, match="has no model `misspelt`"):
        await step(open_chat("ollama", "misspelt"), [told("Hello.")])
