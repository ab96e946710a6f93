"""`LazyText`, a wording key with its values, and small text helpers.

The rules choose a key; `config.wording` renders it later, in the user's language. So a workflow's history holds
no wording, and changing the wording is no replay hazard.
"""

import re
from collections.abc import Sequence

from a2d2.domain.value import Value


class Stored(Value):
    """A text in the journal. Long texts cross Temporal only by name."""

    stored: str


class LazyText(Value):
    key: str
    values: dict[str, "Filler"] = {}


Filler = str | int | Stored | LazyText | tuple[LazyText, ...]


def lazy_text(key: str, /, **values: Filler) -> LazyText:
    return LazyText(key=key, values=values)


def clip(text: str, limit: int, mark: str = " … ") -> str:
    """The text within `limit` characters. Its middle goes, since a cause is at the start and a result at the end."""
    if len(text) <= limit:
        return text
    half = (limit - len(mark)) // 2
    return text[:half] + mark + text[len(text) - half :]


def listing(names: Sequence[str], limit: int = 30) -> str | LazyText:
    shown = ", ".join(clip(name, 200) for name in names[:limit])
    return shown if len(names) <= limit else lazy_text("more", shown=shown, count=len(names) - limit)


def code_block(text: str, language: str = "") -> str:
    """Markdown that shows the text as it is, whatever fences it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
