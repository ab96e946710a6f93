"""Checks what a queue is to leave out. An entry that matched nothing would let unwanted issues start."""

from collections.abc import Iterable
from contextlib import aclosing
from pathlib import Path

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.github.projects import ProjectReader
from a2d2.adapters.forges.hosts import forge_at
from a2d2.adapters.forges.http.hosted import HostedForge
from a2d2.adapters.forges.locate import SHORT_REF, locate_issue
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Source
from a2d2.domain.queue.rosters import issues_in
from a2d2.domain.text.yaml_io import suggest


class Exclusions:
    def __init__(self, source: Source, settings: Settings, secrets: Secrets) -> None:
        self._source = source
        self._settings = settings
        self._secrets = secrets

    async def checked(self, entries: Iterable[str]) -> list[str]:
        """Returns one label or issue to an entry. A comma separates, unless it is part of a label's name."""
        labels = {label.casefold(): label for label in await self._labels()}
        found = []
        for entry in map(str.strip, entries):
            for part in filter(None, map(str.strip, [entry] if entry.casefold() in labels else entry.split(","))):
                if part.casefold() in labels:
                    found.append(part)
                elif issues := issues_in(part):
                    found += [await self._issue(issue) for issue in issues]
                else:
                    hint = suggest(part, list(labels.values())) if labels else "It has no labels."
                    raise Problem(
                        f"`{part}` cannot be left out: it is no label of {self._source}, "
                        f"and no issue such as #12. {hint}"
                    )
        return list(dict.fromkeys(found))

    async def _labels(self) -> list[str]:
        labels = []
        for repository in await self._repositories():
            async with open_forge(repository, self._settings, self._secrets) as forge:
                assert isinstance(forge, HostedForge), "a checkout is no source"
                labels += await forge.labels()
        return labels

    async def _repositories(self) -> list[Repository]:
        if isinstance(self._source, Repository):
            return [self._source]
        async with aclosing(ProjectReader(self._source, self._settings, self._secrets)) as reader:
            cards = [card async for page in reader.pages() for card in page.cards]
        return list(dict.fromkeys(card.listed.ref.repository for card in cards if card.listed))

    async def _issue(self, text: str) -> str:
        """Returns the issue as the queue matches it. In a Project, a bare number matches in every repository."""
        source, short = self._source, SHORT_REF.fullmatch(text)
        if short is None:
            ref = locate_issue(text, Path(), self._settings)
        elif short["owner"]:
            kind = forge_at(source.url, self._settings).kind
            named = Repository(kind=kind, url=source.url, owner=short["owner"], name=short["name"])
            ref = IssueRef(repository=named, number=int(short["number"]))
        elif isinstance(source, Repository):
            ref = IssueRef(repository=source, number=int(short["number"]))
        else:
            return f"#{short['number']}"
        if ref.repository.url != source.url or (isinstance(source, Repository) and ref.repository.key != source.key):
            raise Problem(f"`{text}` cannot be left out: it is not in {source}. Name one of that source's issues.")
        async with open_forge(ref.repository, self._settings, self._secrets) as forge:
            await forge.issue(ref.number)  # raises for a pull request, and for a number that nothing has
        return f"#{ref.number}" if isinstance(source, Repository) else str(ref)
