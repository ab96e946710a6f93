"""The account that a2d2 uses on each forge, and logging in and out with gh."""

import asyncio
import re
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Literal

from a2d2.adapters.forges.hosts import host
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.transport import Transport
from a2d2.adapters.forges.tokens import GH_TIMEOUT_SECONDS, TokenSource, gh_environment, uses_gh
from a2d2.config.secrets import Secrets
from a2d2.config.settings import ForgeSettings, Settings
from a2d2.domain.errors import BadCredentials, Problem
from a2d2.domain.value import Value

LOGIN_SECONDS = 600

CODE = re.compile(r"one-time code(?:: | \()([\w-]+)", re.IGNORECASE)
ADDRESS = re.compile(r"in your web browser: (https?://\S+)")


class ForgeIdentity(Value):
    host: str
    state: Literal["in", "out", "app", "unknown"]
    login: str | None = None
    variable: str | None = None
    """The environment variable that holds the token."""
    by_gh: bool = False
    """Whether the token comes from gh's login."""
    trouble: str | None = None


class LoginStatus(Value):
    host: str
    state: Literal["waiting", "done", "cancelled", "expired", "failed"] = "waiting"
    code: str | None = None
    url: str | None = None
    trouble: str | None = None


async def identity(forge: ForgeSettings, settings: Settings, secrets: Secrets) -> ForgeIdentity:
    if forge.app:
        return ForgeIdentity(host=host(forge), state="app", login=str(forge.app.id))
    tokens = TokenSource.of(forge, settings, secrets)
    variable = next(filter(secrets.get, tokens.variables), None)
    known = ForgeIdentity(host=host(forge), state="in", variable=variable, by_gh=uses_gh(forge) and not variable)
    try:
        async with aclosing(Transport(tokens)) as api:
            return known.but(login=(await api.get("/user", schemas.User)).login)
    except Problem as problem:
        return known.but(state="out" if isinstance(problem, BadCredentials) else "unknown", trouble=str(problem))


class Login:
    """One run of gh's login, which begins at once. gh keeps the token."""

    def __init__(self, hostname: str, seconds: float = LOGIN_SECONDS) -> None:
        self.status = LoginStatus(host=hostname)
        self._job = asyncio.create_task(self._run(seconds))

    async def cancel(self) -> None:
        if self._job.cancel():
            await asyncio.wait([self._job])
            self.status = LoginStatus(host=self.status.host, state="cancelled")

    async def _run(self, seconds: float) -> None:
        over = LoginStatus(host=self.status.host, state="done")
        try:
            async with asyncio.timeout(seconds):
                await self._follow()
        except TimeoutError:
            over = over.but(state="expired")
        except Problem as problem:
            over = over.but(state="failed", trouble=str(problem))
        self.status = over

    async def _follow(self) -> None:
        # With no terminal gh asks nothing and opens no browser: it prints the code and the address, and waits.
        async with _gh("login", "--hostname", self.status.host, "--web", "--scopes", "read:project") as gh:
            assert gh.stdout
            said = ""
            async for line in gh.stdout:
                text = line.decode(errors="replace")
                if code := CODE.search(text):
                    self.status = self.status.but(code=code[1])
                elif address := ADDRESS.search(text):
                    self.status = self.status.but(url=address[1])
                else:
                    said += text
            if await gh.wait():
                raise Problem(f"gh could not log in: {said.strip()}")


async def log_out(hostname: str, login: str | None) -> None:
    """Logs out of gh, which needs the login if it holds several for the host."""
    try:
        async with (
            asyncio.timeout(GH_TIMEOUT_SECONDS),
            _gh("logout", "--hostname", hostname, *([f"--user={login}"] if login else [])) as gh,
        ):
            said, _ = await gh.communicate()
    except TimeoutError:
        raise Problem(f"gh did not answer. Run it yourself: gh auth logout --hostname {hostname}") from None
    if gh.returncode:
        raise Problem(f"gh could not log out: {said.decode(errors='replace').strip()}")


@asynccontextmanager
async def _gh(*arguments: str) -> AsyncIterator[Process]:
    env = gh_environment() | {"NO_COLOR": "1", "CLICOLOR_FORCE": "0", "GH_PROMPT_DISABLED": "1"}
    try:
        gh = await asyncio.create_subprocess_exec(
            "gh", "auth", *arguments, env=env, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
        )
    except OSError as error:
        raise Problem(f"gh cannot be run: {error.strerror}. Install it from https://cli.github.com") from error
    try:
        yield gh
    finally:
        with suppress(ProcessLookupError):
            gh.kill()
        await gh.wait()
