"""Where a forge's token comes from. It is read at each use, and from the variables that gh would read."""

import asyncio
import os
import re
import subprocess
from collections import deque
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Protocol, Self

from a2d2.adapters.forges.hosts import host, is_githubs_cloud, known_forges
from a2d2.config.secrets import Secrets
from a2d2.config.settings import AppSettings, ForgeSettings, Settings
from a2d2.domain.errors import BadCredentials, Problem

GITHUB_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GH_TIMEOUT_SECONDS = 20
FINE_GRAINED = "github_pat_"
"""How a fine-grained token of GitHub's begins."""

given_by_gh: set[str] = set()
"""The tokens that gh has given, kept for redaction, which is too frequent to run gh."""

given_to_apps: deque[str] = deque(maxlen=1000)
"""The latest installation tokens, also for redaction."""


class Credentials(Protocol):
    @property
    def forge(self) -> ForgeSettings: ...

    async def token(self) -> str: ...

    def holder(self, token: str) -> str:
        """A key that is the same for all tokens that are known to share an account and its rate limits."""

    def failure(self, what_happened: str) -> Problem: ...


@dataclass(frozen=True)
class TokenSource:
    forge: ForgeSettings
    variables: tuple[str, ...]
    secrets: Secrets

    @classmethod
    def of(cls, forge: ForgeSettings, settings: Settings, secrets: Secrets) -> Self:
        return cls(forge, _variables(forge, settings), secrets)

    async def token(self) -> str:
        return await asyncio.to_thread(self.read)

    def holder(self, token: str) -> str:
        """A digest of the token: this outlives the request, and a relay must not keep its subscribers' tokens."""
        return sha256(token.encode()).hexdigest()

    def read(self) -> str:
        """Reads the token. This may block: gh can ask the system's keyring."""
        token = next(filter(None, map(self.secrets.get, self.variables)), "").strip()
        if not token and uses_gh(self.forge):
            token = _ask_gh(host(self.forge))
        if not token:
            raise self.failure(f"There is no token for {host(self.forge)}.")
        # The HTTP library would quote an illegal header, token and all, in its error.
        if not re.fullmatch(r"[!-~]+", token):
            raise self.failure(f"The token for {host(self.forge)} has a space or another character that no token has.")
        return token

    def failure(self, what_happened: str) -> BadCredentials:
        if self.variables:
            fix = f"Put a working token in {self.secrets.home.secrets_file} as {self.variables[0]}=…"
        else:
            fix = "Name the variable that holds one as `token_env` in its `forges` entry"
        if uses_gh(self.forge):
            fix += f", or run `gh auth login --hostname {host(self.forge)}`"
        return BadCredentials(f"{what_happened} {fix}", variables=self.variables)


def app_key(app: AppSettings, secrets: Secrets) -> str | None:
    if app.private_key_env:  # a variable often holds the lines joined by a written backslash and n
        return (secrets.get(app.private_key_env) or "").replace("\\n", "\n").strip() or None
    try:
        path = secrets.home.secrets_file.parent / Path(app.private_key_path or "").expanduser()
        return path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError):
        return None


def _variables(forge: ForgeSettings, settings: Settings) -> tuple[str, ...]:
    if forge.token_env:
        return (forge.token_env,)
    if uses_gh(forge) and is_githubs_cloud(host(forge)):
        # As in gh, these serve github.com and ghe.com alike.
        # The panel asks github.com unbidden, so a variable that another forge has claimed must not count.
        claimed = {other.token_env for other in settings.forges}
        return tuple(name for name in GITHUB_VARIABLES if name not in claimed)
    # gh's enterprise variables name no host, so they count only where one host could be meant.
    enterprises = [other for other in known_forges(settings) if uses_gh(other) and not is_githubs_cloud(host(other))]
    return ENTERPRISE_VARIABLES if enterprises == [forge] else ()


def uses_gh(forge: ForgeSettings) -> bool:
    return forge.traits.has_gh_login and not forge.token_env


def gh_environment() -> dict[str, str]:
    """The environment without token variables, which gh prefers to its login whichever host they are meant for."""
    return {name: value for name, value in os.environ.items() if name not in GITHUB_VARIABLES + ENTERPRISE_VARIABLES}


def _ask_gh(hostname: str) -> str:
    try:
        token = subprocess.run(
            ["gh", "auth", "token", "--hostname", hostname],
            env=gh_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=GH_TIMEOUT_SECONDS,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""
    given_by_gh.add(token)
    return token
