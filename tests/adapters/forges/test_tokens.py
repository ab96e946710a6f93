import asyncio

import pytest

from a2d2.adapters.forges.accounts import Login
from a2d2.adapters.forges.factory import held_tokens
from a2d2.adapters.forges.hosts import known_forges
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.domain.errors import BadCredentials
from tests.adapters.forges.samples import settings_with
from tests.support.waiting import wait_until

GITEA = {"kind": "gitea", "url": "https://gitea.example.org"}
ENTERPRISE = {"kind": "github", "url": "https://code.example.org"}
OTHER_ENTERPRISE = {"kind": "github", "url": "https://other.example.org"}


@pytest.fixture(autouse=True)
def _no_gh(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


def first_forges_token(secrets, *forges):
    settings = settings_with(*forges)
    return TokenSource.of(known_forges(settings)[0], settings, secrets).read()


def test_each_host_gets_only_its_own_token(secrets, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "public\r\n")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "enterprise")

    assert first_forges_token(secrets) == "public"
    assert first_forges_token(secrets, ENTERPRISE, GITEA) == "enterprise"
    for forges in ([GITEA], [ENTERPRISE, OTHER_ENTERPRISE]):
        with pytest.raises(BadCredentials, match=r"There is no token.*`token_env`"):
            first_forges_token(secrets, *forges)
    claiming = settings_with(GITEA | {"token_env": "GITHUB_TOKEN"})
    assert TokenSource.of(known_forges(claiming)[-1], claiming, secrets).variables == ("GH_TOKEN",)


def test_ghe_com_takes_the_variables_of_github_com_as_in_gh(secrets, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "cloud")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "server")
    tenant = {"kind": "github", "url": "https://acme.ghe.com"}

    assert first_forges_token(secrets, tenant) == "cloud"
    assert first_forges_token(secrets, ENTERPRISE, tenant) == "server"


def test_with_no_token_both_ways_to_get_one_are_named(secrets):
    with pytest.raises(BadCredentials, match=r"GH_TOKEN=.*gh auth login"):
        first_forges_token(secrets)


def test_ghs_login_for_the_host_is_used_and_held_for_redaction(secrets, tmp_path, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "public")
    (tmp_path / "gh").write_text('#!/bin/sh\necho "${GH_TOKEN:-login-at-$4}"\n')
    (tmp_path / "gh").chmod(0o755)

    assert first_forges_token(secrets, ENTERPRISE) == "login-at-code.example.org"
    assert {"public", "login-at-code.example.org"} <= set(held_tokens(settings_with(ENTERPRISE), secrets))


async def test_a_login_that_nobody_completes_expires(tmp_path):
    (tmp_path / "gh").write_text("#!/bin/sh\nexec /bin/sleep 600\n")
    (tmp_path / "gh").chmod(0o755)

    login = Login("code.example.org", seconds=0.1)

    await asyncio.to_thread(wait_until, lambda: login.status.state == "expired")


def test_a_token_that_was_pasted_badly_is_refused_and_not_shown(secrets):
    secrets.save("GH_TOKEN", "Bearer ghp_secret")

    with pytest.raises(BadCredentials, match="has a space") as refusal:
        first_forges_token(secrets)
    assert "ghp_secret" not in str(refusal.value)
