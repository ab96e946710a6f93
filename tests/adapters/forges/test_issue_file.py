import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.adapters.forges.local.issue_file import MAX_BYTES, MAX_TITLE_CHARACTERS, read_issue_file, title_and_body
from a2d2.domain.errors import Problem


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "bug.md").write_text("\n\n# 修复 C# ##\n\nOne\n\n    two\n\n", encoding=encoding, newline=line_end)

    assert title_and_body(read_issue_file(tmp_path / "bug.md")) == ("修复 C#", "One\n\n    two")


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Totals  are off\nBy a cent.", "Totals are off"),
        ("Totals are off\n\n## Steps to reproduce\n\nBuy one.", "Totals are off"),
        ("#12 came back", "#12 came back"),
        ("<!-- Describe the bug -->\n# Totals are off", "Totals are off"),
        ("---\nlabels: bug\n---\n## Totals are off", "Totals are off"),
        ("Totals are off\n```sh\n# run this\n```", "Totals are off"),
        ("## Summary\n\n# Totals are off", "Totals are off"),
    ],
)
def test_the_body_keeps_every_line_unless_the_title_is_its_opening_heading(text, title):
    assert title_and_body(text) == (title, text)


def test_a_title_that_is_cut_stays_whole_in_the_body():
    text = "# " + "long " * 100 + "end"

    title, body = title_and_body(text)

    assert (len(title), title[-1], body) == (MAX_TITLE_CHARACTERS, "…", text)


@pytest.mark.parametrize(
    "text", ["#\xa0Wrong\xa0totals\nWhy?", "\x1b[32m# Wrong totals\x1b[0m", "--- \nlabels: bug \n--- \nWrong totals "]
)
def test_what_pasting_leaves_behind_does_not_reach_the_title(text):
    assert title_and_body(text)[0] == "Wrong totals"


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(["#", "# ", "\n", "---\n", "```", " ", "\u3000"]) | st.text(max_size=4)).map("".join))
def test_any_text_has_a_title_of_one_line(text):
    title, _ = title_and_body(text.strip() or "x")

    assert title.splitlines() == [title]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no file"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        ("# Totals".encode("utf-16"), "Save it as UTF-8"),
        ("# Totals".encode("utf-16-le"), "Save it as UTF-8"),
        ("# Café".encode("latin-1"), "Save it as UTF-8"),
        pytest.param(b"x" * (MAX_BYTES + 1), "than the limit", id="huge"),
    ],
)
def test_a_file_that_cannot_be_an_issue_is_named_with_the_cause(tmp_path, content, message):
    if content:
        (tmp_path / "bug.md").write_bytes(content)

    with pytest.raises(Problem, match=message) as problem:
        read_issue_file(tmp_path / "bug.md")
    assert "bug.md" in str(problem.value)
