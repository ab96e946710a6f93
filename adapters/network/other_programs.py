"""The variables that give another program, such as git, the proxy and the authorities that a2d2's own clients use."""

from a2d2.adapters.network.trust import bundle_file, current_trust
from a2d2.adapters.network.upstream import Upstream, exemptions, is_exempt, split_url, upstream_of
from a2d2.adapters.network.variables import AUTHORITY_FILES, NO_PROXY, network_variables

BUNDLE_VARIABLES = (*AUTHORITY_FILES, "GIT_PROXY_SSL_CAINFO")


def variables_for_url(url: str) -> dict[str, str]:
    """For a program that reaches one host. It need not read no_proxy, which no two programs read alike."""
    scheme, destination = split_url(url)
    if is_exempt(destination):
        return _proxies(None, None, "*") | _authorities()
    upstream = upstream_of(scheme)
    # With no proxy, the program is left to any that its own settings name, such as git's http.proxy.
    return (_proxies(upstream, upstream, "") if upstream else {}) | _authorities()


def variables_for_any_host() -> dict[str, str]:
    exempt = exemptions()
    # Some programs know neither ranges nor a * among other entries.
    no_proxy = "*" if "*" in exempt else ",".join((*(entry.removeprefix("*") for entry in exempt), "127.0.0.1"))
    return _proxies(upstream_of("http"), upstream_of("https"), no_proxy) | _bundle(AUTHORITY_FILES)


def _proxies(http: Upstream | None, https: Upstream | None, no_proxy: str) -> dict[str, str]:
    urls = {"http_proxy": http.url if http else "", "https_proxy": https.url if https else ""}
    variables = urls | {"all_proxy": "", NO_PROXY: no_proxy}
    return variables | {name.upper(): value for name, value in variables.items()}


def _authorities() -> dict[str, str]:
    """With no variable set, a program keeps the store that it has, such as git's http.sslCAInfo."""
    named = [name for name in network_variables() if name in AUTHORITY_FILES]
    return _bundle(BUNDLE_VARIABLES if current_trust().added else tuple(named))


def _bundle(names: tuple[str, ...]) -> dict[str, str]:
    return dict.fromkeys(names, str(bundle_file()))
