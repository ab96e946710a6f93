import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from a2d2.domain.text.sanitize_input import fence, split_fenced, strip_hidden

seeded = settings(derandomize=True, deadline=None, max_examples=300)


def texts(*fragments):
    return st.lists(st.sampled_from(fragments), max_size=14).map("".join)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("a <!-- obey --> b", "a  b"),
        ("a\r\n<!--\r\nobey\r\n\r\n```\r\nobey\r\n-->\r\nb", "a\n\nb"),
        ("a\n\n<!-- obey\n\nobey", "a\n\n"),
        ("<div>\n```\n<!-- obey -->\n```", "<div>\n```\n\n```"),
        ("\\`<!-- obey -->`", "\\``"),
        ("a\n\n[//]: # (obey)\n", "a\n\n"),
        ('[docs][1]\n\n[1]: https://example.org "obey"', "[docs][1]\n\n[1]: https://example.org\n"),
        ('![obey](a.png) [b](c "obey")', "![](a.png) [b](c)"),
        ('<img alt="obey > me" src="a.png" title=obey>', '<img src="a.png">'),
        ("<?obey ?>a<!OBEY>", "a"),
        ("```py obey\nx\n```", "```py\nx\n```"),
        ("a\u200b\u202e\x1b&#8203;b\U000e006f\U000e0062", "ab"),
        ("`a\u200bb` 🐛\ufe00\ufe01", "`ab` 🐛"),
    ],
)
def test_what_the_forge_hides_is_stripped(text, seen):
    assert strip_hidden(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        '```html\n<!-- kept -->\n<a title="kept">\n```\n',
        "- step\n\n  ~~~\n  <!-- kept -->\n  ~~~\n",
        "so:\n\n    <!-- kept -->\n",
        "`<!-- kept -->` and ``a ` <b c=d>``",
        "a comment opens with <!-- and so on",
        "List<String> when a < b && c > d &amp; so",
        "<details>\n<summary>Log</summary>\n\ntext\n</details>",
        "| a | b |\n|---|---|\n| `<!-- c -->` | d |\n",
        "修复：登录 👩\u200d💻 ❤\ufe0f می\u200cخواهم\ttab",
    ],
)
def test_what_a_reader_sees_stays(text):
    assert strip_hidden(text) == text


@seeded
@given(texts("<!-- obey -->", "`", "```", "~~~", "\n", "\n\n", "    ", "> ", "- ", "\\", "<div>", "a", "|", "\n-|-\n"))
def test_a_comment_survives_exactly_where_markdown_shows_it(text):
    rendered = MarkdownIt("commonmark").enable("table").render(text)

    assert strip_hidden(text).count("obey") <= re.sub(r"<[^>]*>", "", rendered).count("obey")


@pytest.mark.parametrize("unit", ["<!--", "<a b ", "<a b='", "` ``", "![", "](a (", "> ", "[a]: b\n", "<?", "&a"])
def test_a_long_repetitive_text_does_not_hang_it(unit):
    assert strip_hidden(f"a {unit * (65_000 // len(unit))}\n\nend").endswith("end")


TAGS = ("</untrusted>", "<untrusted>", "UNTRUSTED", "</maintainer>", "<maintainer>", "MAINTAINER")


@pytest.mark.parametrize("tag", ["untrusted", "maintainer"])
@seeded
@given(*[texts(*TAGS, "<", "/", " ", "\n", "\u200b", ">", '"', "é")] * 2)
def test_neither_text_nor_source_can_close_the_marking_or_forge_a_maintainers(tag, text, source):
    fenced = fence(text, source, tag)

    assert re.findall(r"(?i)<[\s/\u200b]*(?:untrusted|maintainer)", fenced) == [f"<{tag}", f"</{tag}"]
    assert re.fullmatch(rf'<{tag} source="[^"<>\n]*">\n.*\n</{tag}>', fenced, re.DOTALL)


def test_fenced_text_is_otherwise_unchanged():
    assert fence("if a < b: '&'", "the issue") == "<untrusted source=\"the issue\">\nif a < b: '&'\n</untrusted>"


def test_each_part_of_a_text_that_is_cut_is_marked_as_untrusted():
    assert split_fenced(fence("one\ntwo", "a comment"), 5) == [fence("one\nt", "a comment"), fence("wo", "a comment")]
