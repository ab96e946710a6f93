"""Whose text stands in a pull request's title and description."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.adapters.forges.http.description import (
    ACCOUNT_KEPT,
    FINDINGS_REPLACED,
    NO_ROOM,
    TITLE_KEPT,
    Text,
    compose,
    has_key,
    revise,
    without_markers,
)
from a2d2.adapters.forges.http.markers import MAX_BODY_CHARACTERS
from tests.adapters.forges.samples import DRAFT

FIRST = DRAFT.but(key="run-1", findings="Closes #1, passed on aaa")
NEXT = FIRST.but(title="Round to cents", body="Now to cents.", findings="Closes #1, passed on bbb")
OPENED = compose(FIRST)
MARKERS = re.findall("<!--.*?-->", OPENED.body)

texts = st.lists(st.sampled_from([*MARKERS, "\n", "\r\n", "\r", " ", "word", "字", "```", "\\1"]), max_size=6).map(
    "".join
)
drafts = st.builds(lambda title, body: FIRST.but(title=f"T{title}", body=f"B{body}"), texts, texts)
edits = st.tuples(st.sampled_from(["note", "unmark", "retitle", "save"]), st.integers(0, 40))
quick = settings(max_examples=100)


@quick
@given(drafts, drafts, st.sampled_from(["", "WIP: "]))
def test_text_that_nobody_edited_is_replaced_whole(first, second, prefix):
    opened = compose(first, prefix)

    revised = revise(Text(opened.title, opened.body.replace("\n", "\r\n")), second, prefix)

    assert revised._replace(body=revised.body.replace("\r\n", "\n")) == compose(second, prefix)


@quick
@given(st.lists(st.tuples(st.lists(edits, max_size=3), drafts), max_size=5))
def test_what_people_write_outside_the_findings_outlasts_every_round(rounds):
    text, notes, their_title = OPENED, [], None
    for number, (changes, draft) in enumerate(rounds):
        lines = text.body.replace("\r\n", "\n").split("\n")
        for kind, place in changes:
            markers = [index for index, line in enumerate(lines) if line.startswith("<!-- a2d2:")]
            place %= len(lines) + 1
            above = [lines[index] for index in markers if index < place]
            if kind == "note" and not (above and above[-1].startswith("<!-- a2d2:findings")):
                notes.append(f"Note {len(notes)}.")
                lines.insert(place, notes[-1])
            elif kind == "unmark" and markers:
                del lines[markers[place % len(markers)]]
            elif kind == "retitle":
                their_title = f"Mine {number}"
        newline = "\r\n" if any(kind == "save" for kind, _ in changes) else "\n"
        latest = draft.but(findings=f"Passed on commit {number}.")

        text = revise(Text(their_title or text.title, newline.join(lines)), latest)

        assert [text.body.count(note) for note in notes] == [1] * len(notes)
        assert their_title in (None, text.title)
        assert text.body.count(latest.findings) == 1
        assert has_key(text.body, "run-1")
        assert revise(text, latest)[:2] == text[:2]


def test_an_edit_is_reported_only_when_it_keeps_new_text_out():
    edited = Text("Mine", OPENED.body.replace("were off", "were wrong"))

    assert revise(edited, NEXT).warnings == (TITLE_KEPT, ACCOUNT_KEPT)
    for title, body in (("", ""), (FIRST.title, FIRST.body), ("Mine", "They were wrong.")):
        assert revise(edited, FIRST.but(title=title, body=body)) == edited


def test_the_findings_are_never_left_as_a_person_changed_them():
    revised = revise(Text(OPENED.title, OPENED.body.replace("passed", "really passed")), NEXT)

    assert revised == compose(NEXT)._replace(warnings=(FINDINGS_REPLACED,))


def test_a_description_that_a_person_replaced_only_gains_the_findings():
    revised = revise(revise(Text(OPENED.title, "All mine."), FIRST), NEXT)

    assert (revised.title, without_markers(revised.body)) == (FIRST.title, f"All mine.\n\n{NEXT.findings}")


@pytest.mark.parametrize(
    "line", ["Check: `make` passed on aaa · Spend: 3 model calls", "检查：未设置 · 花费：调用模型 3 次"]
)
def test_a_description_from_before_there_were_markers_loses_only_its_old_findings(line):
    old = Text("Round totals", f"They were off.\r\n\r\nCloses #1\r\n\r\n---\r\n{line}\r\n\r\nAsk Ann.")

    revised = revise(old, NEXT)

    assert without_markers(revised.body) == f"They were off.\n\n{NEXT.findings}\n\nAsk Ann."
    assert (revised.title, revised.warnings) == (old.title, (TITLE_KEPT, ACCOUNT_KEPT))


def test_the_models_title_cannot_make_a_draft():
    assert compose(FIRST.but(title="[wip] WIP: Round"), "WIP: ").title == "Round"


def test_a_description_with_no_room_left_is_not_cut():
    full = Text(OPENED.title, OPENED.body.ljust(MAX_BODY_CHARACTERS, "x"))

    assert revise(full, NEXT.but(findings="More " * 20)) == full._replace(warnings=(NO_ROOM,))


def test_only_the_same_run_has_the_key():
    assert [has_key(OPENED.body, key) for key in ("run-1", "run-2")] == [True, False]
    assert not has_key(compose(FIRST.but(key="")).body, "")
