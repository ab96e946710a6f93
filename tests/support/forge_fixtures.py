import pytest

from tests.support.gitea import running_gitea
from tests.support.github.site import running_github


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as site:
        yield site


@pytest.fixture
def github(tmp_path_factory):
    with running_github(tmp_path_factory.mktemp("github")) as site:
        yield site
