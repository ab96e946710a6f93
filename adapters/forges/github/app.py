"""Acting as a GitHub App: its key signs a JWT, which is exchanged for an installation token that lasts an hour."""

import asyncio
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import jwt

from a2d2.adapters.forges.forge import Account, Facts
from a2d2.adapters.forges.github.github_forge import GitHub
from a2d2.adapters.forges.hosts import api_url
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.transport import Transport
from a2d2.adapters.forges.tokens import app_key, given_to_apps
from a2d2.config.secrets import Secrets
from a2d2.config.settings import AppSettings, ForgeSettings
from a2d2.domain.errors import BadCredentials, Fault, NotFound, Problem
from a2d2.domain.forge.refs import Repository

RENEWAL_MARGIN = timedelta(minutes=15)
"""Long enough for a slow clone that began with the old token."""

_passes: dict[tuple[str, str, str], schemas.Pass] = {}


class Claims:
    """The credentials of the app itself."""

    def __init__(self, forge: ForgeSettings, app: AppSettings, secrets: Secrets) -> None:
        self.forge, self._app, self._secrets = forge, app, secrets

    async def token(self) -> str:
        return await asyncio.to_thread(self._sign)

    def holder(self, token: str) -> str:
        return f"app {self._app.id}"

    def failure(self, what_happened: str) -> Problem:
        place = self._app.private_key_path or f"{self._app.private_key_env} in {self._secrets.home.secrets_file}"
        return BadCredentials(
            f"{what_happened} Check that {place} holds a private key of the GitHub App {self._app.id}, "
            "and that this machine's clock is right.",
            variables=(self._app.private_key_env,) if self._app.private_key_env else (),
        )

    def _sign(self) -> str:
        if not (key := app_key(self._app, self._secrets)):
            raise self.failure("The app's key is missing or cannot be read.")
        now = int(time.time())  # GitHub allows ten minutes, and its clock may differ by one
        try:
            return jwt.encode({"iat": now - 60, "exp": now + 540, "iss": str(self._app.id)}, key, "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise self.failure("The app's key is not a private RSA key in PEM form.") from None


class Installation:
    """The credentials of the app where it is installed on a repository."""

    def __init__(self, repository: Repository, claims: Claims) -> None:
        self.forge, self.as_app = claims.forge, Transport(claims)
        self._repository = repository
        self._key = (api_url(claims.forge), claims.holder(""), repository.key)

    async def token(self) -> str:
        return (await self.current_pass()).token

    def holder(self, token: str) -> str:
        return f"{self._key[1]} at {self._repository.owner.lower()}"

    def failure(self, what_happened: str) -> Problem:
        _passes.pop(self._key, None)
        return Fault(f"{what_happened} The next attempt asks for a new one.")

    async def current_pass(self) -> schemas.Pass:
        held = _passes.get(self._key)
        if held is None or held.expires_at - RENEWAL_MARGIN < datetime.now(UTC):
            held = _passes[self._key] = await self._new_pass()
            given_to_apps.append(held.token)
        return held

    async def _new_pass(self) -> schemas.Pass:
        try:
            installation = await self.as_app.get(f"/repos/{self._repository}/installation", schemas.Identified)
        except NotFound:  # which callers would take to mean that an issue or a pull request is gone
            raise Problem(
                f"The GitHub App is not installed on {self._repository}, or there is no such repository. "
                "Check the name, and install the app from its page in GitHub's settings."
            ) from None
        return await self.as_app.write("POST", f"/app/installations/{installation.id}/access_tokens", schemas.Pass, {})


class GitHubApp(GitHub):
    def __init__(self, repository: Repository, claims: Claims, review_bots: Sequence[str] = ()) -> None:
        self._installation = Installation(repository, claims)
        super().__init__(repository, self._installation, review_bots)

    async def aclose(self) -> None:
        await self._installation.as_app.aclose()
        await super().aclose()

    async def facts(self) -> Facts:
        """A repository's `permissions` describe people, not apps."""
        facts, granted = await super().facts(), (await self._installation.current_pass()).permissions
        return facts.but(can_push=granted.get("contents") == "write" and not facts.archived)

    async def fork(self) -> Repository:
        raise Problem(
            f"The GitHub App cannot push to {self._repository}, and has no account to fork it to. "
            "Give the app the permission to write contents."
        )

    async def _read_account(self) -> Account:
        app = await self._installation.as_app.get("/app", schemas.App)
        user = await self._api.get(f"/users/{quote(f'{app.slug}[bot]')}", schemas.User)
        return self._account_of(user).but(is_app=True)
