"""Which issues a queue takes, and in what order. There may be thousands, so the list is kept in the journal."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Literal, get_args

from pydantic import ConfigDict, Field

from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.forge.sources import Listed
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.stages import Role
from a2d2.domain.value import Value

ME = "@me"
ISSUE = re.compile(r"(?:[\w.-]+/[\w.-]+#|#)?\d+|https?://\S+", re.ASCII)

Name = Annotated[str, Field(min_length=1, max_length=200)]
Route = Annotated[str, Field(pattern=r"^[^/\s]+/\S+$", max_length=200)]


class QueueSettings(Value):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    assignee: Name | None = None
    labels: Annotated[tuple[Name, ...], Field(max_length=50)] = ()
    exclude: Annotated[tuple[Name, ...], Field(max_length=200)] = ()
    """Labels, and issues as 12, #12, owner/repo#12 or a URL."""
    order: Literal["oldest", "newest"] = "oldest"
    refresh_seconds: Annotated[float, Field(ge=1, le=31_000_000)] = 1800
    concurrency: Annotated[int, Field(gt=0)] = 1
    max_waiting: Annotated[int, Field(gt=0)] = 5
    model: Route | None = None
    """For each role that has none of its own."""
    ceo_model: Route | None = None
    engineer_model: Route | None = None
    reviewer_model: Route | None = None
    rotate_tokens: Annotated[int, Field(gt=0)] | None = None

    @property
    def choices(self) -> Choices:
        """What each of its tasks starts with."""
        own: dict[Role, str | None] = {role: getattr(self, f"{role}_model") for role in get_args(Role)}
        role_models = {role: route for role, route in own.items() if route}
        return Choices(model=self.model, role_models=role_models, rotate_tokens=self.rotate_tokens)

    @property
    def is_unfiltered(self) -> bool:
        """Whether anyone who can open an issue can have it taken. Only writers label and assign."""
        return not (self.labels or self.assignee)

    def changed(self, changes: Mapping[str, object]) -> "QueueSettings":
        """Raises `ValidationError` for changes that are not valid."""
        return self.model_validate({**self.model_dump(), **changes})

    def takes(self, listed: Listed, me: str) -> bool:
        """Whether the queue takes this issue. Letter case in names is ignored, as forges ignore it."""
        ref, labels = listed.ref, _folded(listed.labels)
        names = labels | _folded([str(ref.number), f"#{ref.number}", str(ref), listed.url])
        assignee = self.assignee and (me if self.assignee.lower() == ME else self.assignee.removeprefix("@"))
        return (
            listed.is_open
            and not listed.is_pull
            and _folded(self.labels) <= labels
            and names.isdisjoint(_left_out(self.exclude))
            and (assignee is None or assignee.casefold() in _folded(listed.assignees))
        )

    def select(self, rows: Iterable[Listed], me: str) -> list[Listed]:
        """Each issue once, in the order in which they start."""
        taken = {listed.ref.workflow_id: listed for listed in rows if self.takes(listed, me)}
        return sorted(taken.values(), key=lambda it: (it.created_at, it.ref.number), reverse=self.order == "newest")


def issues_in(entry: str) -> list[str]:
    """The issues of an entry such as `#2, #3`. There are none if it holds anything else."""
    words = re.findall(r"[^\s,;]+", entry)
    return words if all(map(ISSUE.fullmatch, words)) else []


@lru_cache(maxsize=8)  # it is asked for each of a source's issues
def _left_out(entries: tuple[str, ...]) -> set[str]:
    return _folded(name for entry in entries for name in (entry, *issues_in(entry)))


def _folded(names: Iterable[str]) -> set[str]:
    return {name.strip().casefold() for name in names}


class Item(Value):
    ref: IssueRef
    title: str
    url: str
    blocked: bool = False
    refusal: str | None = None
    """Why its task could not be started."""

    @property
    def id(self) -> str:
        return self.ref.workflow_id

    @property
    def ready(self) -> bool:
        return not (self.blocked or self.refusal)


class Roster(Value):
    waiting: tuple[Item, ...] = ()
    ended: tuple[Item, ...] = ()
    """The items that a person ended before they had a task."""

    def without(self, ids: Container[str]) -> "Roster":
        return self.but(waiting=tuple(item for item in self.waiting if item.id not in ids))

    def refreshed(self, rows: Iterable[Listed], *, forgive: bool) -> "Roster":
        """Returns the roster for a new listing. With `forgive`, refused items get another try."""
        refusals = {} if forgive else {item.id: item.refusal for item in self.waiting}
        waiting = tuple(
            Item(
                ref=row.ref,
                title=row.title,
                url=row.url,
                blocked=bool(row.blocked),
                refusal=refusals.get(row.ref.workflow_id),
            )
            for row in rows
        )
        return self.but(waiting=waiting).without({item.id for item in self.ended})

    def with_item(self, changed: Item) -> "Roster":
        return self.but(waiting=tuple(changed if item.id == changed.id else item for item in self.waiting))

    def end(self, ids: Container[str]) -> "Roster":
        return self.but(ended=(*self.ended, *(item for item in self.waiting if item.id in ids))).without(ids)
