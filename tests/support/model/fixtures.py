import pytest

from tests.support.model.server import ModelServer


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as server:
        yield server
