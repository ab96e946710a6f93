from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.domain.documents.handoff_file import (
    END,
    PLACEHOLDER,
    START,
    HandoffFile,
    parse_handoff,
    render_handoff,
    rewritten_text,
)
from a2d2.domain.documents.task_document import ConversationLink, IssueLink, TaskDocument, parse_task, render_task
from a2d2.domain.text.yaml_io import Invalid

seeded = settings(derandomize=True, deadline=None, max_examples=150)

AWKWARD = ["---", "\n", " ", ": ", "#", "null", "1.0", "2026-01-01", "<<", "=", "\x85", "\u2028", "'", '"', "修复🐛"]
texts = st.lists(st.sampled_from([*AWKWARD, START, END]) | st.text(max_size=3), max_size=8).map("".join)
names = texts.filter(str.strip)
moments = st.datetimes(timezones=st.just(UTC))


@seeded
@given(names, st.none() | texts, names, moments)
def test_a_task_document_reads_back_as_it_was_written(name, goal, session, moment):
    document = TaskDocument(
        id="issue-9",
        issue=IssueLink(number=9, main_session=session),
        name=name,
        goal=goal,
        state="paused",
        created_at=moment,
        sessions=(ConversationLink(id=session, handoff_from="conv-a"),),
    )

    assert parse_task(render_task(document), "issue-9") == document


@seeded
@given(st.none() | texts, texts, st.none() | texts, moments)
def test_nothing_in_a_handoff_can_break_its_frame(focus, facts, summary, moment):
    handoff = HandoffFile(source="conv-a", task="issue-9", created_at=moment, focus=focus, facts=facts, summary=summary)

    text = render_handoff(handoff)
    read = parse_handoff(text)

    assert (text.count(START), text.count(END)) == (1, 1)
    assert (read.source, read.created_at) == ("conv-a", handoff.created_at)
    unquoted = [(part or "").replace("quoted ", "") for part in (read.focus, read.facts, read.summary)]
    assert unquoted == [focus or "", facts.strip(), (summary or "").strip()]
    assert (PLACEHOLDER in text) == (read.summary is None)


KEYS = ["version", "id", "issue", "name", "state", "createdAt", "sessions", "source", "task", "1", "[a]", "<<", "~"]
VALUES = ["2", "a", "", "[]", "[1]", "{}", "{1: 2}", "[{x: 1}]", "*a", "&a [*a]", "!!int x", "!!set {a}", "!!binary é"]
VALUES += ["!!timestamp []", "0001-01-01T00:00:00+01:00", "9" * 5000, "0x" + "f" * 5000, "!!bool x", "!!int ''", "\0"]


@seeded
@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2))
def test_any_file_is_read_or_refused_with_a_message(changes):
    def spoilt(**fields):
        fields |= {"version": "2", "createdAt": "2026-12-03T09:15:00Z"} | changes
        return "".join(f"{key}: {value}\n" for key, value in fields.items())

    with suppress(Invalid):
        parse_task(spoilt(id="a", name="a", state="done", sessions="[]"), "a")
    with suppress(Invalid):
        parse_handoff(f"---\n{spoilt(source='a', task='a')}---\n{START}a{END}")


WRITTEN = render_handoff(
    HandoffFile(source="a", task="b", created_at=datetime(2026, 1, 1, tzinfo=UTC), facts="Facts.", summary="Old.")
)


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("New.\n", "New."),
        ("---\nNew.\n---\nMore.", "---\nNew.\n---\nMore."),
        (WRITTEN.split("Facts.")[0] + "New.", "New."),
        (f"{START}\nNew.\n{END}", "New."),
        (WRITTEN, None),
        (WRITTEN.split("Facts.")[0], None),
        (f"{START}\n{PLACEHOLDER}\n{END}", None),
        (" \n", None),
    ],
)
def test_a_handoff_that_has_lost_its_form_is_taken_for_its_text(text, taken):
    assert rewritten_text(text) == taken
