"""The notifications that a task sends to people, as comments or otherwise."""

from datetime import datetime
from typing import Literal

from a2d2.domain.text.lazy_text import LazyText
from a2d2.domain.value import Value

Kind = Literal["review", "question", "block", "wait", "pause", "reminder", "ready", "done", "response"]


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
