"""Something to say, without its words.

The rules choose a phrase; `config.wording` words it later, in the user's language. So a workflow's history holds
no wording, and changing the wording is no replay hazard.
"""

from a2d2.domain.value import Value


class Stored(Value):
    """A text in the journal. Long texts cross Temporal only by name."""

    stored: str


class Phrase(Value):
    key: str
    values: dict[str, "Filler"] = {}


Filler = str | int | Stored | Phrase | tuple[Phrase, ...]


def phrase(key: str, /, **values: Filler) -> Phrase:
    return Phrase(key=key, values=values)


def clip(text: str, limit: int) -> str:
    """The text within `limit` characters. Its middle goes, since a cause is at the start and a result at the end."""
    if len(text) <= limit:
        return text
    half = (limit - 3) // 2
    return f"{text[:half]} … {text[len(text) - half :]}"
