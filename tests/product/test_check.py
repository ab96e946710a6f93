"""`a2d2 check` and `a2d2 init`, in real checkouts, with no service, token or key."""

import json

import pytest

from a2d2.adapters.environment.cache import entries
from a2d2.config.loading import load_settings
from a2d2.config.projects import project_folder
from a2d2.domain.forge.refs import Repository
from tests.support.installed import A2d2
from tests.support.model.answers import call, in_order
from tests.support.people import commit, git
from tests.support.saving import put

SHOP = Repository(kind="github", url="https://github.com", owner="acme", name="shop")
PYTHON_PROJECT = {
    "pyproject.toml": """
[project]
name = "shop"
version = "1"
description = "A shop."
[dependency-groups]
test = ["pytest"]
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
""",
    "src/shop/__init__.py": '"""Shop."""\nTOTAL = 1\n',
    "tests/test_total.py": "import shop\ndef test_total():\n    assert shop.TOTAL == 1\n",
}


@pytest.fixture
def a2d2(tmp_path):
    with A2d2(tmp_path / "a folder 文档") as a2d2:
        yield a2d2


def checkout(a2d2, files, name="shop", remote="git@github.com:acme/shop.git"):
    (folder := a2d2.folder / name).mkdir()
    git(folder, "init", "-b", "main")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    if files:
        commit(folder, files)
    return folder


@pytest.mark.slow
def test_a_python_project_is_set_up_once_and_checked_at_each_commit_and_init_writes_its_recipe(a2d2):
    folder = checkout(a2d2, PYTHON_PROJECT)
    settings = put(folder / ".a2d2/config.yaml", b"\xef\xbb\xbfreviews: always  # mine\r\n")

    cold = a2d2.run("check", "--json", cwd=folder / "src")
    a2d2.run("init", cwd=folder)
    commit(folder, {"src/shop/__init__.py": "TOTAL = 2\n"})
    warm = a2d2.run("check", "--json", cwd=folder, check=False)

    first, second = json.loads(cold.stdout), json.loads(warm.stdout)
    assert "1 passed" in cold.stderr
    assert (first["passed"], first["cached"], first["source"]) == (True, False, "rules")
    assert (second["passed"], second["cached"], second["source"], warm.returncode) == (False, True, "settings", 1)
    assert "test_total" in second["tests_failed"][0]
    assert load_settings(a2d2.home, folder).workspace.setup == first["setup"]
    assert "reviews: always  # mine" in settings.read_text()
    assert not (folder / ".venv").exists()


def test_a_model_mends_a_recipe_only_if_there_is_one_to_ask(a2d2, model_server):
    folder = checkout(a2d2, {"tests/total.bats": "echo 1 test passed"})
    model = model_server.add(in_order(call("try_recipe", check=["sh tests/total.bats"])))

    unaided = a2d2.run("check", cwd=folder, check=False)
    a2d2.configure({"providers": model_server.providers})
    mended = a2d2.run("check", "--model", f"chat/{model.name}", cwd=folder)

    assert unaided.returncode == 1
    assert "a model would try to repair the recipe" in unaided.stderr
    assert "written by a model" in mended.stdout
    assert a2d2.json("check", cwd=folder)["check"] == "sh tests/total.bats"


def test_the_cache_is_bounded_and_clean_empties_it(a2d2):
    a2d2.configure({"machine": {"cache_gb": 0.0025}})
    settings = "workspace: {setup: 'head -c 1000000 /dev/urandom >tool.bin', check: 'wc -c tool.bin'}"
    folder = checkout(a2d2, {".a2d2/config.yaml": settings})

    for version in range(3):
        commit(folder, {"requirements.txt": f"tool=={version}"})
        assert not a2d2.json("check", cwd=folder)["cached"]

    assert len(entries(a2d2.home)) == 2
    assert a2d2.json("check", cwd=folder)["cached"]
    assert a2d2.json("clean")["freed_bytes"] > 2_000_000
    assert entries(a2d2.home) == []


def test_the_first_checkout_to_run_init_becomes_the_project_folder(a2d2):
    first, second = checkout(a2d2, {"README.md": ""}, "first"), checkout(a2d2, None, "second")

    said, said_later = (a2d2.run("init", cwd=folder) for folder in (first, second))

    assert "There is no check" in said.stdout
    assert load_settings(a2d2.home, first).workspace.finds_recipe
    assert project_folder(a2d2.home, SHOP) == first
    assert "has no commits" in said_later.stderr
    assert f"take their settings from {first}" in said_later.stderr


def test_init_leaves_a_recipe_of_the_users_alone(a2d2):
    folder = checkout(a2d2, PYTHON_PROJECT, remote=None)
    content = b"workspace: {check: make}  # mine\r\n"
    path = put(folder / ".a2d2/config.yaml", content)

    said = a2d2.run("init", cwd=folder).stderr

    assert path.read_bytes() == content
    assert "a2d2 start ISSUE.md" in said


@pytest.mark.parametrize("command", ["init", "check"])
def test_outside_a_checkout_it_says_where_to_run_it(a2d2, command):
    result = a2d2.run(command, check=False)

    assert result.returncode == 1
    assert "is not in a git checkout" in result.stderr
    assert not (a2d2.folder / ".a2d2").exists()


def test_init_shows_why_set_up_fails_and_writes_no_recipe(a2d2):
    folder = checkout(a2d2, {"pyproject.toml": "[project", "tests/test_total.py": ""})

    said = a2d2.run("init", cwd=folder)

    assert "pyproject.toml" in said.stderr
    assert "is not proved" in said.stderr
    assert load_settings(a2d2.home, folder).workspace.finds_recipe
