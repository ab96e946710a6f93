"""Each project's token target: the context size at which its tasks hand off."""

import asyncio

from pydantic import ConfigDict, PositiveInt

from a2d2.adapters.temporal.queues import Queues
from a2d2.config.bookmarks import bookmarks
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.projects import has_checkout, project_folder
from a2d2.config.token_target import own_target, save_target, target_file
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import QueueClient
from a2d2.interfaces.panel.routing import Client, Router

router = Router()


class Target(Value):
    key: str
    name: str
    is_checkout: bool
    file: str = ""
    own: int | None = None
    """The number in `file`."""
    in_force: int | None = None
    """None if its tasks never hand off by size."""
    fault: str | None = None
    saved: bool = False


class Targets(Value):
    projects: tuple[Target, ...]


class Edit(Value):
    model_config = ConfigDict(extra="forbid")

    project: str
    """Its `key`."""
    rotate_tokens: PositiveInt | None = None
    """Left out, the project's own target is removed."""


@router.page("/settings/projects", "settings/projects.html")
async def token_targets(tasks: Client, queues: QueueClient) -> Targets:
    known = await _repositories(tasks, queues)
    return Targets(projects=tuple([await asyncio.to_thread(_target, tasks.home, known[key]) for key in sorted(known)]))


@router.action("/settings/projects", "settings/project.html")
async def save_token_target(tasks: Client, queues: QueueClient, form: Edit) -> Target:
    if (repository := (await _repositories(tasks, queues)).get(form.project.lower())) is None:
        raise NotFound("There is no such project. Add its repository on the Sources page.")
    await asyncio.to_thread(save_target, tasks.home, repository, form.rotate_tokens)
    return (await asyncio.to_thread(_target, tasks.home, repository)).but(saved=True)


async def _repositories(tasks: Client, queues: Queues) -> dict[str, Repository]:
    """The repositories that are a source, have a queue or have had a task, by key."""
    found = [
        *(status.assignment.ref.repository for status in await tasks.statuses()),
        *(status.source for status in await queues.statuses()),
        *(each.source for each in bookmarks(tasks.home)),
    ]
    return {each.key: each for each in found if isinstance(each, Repository)}


def _target(home: Home, repository: Repository) -> Target:
    name = repository.name if repository.traits.is_checkout else str(repository)
    target = Target(key=repository.key, name=name, is_checkout=has_checkout(home, repository))
    try:
        file, settings = target_file(home, repository), load_settings(home, project_folder(home, repository))
        return target.but(file=str(file), own=own_target(file), in_force=settings.runtime.rotate_tokens)
    except Problem as problem:
        return target.but(fault=str(problem))
