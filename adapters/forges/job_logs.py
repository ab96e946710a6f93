"""The end of a GitHub Actions log, read as a stream: one can be gigabytes long."""

import re
from collections.abc import AsyncIterator

MAX_LINE_CHARACTERS = 100_000
TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")
LANDMARK = re.compile(r"^(?:(?P<error>##\[error\])|Post job cleanup\.$)", re.MULTILINE)


async def tail(log: AsyncIterator[str], limit_characters: int) -> str:
    """Ends before the cleaning up that follows an error, which is often long enough to push the error out."""
    kept, failed = "", False
    async for lines in _whole_lines(log):
        text = CONTROL.sub("", TIMESTAMP.sub("", lines))
        for landmark in LANDMARK.finditer(text):
            if landmark["error"]:
                failed = True
            elif failed:
                return last(kept + text[: landmark.start()], limit_characters)
        kept = (kept + text)[-limit_characters - 1 :]
    return last(kept, limit_characters)


def last(text: str, limit_characters: int) -> str:
    text = text.strip()
    return text[max(len(text) - limit_characters, 0) :]


async def _whole_lines(chunks: AsyncIterator[str]) -> AsyncIterator[str]:
    rest = ""
    async for chunk in chunks:
        lines, newline, rest = (rest + chunk).rpartition("\n")
        yield lines + newline
        rest = rest[-MAX_LINE_CHARACTERS:]
    yield rest
