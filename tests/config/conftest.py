import pytest

from a2d2.config.home import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path.resolve() / "home")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "a project 文档"
    folder.mkdir()
    return folder
