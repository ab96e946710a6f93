from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from a2d2.adapters.forges.factory import held_tokens
from a2d2.domain.errors import BadCredentials, Fault, Problem
from tests.adapters.forges.samples import settings_with
from tests.support.github.site import APP
from tests.support.people import git

KEY = rsa.generate_private_key(65537, 2048)
PEM = KEY.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


@pytest.fixture
def kind():
    return "github"


@pytest.fixture
def entry(project, secrets):
    secrets.save("APP_KEY", PEM)
    return {"token_env": None, "app": {"id": project.install_app(KEY.public_key()), "private_key_env": "APP_KEY"}}


async def test_an_app_speaks_and_fetches_under_its_own_name(site, project, connect, entry, secrets, proxy, tmp_path):
    issue = project.open_issue("Totals")
    for text in ("Working", "Done"):
        forge = await connect(project.repository, **entry)
        await forge.post(issue, "status", text)

    account, remote = await forge.account(), await forge.remote()
    assert (account.login, account.is_app, (await forge.facts()).can_push) == (APP, True, True)
    assert [it.author for it in project.comments(issue)] == [APP]
    git(tmp_path, "clone", remote.url, "clone", env=remote.env)
    git(tmp_path / "clone", "push", remote.url, "HEAD:refs/heads/new", env=remote.env)
    [token] = site.server.state.app.tokens
    assert {token, PEM.strip()} <= set(held_tokens(settings_with(proxy.settings | entry), secrets))


async def test_a_token_is_renewed_before_it_expires_and_once_it_is_revoked(site, project, connect, entry):
    app, forge = site.server.state.app, await connect(project.repository, **entry)
    app.token_lifetime = timedelta(minutes=5)
    expiring = await forge.remote()
    app.token_lifetime = timedelta(hours=1)
    assert expiring != await forge.remote() == await forge.remote()

    app.tokens.clear()
    with pytest.raises(Fault):
        await forge.facts()
    assert await forge.facts()


async def test_a_bad_key_or_a_missing_installation_is_named(new_project, project, connect, entry, tmp_path):
    path = tmp_path / "app.pem"
    entry["app"] = {"id": entry["app"]["id"], "private_key_path": str(path)}
    forge = await connect(new_project(empty=True).repository, **entry)
    with pytest.raises(BadCredentials, match=r"missing.*app\.pem"):
        await forge.facts()
    path.write_text(PEM[:200])
    with pytest.raises(BadCredentials, match="not a private RSA key"):
        await forge.facts()
    path.write_text(PEM, encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(Problem, match="not installed"):
        await forge.facts()
