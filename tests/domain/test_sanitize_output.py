import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from a2d2.domain.text.sanitize_output import BREAK, sanitize_comment, sanitize_description, sanitize_plain

PIECES = ["@bob", "&#64;bob", "fixes #1", "`", "```", "\n", "\n\n", " ", "    ", "> ", "- ", "\\", "<!--", "</details>"]


@pytest.mark.parametrize(
    "text",
    ["Ask @bob", "(@org/team)", "Fixes #1", "closed: o/r#1", "**Resolves** https://x.org/o/r/issues/1", "fix GH-1"],
)
def test_mentions_and_closings_are_broken_invisibly(text):
    for defused in (sanitize_comment(text), sanitize_plain(text)):
        assert defused != text == defused.replace(BREAK, "")


@pytest.mark.parametrize(
    "text", ["a@b.org", "Fix totals (#1)", "`@cache` a < b", "```\n@cache <!-- fixes #1\n```\n", "    @cache\n"]
)
def test_code_and_harmless_text_stay(text):
    assert sanitize_comment(text) == text


def test_in_a_description_code_closes_nothing_and_is_otherwise_whole():
    code = "`fixes #1`\n\n```\nCloses: o/r#2\n@cache resolve([1]); close('#3')\n```\n"

    assert sanitize_description(code) == code.replace("fixes", f"f{BREAK}ixes").replace("Closes", f"C{BREAK}loses")


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_nothing_live_is_rendered_and_what_follows_is_untouched(text):
    defused = sanitize_comment(text)
    page = MarkdownIt().render(f"{defused}\n\nEnd")

    assert not re.search(r"(?<!\w)(@bob|fixes #1)|<!--|</details", re.sub(r"(?s)<code.*?</code>", " ", page))
    assert page.endswith("<p>End</p>\n")
    assert sanitize_comment(defused) == defused
    assert sanitize_plain(sanitize_plain(text)) == sanitize_plain(text)
