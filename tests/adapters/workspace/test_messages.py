import random

import pytest

from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.messages import combine, is_written

SIGN_OFF = "Signed-off-by: A <a@example.com>"


@pytest.mark.parametrize(
    "message",
    ["Merge remote-tracking branch 'origin/main' into fix", "Merge commit 'abc'", "fixup! Fix", "Work in progress", ""],
)
def test_a_message_that_nobody_wrote_does_not_count(message):
    assert not is_written(message)


@pytest.mark.parametrize("message", ["Merge branch lists", "Work in progress bars", 'Revert "Fix"'])
def test_a_message_that_only_resembles_one_does(message):
    assert is_written(message)


def test_a_sign_off_joins_the_other_trailers_once():
    author, other = Identity(name="A", email="a@example.com"), "Co-authored-by: B <b@example.com>"
    signed = author.message(f"fix: it\n\n{other}", signoff=True)
    assert signed == author.message(signed, signoff=True) == f"fix: it\n\n{other}\n{SIGN_OFF}\n"


def test_combining_in_two_steps_is_the_same_as_in_one():
    chance = random.Random(1)
    endings = ["", "\n\nWhy: because.", f"\n\n{SIGN_OFF}", f"\n\nWhy.\n\nAcked-by: B\n{SIGN_OFF}"]
    for _ in range(200):
        messages = [f"fix: {number}{chance.choice(endings)}" for number in range(chance.randint(1, 5))]
        cut = chance.randint(1, len(messages))
        assert combine([combine(messages[:cut]), *messages[cut:]]) == combine(messages)
        assert combine(messages[:1]) == messages[0]
