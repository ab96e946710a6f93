"""Repositories and Projects, and the tables of what is in them. Browsing starts no model and changes no forge."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Depends, Query, Response

from a2d2.adapters.forges.browsing import Browser, Progress, Selection
from a2d2.adapters.forges.hosts import host, known_forges
from a2d2.adapters.forges.locate import locate_issue, locate_source
from a2d2.adapters.forges.sources import Sources
from a2d2.config.bookmarks import add_bookmark, bookmarks, remove_bookmark
from a2d2.config.secrets import Secrets
from a2d2.config.settings import ForgeSettings
from a2d2.domain.errors import BadCredentials, Problem
from a2d2.domain.forge.sources import Card, Project, Titled, View
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import NamedSource, UserSettings
from a2d2.interfaces.panel.rendering import issue_url
from a2d2.interfaces.panel.routing import Client, Notice, PublicStatus, Router

router = Router()


async def _browser(tasks: Client, settings: UserSettings) -> Browser:
    return Browser(settings, Secrets(tasks.home))


Browsing = Annotated[Browser, Depends(_browser)]


class SourceList(Value):
    sources: tuple[Titled, ...]
    troubles: tuple[str, ...] = ()
    logged_out: tuple[str, ...] = ()
    """The hosts that have no working token."""


class Link(Value):
    link: str


class Table(Value):
    of: Titled
    selection: Selection
    views: tuple[View, ...] = ()
    view: View | None = None
    trouble: str | None = None
    """Why the saved views are missing."""


class Row(Value):
    card: Card
    task: PublicStatus | None


class Rows(Value):
    of: Titled
    selection: Selection
    rows: tuple[Row, ...] = ()
    cursor: str | None = None
    trouble: str | None = None


@router.page("/sources", "sources/page.html")
async def sources(tasks: Client) -> SourceList:
    return SourceList(sources=tuple(sorted(bookmarks(tasks.home), key=lambda each: each.title.casefold())))


@router.page("/sources/available", "sources/available.html")
async def available(tasks: Client, browser: Browsing, settings: UserSettings) -> SourceList:
    """Lists the sources that the forges' accounts work on and that are not added yet."""
    added, forges = {each.source.key for each in bookmarks(tasks.home)}, known_forges(settings)
    lists = await asyncio.gather(
        *(_ask(read, it) for read in (browser.projects, browser.repositories) for it in forges)
    )
    return SourceList(
        sources=tuple(each for found in lists for each in found.sources if each.source.key not in added),
        troubles=tuple(dict.fromkeys(trouble for found in lists for trouble in found.troubles)),
        logged_out=tuple(dict.fromkeys(name for found in lists for name in found.logged_out)),
    )


@router.action("/sources")
async def add(tasks: Client, settings: UserSettings, form: Link) -> Notice:
    """Adds a source by its URL or as owner/repo. A link to an issue or a pull request only leads to its page."""
    with suppress(Problem):
        ref = await asyncio.to_thread(locate_issue, form.link, tasks.home.path, settings)
        return Notice(text=f"{ref} is an issue or a pull request.", location=issue_url(ref))
    source = await asyncio.to_thread(locate_source, form.link, tasks.home.path, settings)
    added = await Sources(settings, Secrets(tasks.home)).titled(source)
    await asyncio.to_thread(add_bookmark, tasks.home, added)
    return Notice(text=f"{added.title} is added.", location=f"/sources/{added.source.key}")


@router.action("/sources/{key:path}/remove")
async def remove(tasks: Client, key: str) -> Notice:
    """Removes a source from the list. Its queue and its tasks go on."""
    await asyncio.to_thread(remove_bookmark, tasks.home, key.lower())
    return Notice(text="The source is removed from the list.", location="/sources")


@router.page("/sources/{key:path}", "sources/table.html")
async def table(
    of: NamedSource,
    browser: Browsing,
    kind: Literal["issues", "pulls"] = "issues",
    view: int | None = None,
    state: Literal["open", "closed", "all"] | None = None,
    search: str = "",
    assignee: str = "",
    label: Annotated[tuple[str, ...], Query()] = (),
    progress: Progress | Literal[""] = "",
) -> Table:
    """Shows a source's table. Its rows load from /rows, with the same key and the page's `selection`."""
    wanted = Selection(
        kind=kind, state=state or "open", search=search, assignee=assignee, label=label, progress=progress
    )
    page = Table(of=of, selection=wanted)
    try:
        views = await browser.views(of.source) if isinstance(of.source, Project) else []
    except Problem as problem:
        return page.but(trouble=str(problem))
    if shown := next((it for it in views if it.number == view), None):
        page = page.but(view=shown, selection=page.selection.but(view=view, state=state or "all"))
    return page.but(views=tuple(views))


@router.page("/rows/{key:path}", "sources/rows.html")
async def rows(
    tasks: Client, of: NamedSource, browser: Browsing, selection: Annotated[Selection, Query()], response: Response
) -> Rows:
    """Up to 100 rows, and the cursor of the next. A search and the filters go through the whole source."""
    try:
        statuses = {status.workflow_id: status for status in await tasks.statuses()}
        batch = await browser.batch(of.source, selection, {id: status.state for id, status in statuses.items()})
    except Problem as problem:
        response.status_code = 502
        return Rows(of=of, selection=selection, trouble=str(problem))
    found = (Row(card=it, task=statuses.get(it.listed.ref.workflow_id) if it.listed else None) for it in batch.cards)
    return Rows(of=of, selection=selection, rows=tuple(found), cursor=batch.cursor)


async def _ask(read: Callable[[ForgeSettings], Awaitable[list[Titled]]], forge: ForgeSettings) -> SourceList:
    try:
        return SourceList(sources=tuple(await read(forge)))
    except BadCredentials:
        return SourceList(sources=(), logged_out=(host(forge),))
    except Problem as problem:
        return SourceList(sources=(), troubles=(str(problem),))
