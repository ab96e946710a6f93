"""Browsing a repository or a Project, a batch of rows at a time. Nothing here writes to a forge."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import Literal

from pydantic import Field, field_validator

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.github.projects import ProjectReader, visible_projects
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.hosted import HostedForge
from a2d2.adapters.forges.http.transport import Transport
from a2d2.adapters.forges.locate import SHORT_REF
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.config.secrets import Secrets
from a2d2.config.settings import ForgeSettings, Settings
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Card, Listed, Project, Source, Titled, View
from a2d2.domain.queue.rosters import ME
from a2d2.domain.task.states import State
from a2d2.domain.value import Value

ROWS = 100
PAGES_PER_BATCH = 20
"""A search or a filter that finds little stops here, with a cursor, so that it cannot use up the rate limit."""

Page = tuple[list[Card], str | None]
"""One page as the forge sent it, and the cursor of the next."""

NOBODY = "@none"

Progress = Literal["no-task", "running", "needs-a-person", "waiting", "done", "ended"]

PROGRESS: dict[State | None, Progress] = {
    None: "no-task",
    State.RUNNING: "running",
    State.ROTATE: "running",
    State.WAITING_HUMAN: "needs-a-person",
    State.PAUSED: "needs-a-person",
    State.BLOCKED: "needs-a-person",
    State.WAITING_EVENT: "waiting",
    State.DONE: "done",
    State.ENDED: "ended",
}

States = Mapping[str, State]
"""The tasks' states, by workflow ID."""


