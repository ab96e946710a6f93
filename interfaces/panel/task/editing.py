"""Reads and saves the file under review."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from a2d2.adapters.temporal.tasks import Refused
from a2d2.config.files import LIMIT_BYTES, locked, read_if_present, write_text
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value


class Draft(Value):
    """The file under review."""

    review: str
    title: str
    document: str
    revision: str


def read_draft(status: Status, review: str) -> Draft:
    file, title = _under_review(status, review)
    text = read_if_present(file) or ""
    return Draft(review=review, title=title, document=text, revision=_revision(text))


def is_edited(document: str, revision: str) -> bool:
    return _revision(document) != revision


def save_draft(status: Status, review: str | None, document: str, revision: str) -> str:
    """Saves a document that was edited from that revision, unless the file has changed since. Returns the old text."""
    file, _ = _under_review(status, review)
    document = _with_plain_line_ends(document)
    if (size := len(document.encode(errors="replace"))) > LIMIT_BYTES:
        raise Refused(f"The document has {size:,} bytes, and the limit is {LIMIT_BYTES:,}. Shorten it.")
    with locked(file):
        before = read_if_present(file) or ""
        if _revision(before) not in (revision, _revision(document)):
            raise Refused("The file has changed since you opened it. Copy your edits, discard them, and edit anew.")
        write_text(file, document)
    return before


def restore_draft(status: Status, review: str | None, document: str, before: str) -> None:
    """Undoes a save whose decision was refused. Otherwise the corrected edit would be taken for a stale one."""
    with suppress(Refused):  # the review has closed, or the file has changed again
        save_draft(status, review, before, _revision(document))


def _under_review(status: Status, review: str | None) -> tuple[Path, str]:
    if not status.review or status.review.id != review:
        raise Refused("That review is no longer open, so nothing was changed.")
    if not status.review.document:
        raise Refused("This review has no file to edit. Say what to change instead.")
    return Path(status.review.document), status.review.title


def _revision(text: str) -> str:
    return sha256(_with_plain_line_ends(text).encode(errors="replace")).hexdigest()[:16]


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n")
