import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2d2.domain.errors import Problem
from a2d2.domain.task.assignment import conversation_title
from a2d2.domain.task.commands import COMMANDS, TEXT_LIMIT, Approve, parse_command
from a2d2.domain.text.lazy_text import clip

scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=5)
fields = st.sampled_from(["id", "by", "review", "text", "name", "hold", "model", "reveiw", "command"])


@given(st.sampled_from(list(COMMANDS)), st.binary() | st.dictionaries(fields, scalars).map(json.dumps).map(str.encode))
def test_any_payload_is_that_command_or_a_problem(name, payload):
    try:
        command = parse_command(name, [payload])
    except Problem:
        return
    assert command.command == name


@pytest.mark.parametrize("arguments", [[], [b""], [b"null"], [b"{}"]])
def test_a_bare_signal_is_a_bare_command(arguments):
    assert parse_command("approve", arguments) == Approve()


def test_text_past_the_limit_is_refused():
    with pytest.raises(Problem, match="at most"):
        parse_command("say", [json.dumps({"text": "x" * (TEXT_LIMIT + 1)}).encode()])


@given(st.integers(1, 10**6), st.integers(1, 999), st.text(), st.none() | st.integers(1, 10**6))
def test_only_the_name_is_cut_to_fit_a_title(issue, number, name, parent):
    title = conversation_title(issue, number, name, parent)

    assert len(title.encode()) <= 80
    assert title.startswith(f"{f'#{parent}/' if parent else ''}#{issue} · Conversation {number} · ")


@given(st.text(), st.integers(5, 50))
def test_clipped_text_keeps_both_ends(text, limit):
    clipped = clip(text, limit)

    assert len(clipped) <= limit
    assert (clipped[:1], clipped[-1:]) == (text[:1], text[-1:])
