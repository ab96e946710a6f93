"""JSON output holds any text unchanged, and nothing that a terminal would act on."""

import json
from contextlib import redirect_stdout
from io import StringIO

from hypothesis import example, given
from hypothesis import strategies as st

from a2d2.domain.text.escapes import plain
from a2d2.interfaces.cli.terminal import print_json


@given(st.lists(st.text('a"\\[m\n\x1b\x7f\x9b\x9c\x9d\u202e')))
@example(["\x9d opens a title", "and another text ends it \x9c"])
def test_printed_json_parses_to_the_same_texts(texts):
    with redirect_stdout(StringIO()) as stdout:
        print_json(texts)

    assert json.loads(stdout.getvalue()) == texts
    assert plain(stdout.getvalue()) == stdout.getvalue()
