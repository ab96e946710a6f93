"""Takes secrets out of text that is about to be written or posted.

Anyone may have written that text, so no pattern may scan the same stretch again and again.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MIN_SECRET_CHARS = 4
"""Anything shorter is a stand-in, such as the key of a local model, and occurs in ordinary words."""

Span = tuple[int, int]

_MARK = re.compile(r"(\[redacted \d{1,9} chars\])")


class Shape(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """In lower case. Every match holds one of them."""
    pattern: re.Pattern[str]
    has_prefix: bool = False
    """Whether the secret itself says who issued it."""


def _issued(kind: str, hints: str, secret: str, *, not_after: str = "[A-Za-z0-9]") -> Shape:
    pattern = re.compile(rf"(?<!{not_after})(?P<secret>{secret})", re.ASCII)
    return Shape(kind, tuple(hints.split()), pattern, has_prefix=True)


def _placed(kind: str, hint: str, pattern: str) -> Shape:
    return Shape(kind, (hint,), re.compile(pattern, re.ASCII))


SHAPES = (
    _issued("API key", "sk-", r"sk-[\w-]{8,}"),
    _issued("Stripe key", "k_live_ k_test_", r"[sr]k_(?:live|test)_[\w-]{8,}"),
    _issued("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"(?:gh[pousr]_|github_pat_)[\w-]{8,}"),
    _issued("GitLab token", "glpat-", r"glpat-[\w-]{8,}"),
    _issued("Slack token", "xox", r"xox[a-z]-[\w-]{8,}"),
    _issued("Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    _issued("npm token", "npm_", r"npm_[A-Za-z0-9]{30,}"),
    _issued("PyPI token", "pypi-age", r"pypi-AgE[\w-]{30,}"),
    _issued("Google API key", "aiza", r"AIza[\w-]{30,}"),
    _issued("AWS access key", "akia asia", r"A[KS]IA[A-Z0-9]{16,}"),
    _issued("JSON Web Token", ".eyj", r"eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]+", not_after=r"[\w-]"),
    _placed(
        "bearer token",
        "bearer",
        r"(?i)\bbearer[ \t]+(?!auth(?:entic|oriz)ation\b|credentials?\b)(?P<secret>[\w.~+/-]{7,}[\w~+/-]=*)",
    ),
    _placed(
        "Authorization header",
        "authorization",
        r"(?i)authorization[\"']?:[ \t]*[\"']?(?:basic|bearer|token)[ \t]+(?P<secret>[\w.~+/-]+=*)",
    ),
    _placed("password in a URL", "://", r"://[^\s/:]*:(?![$<{])(?P<secret>[^\s/]+)@"),
)
"""The secrets that fit on one line."""
PRIVATE_KEY = re.compile(r"(?s)PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?:(?!-----).)+)-----END")

ASSIGNMENT_HINTS = ("pass", "secret", "token", "credential", "key", "_pwd")
_ASSIGNMENT = re.compile(
    r"""
    (?P<name> pass(?:word|wd|phrase) | secret(?:_key_base)? | token | credentials?
      | (?:api|access|secret|private|signing|encryption|auth)[_-]?key | (?-i:_(?:KEY|PASS|PWD)(?==)) )
    (?:\\?["'`]\]?)? [ \t]*
    (?: :[ \t]*\w+[ \t]+= | :=? | =>? ) (?![=:]) [ \t]*    # the first is a typed assignment, the last a comparison
    (?: [bf]?(?P<quote>\\?["'`]) (?P<quoted>(?:(?!(?P=quote))(?:\\.|.))*)
      | (?![\w.]+(?:[(\[]|\ \|\ None) | [(\[{]) (?P<bare>[^\s"'`]+) )    # not a call, index, type or collection
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\$[A-Z_]+|\$?\{[^{}]*\}|\$\{\{.*|\$\(.*|<[^<>]*>|\*+")
_CODE = re.compile(
    r"none|null|true|false|undefined|string|bytes|bool(?:ean)?|await|secretstr|required|optional|[a-z_]+(?:\.[a-z_]+)+",
    re.IGNORECASE,
)


def redact(text: str, held: Iterable[str]) -> str:
    """The text with `[redacted N chars]` for each of the `held` credentials and whatever looks like one."""
    secrets = held_secrets(held)
    # A replacement can expose the edge of a neighbouring secret, so this goes on until a pass changes nothing.
    while True:
        pieces = _MARK.split(text)
        pieces[::2] = [_cover(piece, _spans(piece, secrets)) for piece in pieces[::2]]
        if (redacted := "".join(pieces)) == text:
            return text
        text = redacted


def held_secrets(held: Iterable[str]) -> set[str]:
    return {secret for secret in map(str.strip, held) if len(secret) >= MIN_SECRET_CHARS}


def _spans(text: str, secrets: set[str]) -> Iterator[Span]:
    for secret in secrets:
        yield from (match.span() for match in re.finditer(re.escape(secret), text))
    for pattern in (*(shape.pattern for shape in SHAPES), PRIVATE_KEY):
        yield from (match.span("secret") for match in pattern.finditer(text))
    yield from assigned_spans(text)


def assigned_spans(text: str) -> Iterator[Span]:
    """Where a value is given to a name such as `password`."""
    for match in _ASSIGNMENT.finditer(text):
        group = "bare" if match["bare"] else "quoted"
        value = match["bare"].rstrip(",;:.)]}") if match["bare"] else match["quoted"]
        if len(value) < MIN_SECRET_CHARS or _PLACEHOLDER.fullmatch(value) or _PLACEHOLDER.fullmatch(match[group]):
            continue
        if group == "quoted" or not _is_code(match["name"], value):
            yield match.start(group), match.start(group) + len(value)


def _is_code(name: str, value: str) -> bool:
    """Whether an unquoted value is a keyword, a type or a variable."""
    passed_on = not name.isupper() and f"_{value}".endswith(f"_{name}")  # password=new_password
    # Parsers and prose are full of `token = word`, and no real token is a short word.
    word = name in ("token", "Token") and re.fullmatch(r"[A-Za-z_]{1,15}", value)
    return bool(passed_on or word or _CODE.fullmatch(value))


def _cover(text: str, spans: Iterable[Span]) -> str:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    pieces, done = [], 0
    for start, end in merged:
        pieces += [text[done:start], f"[redacted {end - start} chars]"]
        done = end
    return "".join(pieces) + text[done:]
