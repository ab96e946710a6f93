"""Finds the credentials in a file, by the patterns of `redaction`.

Redaction loses nothing by covering a harmless word. Here each finding stops a push, so a value must also look real.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from a2d2.domain.text.redaction import ASSIGNMENT_HINTS, PRIVATE_KEY, SHAPES, assigned_spans, held_secrets

HELD = "credential that a2d2 holds"
ASSIGNED = "password or key"
MIN_RANDOM_CHARS = 10
MIN_TOKEN_CHARS = 20

_HINTS = [hint.encode() for hint in {*ASSIGNMENT_HINTS, *(hint for shape in SHAPES for hint in shape.hints)}]
_MADE_UP = re.compile(
    r"example|sample|dummy|fake|placeholder|change.?me|your[_-]|redacted|(?<![a-z0-9])not.?(?:a.?)?real"
    r"|x{5}|0{8}|\*{3}|\.{3}|123456|abcdef",
    re.IGNORECASE,
)
_CODE_OR_PROSE = re.compile(r"[^!-~]|[(){}<>\[\]\\|,;]|://|^[./~$%]|%s")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/]{40,}")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16}")


class Credential(NamedTuple):
    kind: str
    value: str
    line: int


def find_credentials(data: bytes, held: Iterable[str]) -> Iterator[Credential]:
    """Each of the `held` credentials that is in the data, then whatever looks like one. No value comes twice."""
    seen = set()
    for credential in _all_credentials(data, held):
        if credential.value not in seen:
            seen.add(credential.value)
            yield credential


def _all_credentials(data: bytes, held: Iterable[str]) -> Iterator[Credential]:
    for secret in sorted(held_secrets(held)):
        is_word = secret.isalpha() and len(secret) < 8  # such as "ollama", for a server that wants no key
        if not is_word and (start := data.find(secret.encode(errors="replace"))) >= 0:
            yield Credential(HELD, secret, data.count(b"\n", 0, start) + 1)
    if b"PRIVATE KEY" in data:
        yield from _private_keys(data.decode(errors="replace"))
    for number, line in _hinted_lines(data):
        for shape in SHAPES:
            values = (match["secret"] for match in shape.pattern.finditer(line))
            is_real = _is_token if shape.has_prefix else _is_random
            yield from (Credential(shape.kind, value, number) for value in values if is_real(value))
        values = (line[start:end] for start, end in assigned_spans(line))
        yield from (Credential(ASSIGNED, value, number) for value in values if _is_random(value))


def _private_keys(text: str) -> Iterator[Credential]:
    line, done = 1, 0
    for match in PRIVATE_KEY.finditer(text):
        line, done = line + text.count("\n", done, match.start()), match.start()
        if body := "".join(_KEY_BODY.findall(match["secret"].replace("\\n", "\n"))):
            yield Credential("private key", body, line)


def _hinted_lines(data: bytes) -> Iterator[tuple[int, str]]:
    """The lines on which a pattern could match, by number. Plain search is many times faster than the patterns."""
    lowered, ends = data.lower(), {}
    for hint in _HINTS:
        end = 0
        while (found := lowered.find(hint, end)) >= 0:
            end = newline if (newline := data.find(b"\n", found)) >= 0 else len(data)
            ends[data.rfind(b"\n", 0, found) + 1] = end
    number, done = 1, 0
    for start in sorted(ends):
        number, done = number + data.count(b"\n", done, start), start
        yield number, data[start : ends[start]].decode(errors="replace")


def _is_token(value: str) -> bool:
    """Whether a value with an issuer's prefix is more than a name, such as `sk-circle-fade-delay`."""
    is_whole = len(value) >= MIN_TOKEN_CHARS and not _MADE_UP.search(value)
    return is_whole and bool(_UNBROKEN.search(value) or _is_random(value))


def _is_random(value: str) -> bool:
    """Whether kinds of character alternate as in a generated value, and not as in `password123` or `sha256_key`."""
    if len(value) < MIN_RANDOM_CHARS or _CODE_OR_PROSE.search(value) or _MADE_UP.search(value):
        return False
    parts = re.split(r"[\W_]", value)
    digit_switches = [_switches(map(str.isdigit, part)) for part in parts]
    is_long = len(value) >= 32 and bool(_UNBROKEN.search(value))
    if max(digit_switches) >= 4 or sum(digit_switches) >= (2 if is_long else 7):
        return True
    # In camel case, words are too long for the case to change this often.
    return any(
        len(part) >= 16 and _switches(map(str.islower, part)) >= 0.45 * len(part)
        for part in parts
        if not part.isalpha()
    )


def _switches(flags: Iterable[bool]) -> int:
    return sum(a != b for a, b in pairwise(flags))
