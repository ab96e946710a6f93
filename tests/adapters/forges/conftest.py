from contextlib import AsyncExitStack

import pytest

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.tokens import ENTERPRISE_VARIABLES, GITHUB_VARIABLES
from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from tests.adapters.forges.checkouts import LocalProject
from tests.adapters.forges.samples import settings_with
from tests.support.proxy import Proxy


@pytest.fixture
def secrets(tmp_path, monkeypatch):
    """None of the developer's tokens or git settings reach the code under test."""
    for variable in (*GITHUB_VARIABLES, *ENTERPRISE_VARIABLES, "GITEA_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return Secrets(Home(tmp_path / "home"))


@pytest.fixture
def site(request, kind):
    """Each test module says which values `kind` takes."""
    return None if kind == "local" else request.getfixturevalue(kind)


@pytest.fixture
def new_project(site, tmp_path):
    return site.repository if site else lambda **options: LocalProject(tmp_path / "shop", **options)


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture
def proxy(site):
    with Proxy(site) as proxy:
        yield proxy


@pytest.fixture
async def connect(request, site, secrets):
    """Opens the adapter under test. A hosted forge is reached through the `proxy` fixture."""
    forges = [request.getfixturevalue("proxy").settings] if site else []
    async with AsyncExitStack() as stack:

        async def connect(repository, user="bot", bots=(), **changes):
            if site:
                secrets.save(site.settings["token_env"], site.token(user))
            settings = settings_with(*(forge | changes for forge in forges))
            settings = settings.but(watch=settings.watch.but(bots=bots))
            return await stack.enter_async_context(open_forge(repository, settings, secrets))

        yield connect


@pytest.fixture
async def forge(connect, project):
    return await connect(project.repository)
