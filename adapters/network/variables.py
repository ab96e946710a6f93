"""The user's proxy and certificate variables: from the home's .env, else the environment. Read at each use."""

import os
from collections.abc import Mapping

from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem

PROXIES = ("https_proxy", "http_proxy", "all_proxy")
NO_PROXY = "no_proxy"
AUTHORITY_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
AUTHORITY_FOLDERS = "SSL_CERT_DIR"


class NetworkRefused(Problem):
    """A certificate is not trusted, or the proxy cannot be used as it is set. No wait mends either."""


def network_variables() -> dict[str, str]:
    """Those that are set, with the proxies' names in lower case."""
    both = network_variables_in(os.environ) | network_variables_in(Secrets(Home.locate()).saved())
    return {name: value for name, value in both.items() if value}


def network_variables_in(source: Mapping[str, str]) -> dict[str, str]:
    # As in curl and Python, a name in lower case wins, even with an empty value.
    proxies = {name: source.get(name, source.get(name.upper())) for name in (*PROXIES, NO_PROXY)}
    authorities = {name: source.get(name) for name in (*AUTHORITY_FILES, AUTHORITY_FOLDERS)}
    return {name: value.strip() for name, value in (proxies | authorities).items() if value is not None}
