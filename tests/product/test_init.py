"""`a2d2 init`, through the installed command, in real checkouts."""

import subprocess

import pytest

from a2d2.config.loading import load_settings
from a2d2.config.projects import project_folder
from a2d2.domain.refs import Repository
from tests.support.installed import A2d2
from tests.support.saving import put

SHOP = Repository(kind="github", url="https://github.com", owner="acme", name="shop")


@pytest.fixture
def a2d2(tmp_path):
    with A2d2(tmp_path / "a folder 文档") as a2d2:
        yield a2d2


def checkout(a2d2, name, remote="git@github.com:acme/shop.git"):
    folder = put(a2d2.folder / name / "go.mod", "module shop\n").parent
    subprocess.run(["git", "init", "-q", folder], check=True)
    if remote:
        subprocess.run(["git", "-C", folder, "remote", "add", "origin", remote], check=True)
    return folder


def test_init_writes_settings_and_the_first_checkout_becomes_the_project_folder(a2d2):
    first, second = checkout(a2d2, "first"), checkout(a2d2, "second")
    (first / "cmd").mkdir()

    said = a2d2.run("init", cwd=first / "cmd").stderr
    said_later = a2d2.run("init", cwd=second).stderr

    assert "workspace.check: go test ./..." in said
    assert load_settings(a2d2.home, first).workspace.check == "go test ./..."
    assert project_folder(a2d2.home, SHOP) == first
    assert f"take their settings from {first}" in said_later


def test_init_leaves_a_file_alone_and_proposes_what_it_lacks(a2d2):
    folder = checkout(a2d2, "shop", remote=None)
    content = b"workspace: {check: make}  # mine\r\n"
    path = put(folder / ".a2d2/config.yaml", content)

    said = a2d2.run("init", cwd=folder).stderr

    assert path.read_bytes() == content
    assert "workspace.setup is not set. This may suit: go mod download" in said
    assert "a2d2 start ISSUE.md" in said


def test_init_outside_a_checkout_says_where_to_run_it(a2d2):
    result = a2d2.run("init", check=False)

    assert result.returncode == 1
    assert "is not in a git checkout" in result.stderr
    assert not (a2d2.folder / ".a2d2").exists()


def test_init_names_a_manifest_that_it_cannot_read_and_writes_nothing(a2d2):
    folder = checkout(a2d2, "shop")
    put(folder / "package.json", "{,}")

    assert "package.json cannot be read" in a2d2.run("init", cwd=folder, check=False).stderr
    assert not (folder / ".a2d2").exists()
