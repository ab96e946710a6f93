"""An issue and its thread, in the same form for every forge."""

from datetime import datetime
from typing import Literal

from a2d2.domain.value import Value

Standing = Literal["writer", "member", "outsider"]
"""A member belongs to the project, and the forge will not say whether with write access. Only a writer commands."""


class Origin(Value):
    """Which of a repository's texts shows an image."""

    kind: Literal["issue", "comment", "review", "inline"]
    id: int
    pull: int | None = None


class Issue(Value):
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    url: str
    labels: tuple[str, ...] = ()
    attached: tuple[str, ...] = ()
    """The addresses of the images that are attached to it, and that its body does not show."""
    is_pull: bool = False

    @property
    def origin(self) -> Origin:
        return Origin(kind="issue", id=self.number)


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
    attached: tuple[str, ...] = ()
    """As for an issue."""

    @property
    def by_person(self) -> bool:
        """a2d2 may post under a maintainer's name, so its comments are known by their marker."""
        return not self.by_bot and self.key is None

    def is_heard(self, issue: Issue, standing: Standing) -> bool:
        """Whether it may reach the model from the issue's thread, where anyone may comment."""
        return self.by_person and (standing != "outsider" or self.author == issue.author)

    @property
    def origin(self) -> Origin:
        return Origin(kind="comment", id=self.id)
