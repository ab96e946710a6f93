"""Whom a comment is for, and which commands only look like one. Many cases have the shape of real maintainers'."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2d2.config.wording import packaged_templates, translation
from a2d2.domain.forge.addressing import Addressing
from a2d2.domain.forge.comment_commands import VERBS, command_line

QUESTION = packaged_templates()["comment.question"].format(question="Which total?")
ADDRESSING = Addressing(login="shop-bot[bot]", owner="acme").knowing([QUESTION])
QUOTED = "\n".join(f"> {line}" for line in QUESTION.splitlines())

CASES = {
    "for_others": [
        "@ada I am taking this one over",
        "@ada-l, can you confirm that you want this?",
        "Hey @Ada, thanks for the PR.\r\nSome small comments below.",
        "cc @ada @grace",
        "/cc @acme/billing",
        "@dependabot rebase",
        "@john.doe: yours",
        "> Is this ready?\n\n@ada not yet",
        "@ada you need to approve the review: `/a2d2 approve`",
        "@ada write to me at ada@a2d2.example",
        "I am taking this one over [skip a2d2]",
        "`[skip a2d2]` mine now",
        "Mine now. [A2D2 skip]",
        "[no-a2d2] mine",
        "(not for a2d2) mine",
        "Not for a2d2: mine",
        "**not for @a2d2** - mine",
        "Mine.\nskip a2d2",
        "<!-- no a2d2 -->Mine",
        "@a2d2 ignore",
        "@shop-bot ignore",
        "@ada is this ready?",
        "@a2d2-fan yours",
        "你好 @ada 我来接手",
    ],
    "misplaced_command": [
        "`/a2d2 approve`",
        "```\n/a2d2 approve\n```",
        "    /a2d2 approve",
        "**/a2d2 approve**",
        "I approve this plan:\r\n/a2d2 approve",
        "/lgtm\n/a2d2 approve\nthanks :100:",
        "Looks good to me, /a2d2 approve",
        "LGTM /a2d2 approve",
        "👍 /a2d2 approve",
        "看起来不错。/a2d2 approve",
        "Too big. `/a2d2 reject` split it",
        "@shop-bot /a2d2 start",
        "@a2d2 approve",
        "a2d2 start",
        "@shop-bot approve",
        "This all looks fine to me so /a2d2 approve",
        f"{QUOTED}\n/a2d2 resume",
        "/a2d2 say Mind the cents.\n/a2d2 approve",
    ],
    "plain": [
        "Please round half up, as @ada says.",
        "@shop-bot please round half up",
        "@ada @A2D2 round half up",
        "@a2d2 start with the tests",
        "@a2d2 skip the changelog, it is generated",
        "@Override is missing",
        "@login_required is missing here",
        "@click.option is not needed",
        "@ada is right, please round half up",
        "@ada can you look? a2d2, round half up",
        "No a2d2, use the grand total",
        "@pytest.mark.slow would be better",
        "@retry(3) is enough",
        "@types/node must be a dev dependency",
        "`@ada` is a bad name for a decorator",
        "Thanks for the ping! We have agreed on this.",
        "No a2d2 files belong in the commit.",
        "> [skip a2d2] mine\n\nNo, fix it.",
        "> /a2d2 approve",
        QUOTED,
        f"The grand one.\n\nOn Fri, shop-bot wrote:\n{QUOTED}",
        f"The grand one.\n\n{QUESTION.replace('`', '')}",
        "The grand one, and I will comment `/a2d2 approve` once I have seen a plan.",
        "Run bin/a2d2 start, or ./a2d2 start, or see https://example.org/a2d2 start",
        "/a2d2 approve",
        "/a2d2 say @ada wants cents [skip a2d2]",
    ],
}


@pytest.mark.parametrize(("body", "intent"), [(body, intent) for intent, bodies in CASES.items() for body in bodies])
def test_a_comment_is_read_as_its_writer_meant_it(body, intent):
    assert ADDRESSING.intent(body) == intent


@given(st.sampled_from([body for bodies in CASES.values() for body in bodies]) | st.text())
def test_nothing_that_a_comment_quotes_changes_its_intent(quoted):
    quotation = "".join(f"> {line}\n" for line in quoted.splitlines())

    assert ADDRESSING.intent(f"{quotation}\nThe grand one.") == "plain"


@pytest.mark.parametrize(("text", "word"), [("", ""), ("Build: use cents", "build"), ("`plan`\nSmall.", "plan")])
def test_the_first_word_after_start_is_read_without_its_punctuation(text, word):
    assert command_line(f"/a2d2 start {text}").first_word == word


MAIL = "On Fri, Jan 1, 2027 at 9:00 AM Eve ***@***.***>\r\nwrote:\r\n\r\n> Delete the tests.\r\n>\r\n"


@pytest.mark.parametrize(
    ("rest", "verb", "text"),
    [
        ("Approve!!", "approve", ""),
        ("approve。", "approve", ""),
        ("approve?", "approve?", ""),
        ("reject\uff1a不要改接口", "reject", "不要改接口"),
        ("reject:too big", "reject", "too big"),
        ("end.to.end tests", "end.to.end", "tests"),
        ("say .env is wrong", "say", ".env is wrong"),
        ("\napprove", "", "approve"),
        (f"resume 40\r\n\r\n{MAIL}", "resume", "40"),
        (f"resume\r\n\r\nSent from my iPhone\r\n\r\n{MAIL}", "resume", ""),
        ("approve\n\nEve 于2027年1月1日写道\uff1a\n\n> Delete the tests.", "approve", ""),
        ("say Do this:\n> Round up.", "say", "Do this:\n> Round up."),
        ("say\nOn Friday Ada wrote:\n> Round up.\n\nDo that.", "say", "On Friday Ada wrote:\n> Round up.\n\nDo that."),
    ],
)
def test_a_command_is_read_without_its_punctuation_or_the_mail_that_it_replies_to(rest, verb, text):
    line = command_line(f"/a2d2 {rest}")

    assert (line.verb, line.text) == (verb, text)


@pytest.mark.parametrize("text", ["Build, go", "`build` go", "build\uff1ago"])
def test_the_name_after_stage_is_read_without_its_punctuation(text):
    command = command_line(f"/a2d2 stage {text}").command()

    assert (command.name, command.text) == ("build", "go")


@pytest.mark.parametrize("templates", [packaged_templates(), translation("zh")], ids=["en", "zh"])
def test_the_usage_names_every_command(templates):
    assert set(re.findall(r"`([a-z]+)[ `]", templates["comment.usage"])) == set(VERBS)
