"""An issue and its thread, in the same form for every forge."""

from datetime import datetime
from typing import Literal

from a2d2.domain.value import Value

Standing = Literal["writer", "member", "outsider"]
"""A member belongs to the project, and the forge will not say whether with write access. Only a writer commands."""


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
    """The key of the hidden marker with which the body begins, whoever posted it."""
    own: bool = False
    """Whether it has a marker and a2d2's account wrote it."""
    associated: bool = False
    """Whether the forge marks its author as the owner, a member of the organisation, or a collaborator."""
