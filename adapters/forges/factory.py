"""Opens the forge adapter for a repository. The CLI imports this, so the adapters are imported only on use."""

from contextlib import AbstractAsyncContextManager, aclosing
from pathlib import Path

from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.forges.hosts import forge_of
from a2d2.adapters.forges.tokens import (
    ENTERPRISE_VARIABLES,
    GITHUB_VARIABLES,
    TokenSource,
    app_key,
    given_by_gh,
    given_to_apps,
)
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.forge.refs import ForgeKind, Repository


def open_forge(repository: Repository, settings: Settings, secrets: Secrets) -> AbstractAsyncContextManager[Forge]:
    """Opens the repository's forge. This is cheap: nothing is sent, and no token is read, before the first request."""
    if repository.traits.is_checkout:
        from a2d2.adapters.forges.local.local_forge import LocalForge

        return aclosing(LocalForge(Path(repository.url)))

    from a2d2.adapters.forges.gitea.gitea_forge import Gitea
    from a2d2.adapters.forges.github.github_forge import GitHub

    forge, bots = forge_of(repository, settings), settings.watch.bots
    if forge.app:
        from a2d2.adapters.forges.github.app import Claims, GitHubApp

        return aclosing(GitHubApp(repository, Claims(forge, forge.app, secrets), bots))
    adapters: dict[ForgeKind, type[GitHub | Gitea]] = {"github": GitHub, "gitea": Gitea}
    return aclosing(adapters[repository.kind](repository, TokenSource.of(forge, settings, secrets), bots))


def held_tokens(settings: Settings, secrets: Secrets) -> list[str]:
    """Every forge token and app key in the secrets, and the tokens that gh or GitHub has given this process."""
    named = [forge.token_env for forge in settings.forges if forge.token_env]
    tokens = [*map(secrets.get, [*GITHUB_VARIABLES, *ENTERPRISE_VARIABLES, *named]), *given_by_gh]
    tokens += [*given_to_apps, *(app_key(forge.app, secrets) for forge in settings.forges if forge.app)]
    return sorted({token.strip() for token in tokens if token} - {""})
