"""Issues tickets to those who can read a repository's issues. Their token serves one request, and is not kept."""

import time
from dataclasses import dataclass, field
from secrets import token_urlsafe

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.relay.client import Denied, NotInstalled, relayed_forge
from a2d2.config.secrets import Secrets
from a2d2.config.settings import ForgeSettings, Settings
from a2d2.domain.errors import BadCredentials, Forbidden, NotFound
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

UNUSED_SECONDS = 60


class TicketHolder(Value):
    repository: Repository
    repo_id: int
    issued_at: float


@dataclass(frozen=True)
class _HoldersToken(Secrets):
    token: str = field(repr=False)

    def get(self, variable: str) -> str:
        return self.token


class Tickets:
    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings, self._secrets = settings, secrets
        self._forge = relayed_forge(settings)
        self._unused: dict[str, TicketHolder] = {}

    async def issue(self, owner: str, name: str, token: str) -> str:
        repository = Repository(kind=self._forge.kind, url=self._forge.url, owner=owner, name=name)
        await self._require_reader(repository, token)  # first, so that strangers learn nothing of what is installed
        repo_id = await self._require_installed(repository)
        ticket = token_urlsafe()
        self._drop_expired()
        self._unused[ticket] = TicketHolder(repository=repository, repo_id=repo_id, issued_at=time.monotonic())
        return ticket

    def redeem(self, ticket: str) -> TicketHolder | None:
        self._drop_expired()
        return self._unused.pop(ticket, None)

    def _drop_expired(self) -> None:
        oldest = time.monotonic() - UNUSED_SECONDS
        self._unused = {ticket: kept for ticket, kept in self._unused.items() if kept.issued_at > oldest}

    async def _require_reader(self, repository: Repository, token: str) -> None:
        # Only the forge's addresses are carried over, so that none of the relay's own credentials can stand in.
        entry = ForgeSettings(kind=self._forge.kind, url=self._forge.url, api_url=self._forge.api_url, token_env="LENT")
        settings, secrets = self._settings.but(forges=(entry,)), _HoldersToken(self._secrets.home, token)
        try:
            async with open_forge(repository, settings, secrets) as forge:
                await forge.changes(None)
        except (BadCredentials, Forbidden, NotFound):
            raise Denied(f"The token cannot read the issues of {repository} on {repository.host}.") from None

    async def _require_installed(self, repository: Repository) -> int:
        try:
            async with open_forge(repository, self._settings, self._secrets) as forge:
                return (await forge.facts()).id
        except (Forbidden, NotFound):
            raise NotInstalled(f"{repository.url}/{repository}/settings") from None
