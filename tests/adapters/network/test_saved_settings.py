"""Proxy and certificate settings in the home's .env, where other parts of a2d2 meet them."""

import os
from unittest.mock import patch

import pytest

from a2d2.adapters.held_secrets import all_held
from a2d2.adapters.network.other_programs import variables_for_any_host
from a2d2.adapters.network.upstream import upstream_for_url
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from a2d2.interfaces.demo.models import real_model, scripted_model

PROXY = "http://ada:plum-orchard@proxy.example.invalid:3128"


@pytest.fixture
def home(tmp_path):
    others = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with patch.dict(os.environ, others | {"A2D2_HOME": str(tmp_path / "home")}, clear=True):
        Secrets(Home.locate()).save("https_proxy", PROXY)
        yield Home.locate()


def test_only_a_setting_with_a_login_is_a_secret(home):
    plain = {"NO_PROXY": "localhost", "http_proxy": "http://proxy:3128", "SSL_CERT_FILE": "/etc/ssl/cert.pem"}
    for name, value in (plain | {"OTHER": "quince-grove"}).items():
        Secrets(home).save(name, value)

    held = set(all_held(load_settings(home), Secrets(home)))

    assert held >= {PROXY, "quince-grove"}
    assert held.isdisjoint(plain.values())


def test_the_scripted_demo_installs_temporal_through_the_proxy(home):
    with scripted_model(home):
        assert variables_for_any_host()["no_proxy"] != "*"


def test_the_demos_own_home_reaches_a_real_model_through_the_proxy(home, tmp_path):
    with real_model("ollama/qwen3"):
        os.environ["A2D2_HOME"] = str(tmp_path / "demo")
        assert upstream_for_url("https://model.example.invalid").url == PROXY
