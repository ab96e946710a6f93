"""Every project's lessons, and those that the model has proposed."""

import asyncio
import getpass
from typing import Literal

from a2d2.adapters.lessons import Lessons, Listing, known_lessons
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import UserSettings
from a2d2.interfaces.panel.routing import Client, Notice, Router

router = Router()


class LessonsPage(Value):
    projects: tuple[Listing, ...]


class NewLesson(Value):
    project: str
    """The `key` of one of the page's projects."""
    text: str = ""


class Verdict(Value):
    project: str
    id: str
    command: Literal["keep", "drop"]


@router.page("/lessons", "lessons.html")
async def lessons(tasks: Client, settings: UserSettings) -> LessonsPage:
    listings = await asyncio.to_thread(lambda: [each.listing() for each in known_lessons(tasks.home, settings)])
    return LessonsPage(projects=tuple(sorted(listings, key=lambda each: (not each.proposals, not each.lessons))))


@router.action("/lessons")
async def remember(tasks: Client, settings: UserSettings, form: NewLesson) -> Notice:
    """Adds a lesson to a project's file."""
    project = await asyncio.to_thread(_project, tasks.home, settings, form.project)
    source = project.word("lessons.source.panel", by=getpass.getuser())
    is_new = await asyncio.to_thread(project.add, form.text, source)
    text = project.word("lessons.added" if is_new else "lessons.known", path=str(project.path))
    return Notice(text=text, location="/lessons" if is_new else None)


@router.action("/lessons/proposals")
async def decide(tasks: Client, settings: UserSettings, form: Verdict) -> Notice:
    """Keeps or drops a proposal. Its ID stands for its exact text."""
    project = await asyncio.to_thread(_project, tasks.home, settings, form.project)
    proposal = await asyncio.to_thread(
        project.keep if form.command == "keep" else project.drop, form.id, getpass.getuser()
    )
    text = project.word(f"lessons.{proposal.state}", text=proposal.text, path=str(project.path))
    return Notice(text=text, location="/lessons")


def _project(home: Home, settings: Settings, key: str) -> Lessons:
    for each in known_lessons(home, settings):
        if each.repository.key == key.lower():
            return each
    raise NotFound("There is no such project. Add it on the Sources page.")
