import os
from datetime import UTC, datetime

import pytest

from a2d2.adapters.git.bare import open_bare
from a2d2.adapters.git.workspace import open_workspace
from a2d2.adapters.programs import cache_folder
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.task.assignment import Assignment
from tests.adapters.workspace.origin import Origin


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    monkeypatch.setenv("A2D2_CACHE", str(cache_folder()))
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "A2D2_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def home(user_home):
    home = Home(user_home / ".a2d2")
    home.create()
    return home


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path / "the origin")
    origin.commit({"app.py": "one\n", "lock.txt": "1\n", ".gitignore": "*.log\n"})
    return origin


@pytest.fixture
def bare(home, origin):
    return open_bare(home, origin.repository)


@pytest.fixture
async def base(bare, origin):
    return await bare.fetch(origin.remote, "main")


@pytest.fixture
async def open_with(home, origin):
    """Opens the one task's workspace, as a new worker would, with these sandbox settings."""
    opened = []

    def open_with(path=os.defpath, **sandbox):
        settings = load_settings(home)
        settings = settings.model_copy(update={"sandbox": settings.sandbox.model_copy(update=sandbox)})
        assignment = Assignment(
            id="task",
            ref=IssueRef(repository=origin.repository, number=1),
            run=1,
            url="",
            branch="a2d2/issue-1",
            base="release/开发",
            author_name="Test Author",
            author_email="author@example.com",
            path=path,
            machine="here",
            started_at=datetime.now(UTC),
        )
        opened.append(open_workspace(home, settings, assignment))
        return opened[-1]

    yield open_with
    for workspace in opened[:1]:
        await workspace.stop()


@pytest.fixture
async def workspace(open_with, base):
    workspace = open_with()
    await workspace.create(base)
    return workspace
