"""Checks the file under review before its approval is sent, so that "Approved" is never taken back."""

from pathlib import Path

from a2d2.config.files import blaming, locked, read_if_present, write_text
from a2d2.domain.documents.handoff_file import parse_handoff, rewritten_text
from a2d2.domain.errors import Problem
from a2d2.domain.task.status import ReviewStatus, Status


def require_approvable(status: Status, review: ReviewStatus, proposed: str | None) -> None:
    """Raises unless the task could go on from the file. An emptied one gets the proposed text back."""
    if review.document is None:
        return
    file = Path(review.document)
    with locked(file), blaming(file):
        text = read_if_present(file) or ""
        if proposed and not text.strip():
            write_text(file, proposed)
            raise Problem(f"{file} was empty or missing, so the model's text is back in it. Edit it, or reject it.")
        if review.subject == "rotation" and not rewritten_text(text):
            parse_handoff(text).check(status.conversation.id)
