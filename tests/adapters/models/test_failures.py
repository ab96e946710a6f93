"""Every way a request ends badly, as the error that says who can mend it."""

import socket
import traceback

import pytest

from a2d2.domain.errors import BadCredentials, ContextOverflow, Declined, Fault, Problem, RateLimited, Unavailable
from tests.adapters.models.entries import TOOLS, step, told
from tests.support.model.answers import (
    call,
    cut_off,
    declined,
    empty,
    error_in_stream,
    filtered,
    in_order,
    refuse,
    reply,
    say,
    truncated,
)

REMOVAL = reply("Cleaning.", call("bash", command="ls"), call("bash", command="rm -rf ./build/cache"), reasoning="Hm.")
LLAMA_OVERFLOW = "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it"
ENDINGS = {
    "cut off": (cut_off(REMOVAL), Fault),
    "cut off in text": (cut_off(say("Half a")), Fault),
    "cut off at once": (cut_off(empty()), Fault),
    "dropped": (cut_off(REMOVAL, dropped=True), Fault),
    "overload in the stream": (error_in_stream(), Unavailable),
    "filtered": (filtered(REMOVAL), Declined),
    "a filtered prompt": (refuse(400, "Your prompt was flagged as potentially violating our usage policy."), Declined),
    "a gateway's filter": (refuse(403, "That model requires moderation. Your input was flagged."), Declined),
    "500": (refuse(500), Fault),
    "502": (refuse(502), Fault),
    "503": (refuse(503), Unavailable),
    "529": (refuse(529), Unavailable),
    "408": (refuse(408), Unavailable),
    "429": (refuse(429), RateLimited),
    "spent quota": (refuse(429, code="insufficient_quota"), BadCredentials),
    "402": (refuse(402), BadCredentials),
    "403": (refuse(403), BadCredentials),
    "400": (refuse(400), Problem),
    "422": (refuse(422), Problem),
    "413": (refuse(413), ContextOverflow),
    "llama.cpp's overflow": (refuse(400, LLAMA_OVERFLOW, code="exceed_context_size_error"), ContextOverflow),
    "Gemini's": (refuse(400, "The input token count (9000) exceeds the maximum number of tokens"), ContextOverflow),
    "Claude's, by a gateway": (refuse(400, "prompt is too long: 9000 tokens > 8192 maximum"), ContextOverflow),
    "more than a minute's tokens": (refuse(429, "Request too large for gpt-5 on tokens per min"), ContextOverflow),
}


async def failure(chat, text="Mend it."):
    with pytest.raises(Problem) as caught:
        await chat.ask([told(text)], TOOLS)
    return caught.value


async def test_each_failure_has_its_class_takes_one_request_and_spoils_nothing(model_server, open_chat, provider):
    model = model_server.add(in_order(*(answer for answer, _ in ENDINGS.values()), say("At last.")))
    chat = open_chat(provider, model.name)

    errors = {name: await failure(chat) for name in ENDINGS}

    assert {name: type(error) for name, error in errors.items()} == {name: kind for name, (_, kind) in ENDINGS.items()}
    assert all(model.name in str(error) and "\n" not in str(error) for error in errors.values())
    assert (await step(chat, [told("Mend it.")])).text == "At last."
    assert len(model.requests) == len(ENDINGS) + 1
    assert len({request.raw for request in model.requests}) == 1


async def test_a_rate_limit_says_how_long_to_wait(model_server, open_chat, provider):
    model = model_server.add(in_order(refuse(429, "Slow down.", retry_after=90)))

    error = await failure(open_chat(provider, model.name))

    assert error.retry_after_seconds == 90
    assert "rate limited (429: Slow down)" in str(error)


async def test_a_prompt_larger_than_the_window_overflows(model_server, open_chat, provider):
    model = model_server.add(in_order(), window=500)

    assert type(await failure(open_chat(provider, model.name), "word " * 1000)) is ContextOverflow


async def test_an_unknown_model_is_named(open_chat, provider):
    error = await failure(open_chat(provider, "misspelt"))

    assert type(error) is Problem
    assert "has no model `misspelt`" in str(error)


async def test_a_name_that_the_library_refuses_is_explained(open_chat):
    error = await failure(open_chat("openrouter", "no-maker"))

    assert type(error) is Problem
    assert "upstream provider" in str(error)


async def test_a_server_that_is_down_is_unavailable(open_chat, provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        error = await failure(open_chat(provider, "any", base_url=url))

    assert type(error) is Unavailable
    assert url in str(error)


async def test_a_server_that_stays_silent_is_unavailable(open_chat, provider):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        error = await failure(open_chat(provider, "any", base_url=url, facts={"silence_seconds": 0.1}))

    assert isinstance(error, Unavailable)


async def test_a_refusal_is_billed_and_gives_its_reason(model_server, open_chat, provider):
    model, bills = model_server.add(in_order(declined("That could do harm."))), []

    with pytest.raises(Declined, match="That could do harm"):
        await open_chat(provider, model.name).ask([told("Mend it.")], TOOLS, bill=bills.append)

    assert [(it.input_tokens, it.output_tokens) for it in bills] == [(it.prompt, it.output) for it in model.usages]


async def test_a_refused_key_is_never_quoted_and_a_new_one_works_at_once(model_server, open_chat, provider, secrets):
    model = model_server.add(in_order(say("Hello.")), key="right-key")
    secrets.save("MODEL_KEY", "wrong-key")
    chat = open_chat(provider, model.name, api_key_env="MODEL_KEY")

    error = await failure(chat)
    secrets.save("MODEL_KEY", "right-key\n")

    assert (type(error), error.variables) == (BadCredentials, ("MODEL_KEY",))
    assert "wrong-key" not in "".join(traceback.format_exception(error))
    assert (await step(chat, [told("Hello.")])).text == "Hello."


@pytest.mark.parametrize("key", ["", "pasted…", "two\nlines"])
async def test_a_key_that_is_gone_or_garbled_is_not_sent(model_server, open_chat, secrets, key):
    model = model_server.add(in_order())
    secrets.save("MODEL_KEY", "right-key")
    chat = open_chat("chat", model.name, api_key_env="MODEL_KEY")
    secrets.save("MODEL_KEY", key)

    error = await failure(chat)

    assert (type(error), error.variables, model.requests) == (BadCredentials, ("MODEL_KEY",), [])


async def test_a_provider_with_no_key_is_not_sent_another_providers(model_server, open_chat, provider, monkeypatch):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "private")
    model = model_server.add(in_order(say("Hello.")))

    await step(open_chat(provider, model.name), [told("Hello.")])

    assert "private" not in str(model.requests[0].headers)


async def test_a_truncated_reply_is_returned_without_any_of_its_calls(model_server, open_chat, provider):
    model = model_server.add(in_order(truncated(REMOVAL)))

    answer = await step(open_chat(provider, model.name), [told("Mend it.")])

    assert (answer.truncated, answer.text, answer.calls, answer.replay) == (True, "Cleaning.", (), None)


@pytest.mark.parametrize("nothing", [empty(), reply(" \n", reasoning="Hm.")], ids=["nothing", "only reasoning"])
async def test_an_empty_reply_is_returned_and_not_sent_back(model_server, open_chat, provider, nothing):
    model = model_server.add(in_order(nothing, say("Done.")))
    chat, history = open_chat(provider, model.name), [told("Mend it.")]

    answer = await step(chat, history)
    await step(chat, [*history, told("Go on.")])

    assert answer.empty
    assert not answer.truncated
    assert [each.text for each in model.requests[-1].messages] == ["Mend it.", "Go on."]
