"""The forges that the user's settings make known, and where their APIs are."""

from urllib.parse import urlsplit

from a2d2.config.settings import ForgeSettings, Settings
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import Repository

GITHUB = ForgeSettings(kind="github", url="https://github.com")


def known_forges(settings: Settings) -> list[ForgeSettings]:
    """The configured forges, then github.com, which needs no entry."""
    forges = [forge.but(url=forge.url.rstrip("/")) for forge in settings.forges]
    return forges if any(map(is_github_com, forges)) else [*forges, GITHUB]


def default_forge(settings: Settings) -> ForgeSettings:
    """The forge that a bare owner/repo is on."""
    return known_forges(settings)[0] if len(settings.forges) == 1 else GITHUB


def forge_of(repository: Repository, settings: Settings) -> ForgeSettings:
    return forge_at(repository.url, settings)


def forge_at(url: str, settings: Settings) -> ForgeSettings:
    for forge in known_forges(settings):
        if forge.url.lower() == url.lower():
            return forge
    raise unknown_forge(url)


def unknown_forge(url: str) -> Problem:
    return Problem(
        f"{url} is not a known forge. Add it to `forges` in your own config.yaml (in ~/.a2d2, or $A2D2_HOME):\n"
        "  forges:\n"
        f'    - {{kind: gitea, url: "{url}", token_env: FORGE_TOKEN}}  # kind: github for GitHub Enterprise'
    )


def host(forge: ForgeSettings) -> str:
    return urlsplit(forge.url).netloc.lower()


def is_github_com(forge: ForgeSettings) -> bool:
    return host(forge) == "github.com"


def is_githubs_cloud(hostname: str) -> bool:
    """Whether GitHub runs this host. Unlike an Enterprise Server, it has a separate API host and always rate-limits."""
    return hostname == "github.com" or hostname.endswith(".ghe.com")


def api_url(forge: ForgeSettings) -> str:
    if forge.api_url:
        return forge.api_url.rstrip("/")
    if forge.kind == GITHUB.kind and is_githubs_cloud(host(forge)):
        return f"https://api.{host(forge)}"
    return forge.url + forge.traits.api_path
