"""Makes an issue's title and body from what a person typed."""

import re
from hashlib import sha256

from a2d2.domain.errors import Problem
from a2d2.domain.text.escapes import without_escapes
from a2d2.domain.value import Value

MAX_TITLE_CHARACTERS = 80
MAX_CHARACTERS = 60_000
"""What one issue holds on every forge."""

_WORDED_LINE = re.compile(r"^(?! *(?:```|~~~)).*\w.*", re.MULTILINE)
_HEADING_MARK = re.compile(r"^ *#{1,6} +")
_SENTENCE = re.compile(r".{20,}?(?:[.!?](?= [^a-z])|[。！？])")


class NewIssue(Value):
    title: str
    body: str

    @property
    def text(self) -> str:
        return f"# {self.title}\n\n{self.body}".strip() + "\n"

    @property
    def digest(self) -> str:
        return sha256(self.text.encode()).hexdigest()[:16]


def new_issue(typed: str) -> NewIssue:
    """The first line is the title. If the title is less than that line, the body keeps the whole text."""
    text = without_escapes(re.sub(r"\r\n?", "\n", typed)).strip()
    _require_usable(text)
    if not (first := _WORDED_LINE.search(text)):
        raise Problem("The text is empty, or has no words. Say what you want done.")
    line = " ".join(_HEADING_MARK.sub("", first[0]).split())
    title = _shortened(line)
    return NewIssue(title=title, body=text[first.end() :].strip("\n") if title == line and not first.start() else text)


def _require_usable(text: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise Problem("That is not text in UTF-8. Convert it, and try again.")
    if len(text) > MAX_CHARACTERS:
        raise Problem(f"That text has {len(text):,} characters, and an issue holds {MAX_CHARACTERS:,}. Shorten it.")
    if re.fullmatch(r"[!-~]+", text):
        raise Problem(
            f"{text[:200]!r} is one word. Say in a sentence what you want done. "
            "For an issue or a file that exists, use `a2d2 start`."
        )


def _shortened(line: str) -> str:
    if len(line) <= MAX_TITLE_CHARACTERS:
        return line
    if (sentence := _SENTENCE.match(line)) and sentence.end() <= MAX_TITLE_CHARACTERS:
        return sentence[0].rstrip(".。")
    words = line[:MAX_TITLE_CHARACTERS].rpartition(" ")[0]
    return (words if len(words) > MAX_TITLE_CHARACTERS // 2 else line[: MAX_TITLE_CHARACTERS - 1]).rstrip(",;:") + "…"
