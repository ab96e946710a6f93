"""The notifications that a task sends to people, as comments or otherwise."""

from datetime import datetime
from typing import Literal

from a2d2.domain.text.lazy_text import LazyText, Stored
from a2d2.domain.value import Value

Kind = Literal[
    "review",
    "question",
    "block",
    "wait",
    "pause",
    "reminder",
    "ready",
    "unmerged",
    "done",
    "stood_down",
    "response",
    "closed",
]


class Closing(Value):
    """What the comment of an earlier notification says, now that what it asked for is over."""

    id: str
    kind: Kind
    """This and the ID are the earlier notification's."""
    about: LazyText | None
    outcome: LazyText
    text: Stored | None = None
    """The text that a review was opened with."""
    approved: Stored | None = None
    document: str | None = None
    """Where the approved text is, if it is not in the journal."""


class Notification(Value):
    id: str
    """Unique in its task. It is the key of its comment, so posting it again changes nothing."""
    kind: Kind
    due: datetime | None = None
    text: LazyText | None = None
    thread: int | None = None
    """Where it is posted, if not on the issue."""
    comment: int | None = None
    """The comment that gets the reaction."""
    reaction: Literal["+1", "confused"] | None = None
    closing: Closing | None = None
