"""A task whose model is behind a private certificate authority."""

from contextlib import AsyncExitStack

import yaml

from tests.support.network import Authority, serving
from tests.support.product import REST


def test_an_untrusted_model_blocks_with_a_fix_that_needs_no_restart(service, model_server, tmp_path):
    authority, servers = Authority(tmp_path), AsyncExitStack()
    https = serving(None, model_server.server_port, authority.server_context("localhost"))
    port = service.complete(servers.enter_async_context(https))
    settings = yaml.safe_load(service.home.settings_file.read_text())
    settings["providers"]["chat"]["base_url"] = f"https://localhost:{port}/v1"
    service.configure(settings)
    try:
        task = service.start(REST)
        task.until("blocked")
        assert "SSL_CERT_FILE=" in task.run("status").stdout

        service.save_secret("SSL_CERT_FILE", str(authority.file))
        task.run("resume")
        task.rests(1)
    finally:
        service.complete(servers.aclose())
