"""What each key does to the message that is being typed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.domain.text.escapes import plain
from a2d2.interfaces.cli.draft import Draft

LEFT, RIGHT, UP, HOME, END, DELETE = "\x1b[D", "\x1bOC", "\x1b[A", "\x1b[H", "\x1b[F", "\x1b[3~"


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


def typed(*reads):
    draft = Draft()
    for keys in reads:
        draft.type(keys)
    return draft


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("保持小的\x7f 🙂", "保持小 🙂"),
        ("\x7fa", "a"),
        (f"ac{LEFT}b{RIGHT}{RIGHT}d", "abcd"),
        (f"xb{HOME}{LEFT}{DELETE}a{END}c", "abc"),
        (f"a{UP}\x1b[1;5D\x1b[15~\x1bb\x04\x00b", "ab"),
        ("keep it big  \x17small", "keep it small"),
        (f"all of it{LEFT}\x15new", "new"),
        ("one\x1b\rtwo", "one\ntwo"),
        (paste("one\r\n\ttwo\x1b[31m\x7f\r"), "one\n\ttwo\n"),
    ],
)
def test_keys_edit_the_message_and_do_not_send_it(keys, text):
    assert (typed(keys).text, typed(keys).entered) == (text, [])


def test_enter_ends_a_message_unless_it_is_blank():
    assert typed(" \r", "one\r", "two", "\n", "three").entered == ["one", "two"]


def test_lines_that_arrive_at_once_are_one_message_even_if_the_terminal_does_not_mark_pastes():
    assert typed("one\r\ntwo\rthree", "\r").entered == ["one\ntwo\nthree"]


def test_the_escape_key_does_not_swallow_the_next_one():
    assert typed("a\x1b", "", "[b").text == "a[b"


def test_a_slow_paste_is_not_ended_by_its_line_breaks_and_is_not_lost_halfway():
    draft = typed("first\r", "\x1b[200~one\r", "", "two")

    assert (draft.entered, draft.is_begun, draft.unsent()) == (["first"], True, "first\none\ntwo")


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from([*"a字 [~O\x7f\x17\x07", LEFT, RIGHT, UP, HOME, DELETE, paste("x\r\x1b[Ay")])))
def test_it_does_not_matter_how_keys_are_split_between_reads(keys):
    whole, split = typed("".join(keys)), typed(*"".join(keys))

    assert whole == split
    assert whole.text == plain(whole.text)
