"""The models that a person can pick from: those in the settings, in the libraries' data, and in a provider's own list.

It is an aid, never a limit: any route of a known provider may be used.
"""

import shutil
from collections.abc import Mapping, Sequence
from functools import cache

import httpx
from pydantic import ValidationError

from a2d2.adapters.models import prices
from a2d2.adapters.models.efforts import efforts_of, has_listed_efforts
from a2d2.adapters.models.routes import Route, route_named
from a2d2.adapters.network.transport import NetworkTransport
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Price, Provider, Settings
from a2d2.domain.errors import Problem
from a2d2.domain.value import Value

TIMEOUT_SECONDS = 20
ANTHROPIC_VERSION = "2023-06-01"


class Entry(Value):
    route: str
    efforts: tuple[str, ...]
    efforts_are_listed: bool
    """False if no library knows the model's efforts. `efforts` is then all that its protocol has."""
    context_window: int | None
    price: Price | None


class _Served(Value):
    id: str


class _ServedList(Value):
    data: list[_Served] | None


def usable_providers(settings: Settings, secrets: Secrets) -> dict[str, Provider]:
    """The providers that have their key or need none. An external agent must be installed too."""
    return {
        name: provider
        for name, provider in settings.providers.items()
        if (not provider.key_variables or any(map(secrets.get, provider.key_variables)))
        and (not provider.external or shutil.which(provider.command[0]))
    }


def catalogue(settings: Settings, secrets: Secrets, served: Mapping[str, Sequence[str]]) -> list[str]:
    """Lists the usable providers' routes, the settings' own first. `served` is from `ask_provider`, by address."""
    providers = usable_providers(settings, secrets)
    own = [settings.model, *(each.route for listed in settings.roles.values() for each in listed), *settings.models]
    routes = [route for route in own if route and route.partition("/")[0] in providers]
    routes += (f"{name}/{model}" for name, it in providers.items() for model in it.default_models.values())
    for name, provider in providers.items():
        models = ["default"] if provider.external else served.get(provider.base_url) or _known(name, provider.base_url)
        routes += (f"{name}/{model}" for model in models)
    return [route for route in dict.fromkeys(routes) if route.partition("/")[2] and not any(map(str.isspace, route))]


def entry(name: str, settings: Settings) -> Entry:
    """Describes any route, in the catalogue or not."""
    route = route_named(name, None, settings)
    return Entry(
        route=name,
        efforts=efforts_for(route),
        efforts_are_listed=route.provider.external or has_listed_efforts(route.provider.api, route.model),
        context_window=route.context_window,
        price=route.rates,
    )


def efforts_for(route: Route) -> tuple[str, ...]:
    return () if route.provider.external else tuple(efforts_of(route.provider.api, route.model))


async def ask_provider(name: str, provider: Provider, secrets: Secrets) -> list[str]:
    """Asks a provider which models it serves. That costs nothing."""
    key = secrets.get(provider.api_key_env) if provider.api_key_env else None
    url, headers = f"{provider.base_url}/models", {"authorization": f"Bearer {key}"} if key else {}
    if provider.api == "anthropic":
        url = f"{provider.base_url.removesuffix('/v1')}/v1/models?limit=1000"
        headers = {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
    try:
        async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS, transport=NetworkTransport()) as client:
            response = (await client.get(url, headers=headers)).raise_for_status()
        return sorted(each.id for each in _ServedList.model_validate_json(response.content).data or ())
    except httpx.HTTPStatusError as error:
        code = error.response.status_code
        cause = "It refused the key" if key and code in (401, 403) else f"It answered with the status {code}"
    except (httpx.HTTPError, UnicodeError):
        cause = "It cannot be reached"
    except ValidationError:
        cause = "Its answer is no list of models"
    raise Problem(f"`{name}` did not list its models. {cause}. You can still type a route, as {name}/MODEL.")


@cache
def _known(name: str, base_url: str) -> tuple[str, ...]:
    """The models that pydantic-ai names, or else the price list's. That has retired and non-chat models too."""
    from pydantic_ai.models import known_model_names

    if (listed := prices.listed_provider(name, base_url)) is None:
        return ()
    prefix = f"{listed.id}:"
    named = tuple(each.removeprefix(prefix) for each in known_model_names() if each.startswith(prefix))
    return named or tuple(model.id for model in listed.models if model.context_window and not model.deprecated)
