"""The secrets that a2d2 holds, which are redacted wherever they turn up."""

from a2d2.adapters.forges.factory import held_tokens
from a2d2.adapters.models.routes import held_keys
from a2d2.adapters.network.variables import network_variables_in
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings


def all_held(settings: Settings, secrets: Secrets) -> list[str]:
    """The providers' keys, the MCP servers' variables, the forges' tokens and every saved secret."""
    for_servers = (variable for server in settings.mcp_servers.values() for variable in server.env)
    keys = filter(None, map(secrets.get, (*held_keys(settings, secrets), *for_servers)))
    return [*keys, *held_tokens(settings, secrets), *_saved_secrets(secrets)]


def _saved_secrets(secrets: Secrets) -> list[str]:
    """The file also holds network settings. One with no login, such as `no_proxy=localhost`, is ordinary text."""
    return [value for name, value in secrets.saved().items() if "@" in value or not network_variables_in({name: value})]
