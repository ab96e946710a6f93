import pytest

from a2d2.domain.errors import Problem
from a2d2.domain.forge.new_issues import new_issue

TWO_SENTENCES = "Totals ignore discounts, e.g. coupons. They should be taken off before the tax is added, everywhere."
UNENDING = "Round " + "every total and " * 10


@pytest.mark.parametrize(
    ("typed", "title", "body"),
    [
        (" Round the totals ", "Round the totals", ""),
        ("\n# Round  them\r\n\r\n    code\r\n# comment", "Round them", "    code\n# comment"),
        ("\x1b[31mRound them\x1b[0m", "Round them", ""),
        ("总额有误", "总额有误", ""),
        ("```py\nround(1)\n```", "round(1)", "```py\nround(1)\n```"),
        (TWO_SENTENCES, "Totals ignore discounts, e.g. coupons", TWO_SENTENCES),
        (UNENDING, "Round " + "every total and " * 4 + "every…", UNENDING.strip()),
        ("总" * 100, "总" * 79 + "…", "总" * 100),
    ],
    ids=["line", "lines", "colours", "no spaces", "code", "sentences", "long", "long with no spaces"],
)
def test_the_first_line_is_the_title_and_no_word_is_lost(typed, title, body):
    issue = new_issue(typed)

    assert (issue.title, issue.body) == (title, body)


@pytest.mark.parametrize(
    ("typed", "fault"),
    [
        (" \n", "empty"),
        ("? !", "no words"),
        ("acme/shop#12", "a2d2 start"),
        ("issue.md", "a2d2 start"),
        ("caf\udce9 au lait", "UTF-8"),
        ("a b" * 30_000, "Shorten it"),
    ],
    ids=["empty", "marks", "issue", "file", "encoding", "long"],
)
def test_a_text_that_is_no_issue_is_refused(typed, fault):
    with pytest.raises(Problem, match=fault):
        new_issue(typed)
