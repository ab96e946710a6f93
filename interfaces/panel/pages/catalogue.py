"""The catalogue from which the Settings page picks candidates, and the test of a single one."""

import asyncio

from a2d2.adapters.models.candidates import Trial, parse_candidate, try_route
from a2d2.adapters.models.catalogue import Entry, ask_provider, catalogue, entry, usable_providers
from a2d2.adapters.models.routes import routes_for
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import UserSettings
from a2d2.interfaces.panel.routing import Client, Router

ENTRIES = 40

router = Router()

_served: dict[str, list[str]] = {}
"""What providers have said that they serve, by their addresses. It lasts as long as the panel's process."""


class Catalogue(Value):
    entries: tuple[Entry, ...]
    matches: int
    providers: tuple[str, ...]
    """Those that can be asked for their own list."""
    without_key: tuple[str, ...]
    note: str | None = None
    trouble: str | None = None


class Routes(Value):
    routes: tuple[str, ...]


class Asked(Value):
    provider: str
    search: str = ""


class Tested(Value):
    candidate: str
    """A route, and optionally a space and an effort."""


@router.page("/settings/catalogue", "settings/catalogue.html")
async def search_catalogue(tasks: Client, settings: UserSettings, search: str = "") -> Catalogue:
    """The first 40 routes that hold all the words. It asks no provider."""
    return await asyncio.to_thread(_search, settings, Secrets(tasks.home), search)


@router.action("/settings/catalogue", "settings/catalogue.html")
async def ask(tasks: Client, settings: UserSettings, form: Asked) -> Catalogue:
    """Asks a provider for its models, which then replace those in the libraries' data."""
    secrets = Secrets(tasks.home)
    provider = usable_providers(settings, secrets).get(form.provider)
    if provider is None or provider.external:
        raise NotFound(f"`{form.provider}` is no provider that can be asked. It may lack its key.")
    try:
        models = _served[provider.base_url] = await ask_provider(form.provider, provider, secrets)
    except Problem as problem:
        return (await search_catalogue(tasks, settings, form.search)).but(trouble=str(problem))
    note = f"`{form.provider}` serves {len(models):,} {'model' if len(models) == 1 else 'models'}."
    return (await search_catalogue(tasks, settings, form.search)).but(note=note)


@router.page("/settings/routes", "settings/routes.html")
async def routes(tasks: Client, settings: UserSettings) -> Routes:
    """All the catalogue's routes, for a box to suggest."""
    return Routes(routes=tuple(await asyncio.to_thread(catalogue, settings, Secrets(tasks.home), _served)))


@router.page("/settings/routes/{route:path}", "settings/efforts.html")
async def describe_route(settings: UserSettings, route: str) -> Entry:
    """A route's efforts, window and price, whether or not it is in the catalogue."""
    return await asyncio.to_thread(entry, route, settings)


@router.action("/settings/try", "settings/trial.html")
async def try_candidate(tasks: Client, settings: UserSettings, form: Tested) -> Trial:
    """Makes one tiny call. Nothing is saved."""
    secrets = Secrets(tasks.home)
    try:
        it = parse_candidate(form.candidate)
        found = await asyncio.to_thread(
            routes_for, "ceo", settings, secrets, route=it.route, effort=it.reasoning_effort
        )
    except Problem as problem:
        return Trial(outcome="error", cause=str(problem))
    return await try_route(found[0], settings, secrets)


def _search(settings: Settings, secrets: Secrets, search: str) -> Catalogue:
    words, usable = search.casefold().split(), usable_providers(settings, secrets)
    found = [it for it in catalogue(settings, secrets, _served) if all(word in it.casefold() for word in words)]
    return Catalogue(
        entries=tuple(entry(route, settings) for route in found[:ENTRIES]),
        matches=len(found),
        providers=tuple(name for name, it in usable.items() if not it.external),
        without_key=tuple(name for name, it in settings.providers.items() if name not in usable and not it.external),
    )
