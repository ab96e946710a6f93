import os
import tomllib

import pytest

from a2d2.adapters.network.tool_files import without_logins
from a2d2.adapters.network.user_settings import sandbox_network_settings

URL = "https://me:SECRET@mirror.test/a"
FILES = {
    ".config/pip/pip.conf": f"[global]\nindex_url = {URL}\nproxy = {URL}\nclient-cert = SECRET\ncert = ~/ca.pem\n",
    ".config/uv/uv.toml": f'publish-token = "SECRET"\n[[index]]\nurl = "{URL}"\ndefault = true\n',
    ".npmrc": f"@acme:registry = {URL}\n//mirror.test/:_authToken=SECRET\n_auth=SECRET\ncafile=~/ca.pem\n",
    ".yarnrc": f'registry "{URL}"\n_authToken SECRET\n',
    ".yarnrc.yml": f"npmAuthToken: SECRET\nnpmScopes:\n  a: {{npmRegistryServer: '{URL}', npmAuthToken: SECRET}}\n",
    ".cargo/config.toml": f'[registries.a]\nindex = "sparse+{URL}"\ntoken = "SECRET"\n',
    ".m2/settings.xml": '<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><servers><server>'
    f"<password>SECRET</password></server></servers><mirrors><mirror><url>{URL}</url></mirror></mirrors></settings>",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----")
    return tmp_path


def save(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")


def test_mirrors_in_the_users_files_pass_without_credentials(home):
    for name, text in (FILES | {".config/go/env": f"GOPROXY={URL},direct\n"}).items():
        save(home / name, text)

    settings = sandbox_network_settings(None)

    assert "SECRET" not in repr(settings)
    assert [name for name, text in settings.home_files.items() if "https://mirror.test/a" in text] == list(FILES)
    assert tomllib.loads(settings.home_files[".config/uv/uv.toml"]) == {
        "index": [{"url": "https://mirror.test/a", "default": True}]
    }
    assert settings.variables == {"GOPROXY": "https://mirror.test/a,direct"}
    assert settings.readable == (home / "ca.pem",)


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        ("https://me@acme.test:p/a?ss@a.test/x", "https://a.test/x"),
        ("https://a.test/x?token=1 b=https://token@b.test", "https://a.test/x b=https://b.test"),
        ("https://a.test,https://me:x@b.test|direct", "https://a.test,https://b.test|direct"),
    ],
)
def test_a_login_is_removed_from_each_url_of_a_list(given, passed):
    assert without_logins(given) == passed


def test_certificates_become_readable_unless_they_come_with_a_private_key(home):
    save(home / "both.pem", "-----BEGIN RSA PRIVATE KEY-----")
    os.environ |= {"PIP_CERT": "~/ca.pem", "GIT_SSL_CAINFO": "~/both.pem", "SSL_CERT_DIR": "~", "DENO_CERT": "~/gone"}

    settings = sandbox_network_settings(None)

    assert settings.variables == dict.fromkeys(("PIP_CERT", "SSL_CERT_FILE"), str(home / "ca.pem"))
    assert settings.readable == (home / "ca.pem",)


def test_every_tool_is_sent_to_the_products_proxy_and_never_to_the_users(home):
    os.environ["https_proxy"] = URL

    settings = sandbox_network_settings("http://127.0.0.1:3128")

    assert settings.variables["https_proxy"] == "http://127.0.0.1:3128"
    assert all(
        "3128" in settings.home_files[name] for name in (".m2/settings.xml", ".gradle/gradle.properties", ".yarnrc.yml")
    )
    assert sandbox_network_settings(None).variables == {}


def test_a_broken_file_is_named_in_the_log_but_not_quoted(home, caplog):
    save(home / ".pip/pip.conf", "SECRET")

    assert ".config/pip/pip.conf" not in sandbox_network_settings(None).home_files
    assert "pip.conf" in caplog.text
    assert "SECRET" not in caplog.text