class Selection(Value):
    kind: Literal["issues", "pulls"] = "issues"
    """What to list, if the source is a repository."""
    view: int | None = None
    """The saved view to list, if the source is a Project."""
    state: Literal["open", "closed", "all"] = "open"
    search: str = ""
    assignee: str = ""
    """A login, `@me` for the token's account, or `@none`."""
    label: tuple[str, ...] = ()
    """A row needs them all."""
    progress: Progress | Literal[""] = ""
    """How far the row's task is."""
    cursor: str = Field("", pattern=r"^(\d{1,3}:.*)?$")
    """How many rows of which of the forge's pages were read already."""

    @field_validator("assignee")
    @classmethod
    def _trimmed(cls, assignee: str) -> str:
        return assignee.strip()

    @field_validator("label")
    @classmethod
    def _each_once(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple({name.casefold(): name for name in map(str.strip, labels) if name}.values())

    @property
    def is_narrowed(self) -> bool:
        return bool(self.search or self.assignee or self.label or self.progress)

    @property
    def number(self) -> int | None:
        """The number, if the search is for one: 13, #13 or owner/repo#13."""
        short = SHORT_REF.fullmatch(self.search.strip())
        return int(short["number"]) if short else None

    def takes(self, card: Card, states: States) -> bool:
        return (
            self._is_found(card) and self._has_assignee(card) and self._has_labels(card) and self._is_at(card, states)
        )

    def _has_assignee(self, card: Card) -> bool:
        if (wanted := self.assignee.casefold()) == NOBODY:
            return not card.assignees
        return not wanted or wanted.removeprefix("@") in map(str.casefold, card.assignees)

    def _has_labels(self, card: Card) -> bool:
        return set(map(str.casefold, self.label)) <= set(map(str.casefold, card.listed.labels if card.listed else ()))

    def _is_at(self, card: Card, states: States) -> bool:
        return self.progress in ("", PROGRESS[states.get(card.listed.ref.workflow_id) if card.listed else None])

    def _is_found(self, card: Card) -> bool:
        listed = card.listed
        state = "closed" if listed and not listed.is_open else "open"
        names = (*(listed.labels if listed else ()), *card.assignees)
        text = "\n".join([card.title, *names, *card.fields.values()]).casefold()
        found = all(_names(word, card) or _mentions(word, text) for word in self.search.casefold().split())
        return found and self.state in (state, "all") and not card.archived

    def names(self, card: Card) -> bool:
        return _names(self.search.strip().casefold(), card)


def _names(word: str, card: Card) -> bool:
    """Whether the word is the card's number, reference or link. A part of one, such as the repository, is not."""
    if not (listed := card.listed):
        return False
    return word in (str(listed.ref.number), f"#{listed.ref.number}", str(listed.ref).casefold(), listed.url.casefold())


def _mentions(word: str, text: str) -> bool:
    """Whether the text holds the word. #13 is not found in #130."""
    return bool(re.search(rf"{word}(?!\d)", text)) if re.fullmatch(r"#\d+", word) else word in text


class RowBatch(Value):
    cards: tuple[Card, ...]
    cursor: str | None
    """The cursor of the next batch, unless the source was read to its end."""


class Browser:
    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings = settings
        self._secrets = secrets

    async def repositories(self, forge: ForgeSettings) -> list[Titled]:
        """Lists the repositories that the token's account owns or works on."""
        async with aclosing(self._api(forge)) as api:
            found = await api.every("/user/repos", schemas.Repository)
        forged = partial(Repository, kind=forge.kind, url=forge.url)
        return [Titled(source=forged(owner=it.owner.login, name=it.name), title=it.full_name) for it in found]

    async def projects(self, forge: ForgeSettings) -> list[Titled]:
        if not forge.traits.has_projects:
            return []
        async with aclosing(self._api(forge)) as api:
            return await visible_projects(api, forge.url)

    async def views(self, project: Project) -> list[View]:
        async with aclosing(ProjectReader(project, self._settings, self._secrets)) as reader:
            return await reader.views()

    async def batch(self, source: Source, wanted: Selection, states: States) -> RowBatch:
        """Reads the next rows. An issue that the search names comes before those that only mention it."""
        if wanted.assignee.casefold() == ME:
            wanted = wanted.but(assignee=await self._login(source))
        if isinstance(source, Project):
            async with aclosing(ProjectReader(source, self._settings, self._secrets)) as reader:
                read = partial(_project_page, reader, await _filter_of(reader, wanted.view))
                batch = await _collect(read, wanted, states)
            return batch.but(cards=tuple(sorted(batch.cards, key=wanted.names, reverse=True)))
        async with open_forge(source, self._settings, self._secrets) as forge:
            assert isinstance(forge, HostedForge), "a checkout is no source"
            named = await _named(forge, wanted, states)
            batch = await _collect(partial(_repository_page, forge, wanted), wanted, states)
        numbers = [row.ref.number for row in named]
        others = (card for card in batch.cards if not (card.listed and card.listed.ref.number in numbers))
        return batch.but(cards=(*(() if wanted.cursor else map(_card, named)), *others))

    async def sub_issues(self, ref: IssueRef) -> list[Listed]:
        async with open_forge(ref.repository, self._settings, self._secrets) as forge:
            assert isinstance(forge, HostedForge), "a checkout is no source"
            return await forge.sub_issues(ref.number)

    async def _login(self, source: Source) -> str:
        if isinstance(source, Project):
            async with aclosing(ProjectReader(source, self._settings, self._secrets)) as reader:
                return await reader.viewer()
        async with open_forge(source, self._settings, self._secrets) as forge:
            return (await forge.account()).login

    def _api(self, forge: ForgeSettings) -> Transport:
        if forge.app:
            raise Problem(f"A GitHub App has no list of its own at {forge.url}. Add a repository by its link.")
        return Transport(TokenSource.of(forge, self._settings, self._secrets))


async def _collect(read: Callable[[str], Awaitable[Page]], wanted: Selection, states: States) -> RowBatch:
    count, _, page = wanted.cursor.partition(":")
    found: list[Card] = []
    seen = int(count or 0)
    for _page in range(PAGES_PER_BATCH):
        cards, following = await read(page)
        for index, card in enumerate(cards[seen:], seen):
            if wanted.takes(card, states):
                if len(found) == ROWS:
                    return RowBatch(cards=tuple(found), cursor=f"{index}:{page}")
                found.append(card)
        if following is None:
            return RowBatch(cards=tuple(found), cursor=None)
        page, seen = following, 0
        if len(found) == ROWS:
            break
    return RowBatch(cards=tuple(found), cursor=f"0:{page}")


async def _named(forge: HostedForge, wanted: Selection, states: States) -> list[Listed]:
    """Reads the row of the searched number directly, since an old issue may lie beyond the pages of a batch."""
    with suppress(NotFound):
        row = await forge.listed(wanted.number) if wanted.number else None
        if row and row.is_pull == (wanted.kind == "pulls") and wanted.takes(_card(row), states):
            return [row]
    return []


def _card(row: Listed) -> Card:
    return Card(title=row.title, archived=False, listed=row, is_draft=row.is_draft, assignees=row.assignees)


async def _repository_page(forge: HostedForge, wanted: Selection, page: str) -> Page:
    number = int(page) if page.isdecimal() else 1
    rows, more = await forge.browse(pulls=wanted.kind == "pulls", state=wanted.state, labels=wanted.label, page=number)
    return list(map(_card, rows)), str(number + 1) if more else None


async def _project_page(reader: ProjectReader, filter: str, cursor: str) -> Page:
    page = await reader.page(cursor or None, filter)
    return list(page.cards), page.cursor


async def _filter_of(reader: ProjectReader, number: int | None) -> str:
    if number is None:
        return ""
    for view in await reader.views():
        if view.number == number:
            return view.filter
    raise NotFound(f"The Project has no view {number} any more. Choose another.")
