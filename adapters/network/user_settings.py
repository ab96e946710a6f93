"""The user's certificate, mirror and proxy settings for a sandbox. Only named keys pass, and no login does."""

import os
from dataclasses import dataclass
from pathlib import Path

from a2d2.adapters.network.tool_files import Certificates, go_variables, tool_files, without_logins
from a2d2.adapters.network.trust import bundle_file, current_trust
from a2d2.adapters.network.variables import AUTHORITY_FILES

CERTIFICATE_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")
CERTIFICATES = (
    *CERTIFICATE_BUNDLES,
    *("SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "CARGO_HTTP_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "npm_config_cafile", "NPM_CONFIG_CAFILE", "YARN_HTTPS_CA_FILE_PATH", "DENO_CERT"),
    *("BUNDLE_SSL_CA_CERT", "COMPOSER_CAFILE", "HEX_CACERTS_PATH"),
)
OTHER_TOOLS_BUNDLES = ("PIP_CERT", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO")
MIRRORS = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"),
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INSECURE_HOST"),
    *("UV_PYTHON_INSTALL_MIRROR", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"),
    *("npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
    *("COREPACK_NPM_REGISTRY", "RUSTUP_DIST_SERVER", "RUSTUP_UPDATE_ROOT", "MVNW_REPOURL"),
)
PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
SANDBOX_LOOPBACK = "localhost,127.0.0.1,::1"


@dataclass(frozen=True)
class NetworkSettings:
    variables: dict[str, str]
    readable: tuple[Path, ...]
    """The certificate files and folders that the settings name."""
    home_files: dict[str, str]
    """The text of each file, by its path within the sandbox's home."""


def sandbox_network_settings(proxy_url: str | None) -> NetworkSettings:
    """The network settings for a sandbox. `proxy_url` is where it finds a2d2's proxy, if it has network."""
    certificates = Certificates()
    variables = {name: certificates.share(os.environ.get(name, "")) for name in CERTIFICATES}
    # a2d2 may install with uv where the user has set up only pip, and uv reads none of the other names.
    variables["SSL_CERT_FILE"] = next(filter(os.path.isfile, map(variables.__getitem__, CERTIFICATE_BUNDLES)), "")
    variables |= {name: without_logins(os.environ.get(name, "")) for name in MIRRORS} | go_variables()
    if proxy_url:
        variables |= dict.fromkeys(PROXY_VARIABLES, proxy_url) | dict.fromkeys(
            ("no_proxy", "NO_PROXY"), SANDBOX_LOOPBACK
        )
        if current_trust().added:  # the user's file alone would replace the system's authorities
            unset = [name for name in OTHER_TOOLS_BUNDLES if not variables[name]]
            variables |= dict.fromkeys((*AUTHORITY_FILES, *unset), certificates.share(str(bundle_file())))
        variables["NODE_USE_ENV_PROXY"] = "1"  # for Node's own fetch, and so for Corepack
        # uv trusts only its built-in roots otherwise, and not a company's. Older versions know only the second name.
        for name in ("UV_SYSTEM_CERTS", "UV_NATIVE_TLS"):
            variables[name] = variables[name] or "1"
    files = tool_files(proxy_url, certificates)
    return NetworkSettings({name: value for name, value in variables.items() if value}, certificates.paths, files)
