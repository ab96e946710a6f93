"""Resolves a source from its key in a panel URL. Only forges that the settings name are accepted."""

import re
from typing import Annotated

from fastapi import Depends

from a2d2.adapters.forges.hosts import host as host_of
from a2d2.adapters.forges.hosts import known_forges
from a2d2.adapters.forges.locate import FLAGS, REPOSITORY
from a2d2.adapters.temporal.queues import Queues
from a2d2.config.bookmarks import bookmarks
from a2d2.config.loading import current_settings
from a2d2.config.settings import ForgeSettings, Settings
from a2d2.domain.errors import NotFound
from a2d2.domain.forge.refs import Repository
from a2d2.domain.forge.sources import Titled
from a2d2.interfaces.panel.routing import Client


def _settings(tasks: Client) -> Settings:
    return current_settings(tasks.home, None)[0]


UserSettings = Annotated[Settings, Depends(_settings)]
"""Loads the current settings, which may be newer than the client's."""


async def _queues(tasks: Client, settings: UserSettings) -> Queues:
    return Queues(tasks.home, tasks.settings.but(forges=settings.forges))


QueueClient = Annotated[Queues, Depends(_queues)]


def forge_named(host: str, settings: UserSettings) -> ForgeSettings:
    for forge in known_forges(settings):
        if host_of(forge) == host.lower():
            return forge
    raise NotFound(f"{host} is not a known forge. Add it to `forges` in your own config.yaml.")


def repository_named(key: str, settings: Settings) -> Repository:
    host, _, path = key.partition("/")
    if not (named := re.fullmatch(REPOSITORY, path, FLAGS)):
        raise NotFound("There is no such source. Add it on the Sources page.")
    forge = forge_named(host, settings)
    return Repository(kind=forge.kind, url=forge.url, owner=named["owner"], name=named["name"])


async def _source(key: str, queues: QueueClient, settings: UserSettings) -> Titled:
    if found := next((each for each in bookmarks(queues.home) if each.source.key == key.lower()), None):
        return found
    queued = (status.source for status in await queues.statuses() if status.source.key == key.lower())
    source = next(queued, None) or repository_named(key, settings)
    return Titled(source=source, title=str(source))


NamedForge = Annotated[ForgeSettings, Depends(forge_named)]
NamedSource = Annotated[Titled, Depends(_source)]
