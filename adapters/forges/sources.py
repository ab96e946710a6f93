"""Reading all the issues of a queue's source: a repository or a Project."""

from contextlib import aclosing

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.forges.github.projects import ProjectReader
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Listed, Project, Source, Titled
from a2d2.domain.queue.rosters import ME, QueueSettings


class Sources:
    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings = settings
        self._secrets = secrets

    async def titled(self, source: Source) -> Titled:
        """Returns the source with its title, or raises if it cannot be read."""
        if isinstance(source, Project):
            async with aclosing(ProjectReader(source, self._settings, self._secrets)) as reader:
                return Titled(source=source, title=(await reader.page()).title)
        async with open_forge(source, self._settings, self._secrets) as forge:
            await forge.facts()
        return Titled(source=source, title=str(source))

    async def select(self, source: Source, wanted: QueueSettings) -> list[Listed]:
        """Selects the wanted issues from the whole source. A partial read raises."""
        if isinstance(source, Repository):
            async with open_forge(source, self._settings, self._secrets) as forge:
                return wanted.select(await forge.open_issues(wanted.labels), await _me(forge, wanted))
        async with aclosing(ProjectReader(source, self._settings, self._secrets)) as reader:
            pages = [page async for page in reader.pages()]
        rows = (card.listed for page in pages for card in page.cards if card.listed and not card.archived)
        return wanted.select(rows, pages[0].viewer)

    async def is_blocked(self, ref: IssueRef) -> bool:
        async with open_forge(ref.repository, self._settings, self._secrets) as forge:
            return await forge.is_blocked(ref.number)

    async def confirm(self, ref: IssueRef, wanted: QueueSettings) -> Listed | None:
        """The issue as it stands now, if it is still wanted."""
        async with open_forge(ref.repository, self._settings, self._secrets) as forge:
            listed = await forge.listed(ref.number)
            return listed if wanted.takes(listed, await _me(forge, wanted)) else None


async def _me(forge: Forge, wanted: QueueSettings) -> str:
    return (await forge.account()).login if (wanted.assignee or "").lower() == ME else ""
