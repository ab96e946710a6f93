"""Where a queue's issues come from, and how they look in a list."""

from datetime import datetime
from typing import Literal
from urllib.parse import urlsplit

from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.value import Value


class Project(Value):
    """A GitHub Project."""

    url: str
    """The forge's web address."""
    owners: Literal["orgs", "users"]
    owner: str
    number: int

    @property
    def key(self) -> str:
        return f"{urlsplit(self.url).netloc}/{self.owner}/projects/{self.number}".lower()

    def __str__(self) -> str:
        return f"{self.url}/{self.owners}/{self.owner}/projects/{self.number}"


Source = Repository | Project


class Listed(Value):
    """An issue or a pull request, as a row."""

    ref: IssueRef
    title: str
    url: str
    created_at: datetime
    is_open: bool = True
    is_pull: bool = False
    is_draft: bool = False
    """Whether it is a pull request that is not ready for review."""
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    blocked: bool | None = None
    """Whether an open issue blocks it. None if the list does not say."""


class Card(Value):
    """An item of a Project."""

    title: str
    archived: bool
    listed: Listed | None = None
    """None for a draft item, and for what the token may not see."""
    is_draft: bool = False
    """Whether it is a draft item, which is no issue yet, or a draft pull request."""
    assignees: tuple[str, ...] = ()
    fields: dict[str, str] = {}
    """The values of the Project's own fields, by name."""


class Cards(Value):
    """One page of a Project."""

    title: str
    viewer: str
    """The login of the token's account."""
    cards: tuple[Card, ...]
    cursor: str | None
    """The cursor of the next page, if there is one."""


class View(Value):
    """A saved view of a Project. It names fields by their names."""

    number: int
    name: str
    filter: str
    fields: tuple[str, ...]
    group_by: str | None
    groups: tuple[str, ...]
    """The groups' names, in the field's order if it has one."""
    sort_by: str | None
    descending: bool


class Titled(Value):
    source: Source
    title: str
