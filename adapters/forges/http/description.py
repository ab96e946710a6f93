"""A pull request's title and description, which a2d2 shares with people. There is no I/O here.

Hidden markers enclose a2d2's two parts, and hold digests of what it last wrote. The title and the model's account are
replaced only while they match their digests; the findings always are. Everything else is left as it is.
"""

import re
from hashlib import sha256
from typing import Literal, NamedTuple

from a2d2.adapters.forges.http.markers import MAX_BODY_CHARACTERS
from a2d2.domain.forge.pulls import Draft
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.text.sanitize_output import BREAK

Part = Literal["account", "findings"]

MAX_TITLE_BYTES = 255
MAX_FINDINGS_CHARACTERS = 16_000
MAX_ACCOUNT_CHARACTERS = 44_000
"""With the findings, this leaves room in a description for what people add."""
CUT_MARK = "\n\n[… cut to fit …]\n\n"

OPENER = "<!-- a2d2:"
MARKER = re.compile(rf"{OPENER}[\w/= ]{{1,80}} -->\n{{0,2}}")
STAMP = re.compile(rf"{OPENER}pull key=(?P<key>\w+) title=(?P<title>\w+) -->")
UNMARKED_FINDINGS = re.compile(r"^Closes #\d+\n\n---\n(?:Check: |检查：).* · .*$", re.MULTILINE)
"""How version 0.1.0, which wrote no markers, ended a description."""
WORK_IN_PROGRESS = re.compile(r"^(?:(?:WIP:|\[WIP\])\s*)+(?=\S)", re.IGNORECASE)

TITLE_KEPT = "The new title was not applied, because a person may have edited the present one."
ACCOUNT_KEPT = "The new description was not applied, because a person may have edited the present one."
FINDINGS_REPLACED = "An edit inside a2d2's findings was replaced by the new findings. Write notes above or below them."
NO_ROOM = "The description is too long to be updated, so its findings are of an earlier commit. Shorten it."


class Text(NamedTuple):
    title: str
    body: str
    warnings: tuple[str, ...] = ()


def compose(draft: Draft, prefix: str = "") -> Text:
    """The text of a new pull request. `prefix` is how a title marks a draft, on a forge where it does."""
    title = _title(draft, prefix, is_draft=draft.draft)
    parts = _part("account", _account(draft)), _part("findings", _findings(draft)), _stamp(draft, _digest(title))
    return Text(title, "\n\n".join(parts))


def revise(present: Text, draft: Draft, prefix: str = "") -> Text:
    """The present text with as much of the draft as overwrites nobody's edit."""
    body = _newlines(present.body)
    stamp = STAMP.search(body)
    title, title_digest, title_warnings = _revise_title(present.title, stamp["title"] if stamp else "0", draft, prefix)
    body, account_warnings = _revise_account(body, _account(draft))
    body, findings_warnings = _revise_findings(body, _findings(draft))
    body = _put(body, STAMP.search(body), _stamp(draft, title_digest))
    if len(body) > MAX_BODY_CHARACTERS:
        return Text(present.title, present.body, (NO_ROOM,))
    unchanged = body == _newlines(present.body)
    return Text(title, present.body if unchanged else body, title_warnings + account_warnings + findings_warnings)


def has_key(body: str, key: str) -> bool:
    stamp = STAMP.search(body)
    return bool(key and stamp and stamp["key"] == _digest(key))


def without_markers(body: str) -> str:
    return MARKER.sub("", _newlines(body)).strip()


def fit_title(title: str) -> str:
    """The title as every forge will store it. One that the forge had trimmed or cut would look edited."""
    return " ".join(title.split()).encode()[:MAX_TITLE_BYTES].decode(errors="ignore").rstrip()


def _revise_title(present: str, written: str, draft: Draft, prefix: str) -> tuple[str, str, tuple[str, ...]]:
    """Returns the title, the digest to record, and any warning."""
    if not draft.title.strip():
        return present, written, ()
    # Taking the prefix off is how a person says that it is ready, and no edit of the words.
    if written in (_digest(present), _digest(prefix + present)):
        title = _title(draft, prefix, is_draft=present.startswith(prefix))
        return title, _digest(title), ()
    offered = {_digest(_title(draft, prefix, is_draft=is_draft)) for is_draft in (False, True)}
    return present, written, () if offered & {written, _digest(present)} else (TITLE_KEPT,)


def _revise_account(body: str, account: str) -> tuple[str, tuple[str, ...]]:
    found = _find("account", body)
    if not account or (found and found["digest"] == _digest(account)):
        return body, ()
    if found and not _is_edited(found):
        return _put(body, found, _part("account", account)), ()
    is_there = found["text"].strip() == account if found else account in body
    return body, () if is_there else (ACCOUNT_KEPT,)


def _revise_findings(body: str, findings: str) -> tuple[str, tuple[str, ...]]:
    found = _find("findings", body)
    place = found if OPENER in body else UNMARKED_FINDINGS.search(body)
    return _put(body, place, _part("findings", findings)), (FINDINGS_REPLACED,) if found and _is_edited(found) else ()


def _title(draft: Draft, prefix: str, *, is_draft: bool) -> str:
    # Where the title holds the draft state, the model's words must not set it.
    words = WORK_IN_PROGRESS.sub("", draft.title.strip()) if prefix else draft.title
    return fit_title(prefix + words if is_draft else words)


def _account(draft: Draft) -> str:
    return _fit(draft.body, MAX_ACCOUNT_CHARACTERS)


def _findings(draft: Draft) -> str:
    return _fit(draft.findings, MAX_FINDINGS_CHARACTERS)


def _fit(text: str, limit_characters: int) -> str:
    """The text as a part holds it: with no marker of its own, and cut in the middle, since its ends matter most."""
    return clip(_newlines(text).replace(OPENER, f"<!-- {BREAK}a2d2:").strip(), limit_characters, CUT_MARK)


def _part(name: Part, text: str) -> str:
    return f"{OPENER}{name} {_digest(text)} -->\n\n{text}\n\n{OPENER}/{name} -->"


def _find(name: Part, body: str) -> re.Match[str] | None:
    """Finds a part that has both its markers and no other between them, so that a stray one takes in nobody's text."""
    return re.search(rf"(?s){OPENER}{name} (?P<digest>\w+) -->(?P<text>(?:(?!{OPENER}).)*){OPENER}/{name} -->", body)


def _is_edited(part: re.Match[str]) -> bool:
    return _digest(part["text"]) != part["digest"]


def _stamp(draft: Draft, title_digest: str) -> str:
    return f"{OPENER}pull key={_digest(draft.key)} title={title_digest} -->"


def _put(body: str, place: re.Match[str] | None, text: str) -> str:
    if place:
        return body[: place.start()] + text + body[place.end() :]
    return f"{body}\n\n{text}" if body else text


def _newlines(text: str) -> str:
    """A web form saves every line with CRLF, edited or not."""
    return re.sub(r"\r\n?", "\n", text)


def _digest(text: str) -> str:
    return sha256(text.strip().encode()).hexdigest()[:12]
