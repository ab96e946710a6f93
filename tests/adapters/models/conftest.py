import pytest
import yaml

from a2d2.adapters.models.chat import Chat
from a2d2.adapters.models.routes import routes_for
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from tests.support.model.server import PROVIDERS


@pytest.fixture
def secrets(tmp_path, monkeypatch):
    home = Home(tmp_path)
    for provider in load_settings(home).providers.values():
        if provider.api_key_env:
            monkeypatch.delenv(provider.api_key_env, raising=False)
    return Secrets(home)


@pytest.fixture
def configure(secrets):
    def configure(**settings):
        secrets.home.settings_file.write_text(yaml.safe_dump(settings, sort_keys=False))
        return load_settings(secrets.home)

    return configure


@pytest.fixture(params=PROVIDERS)
def provider(request):
    """Each of the three protocols in turn."""
    return request.param


@pytest.fixture
async def open_chat(model_server, configure, secrets):
    chats = []

    def open_chat(provider, model, *, effort=None, facts=None, waits=False, **changes):
        """`changes` go over the provider's settings. A packaged provider is moved to the scripted server."""
        route = f"{provider}/{model}"
        served = model_server.providers.get(provider, {"base_url": f"{model_server.url}/v1", "api_key_env": None})
        settings = configure(providers={provider: served | changes}, models={route: facts or {}})
        [found] = routes_for("ceo", settings, secrets, route=route, effort=effort)
        chats.append(Chat(found, secrets, system="You mend bugs.", cache_key="task/example.org/a/b/1", waits=waits))
        return chats[-1]

    yield open_chat
    for chat in chats:
        await chat.aclose()
