import pytest

from tests.support.gitea import running_gitea


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as site:
        yield site
