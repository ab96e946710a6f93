"""An issue and its thread, as any forge tells them."""

from datetime import datetime

from a2d2.domain.value import Value


class Issue(Value):
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    url: str


class Comment(Value):
    id: int
    author: str
    by_bot: bool
    body: str
    created_at: datetime
    key: str | None = None
    """That of the hidden marker with which the body begins, whoever posted it."""
    own: bool = False
    """It has a marker, and the product's account wrote it."""
