"""Finds the window that Ollama serves a model with. It drops the start of a longer prompt, and reports no error.

Its OpenAI protocol can neither set the window nor turn that off. /api/show gives only the window that the model was
trained for. The one in force depends on the server's settings and memory, and /api/ps has it once the model is loaded.
"""

from contextlib import suppress
from urllib.parse import urlsplit

from httpx2 import AsyncClient, Response, TransportError

from a2d2.adapters.models.routes import Route
from a2d2.domain.errors import Problem
from a2d2.domain.text.lazy_text import Stored

PORT = 11434
SMALLEST_WINDOW = 16_000
"""The prompt, the tools and one long result nearly fill a smaller one."""
ADVISED_WINDOW = 64_000


def runs_on_ollama(route: Route) -> bool:
    """Its cloud models do not count: they have their whole window."""
    address = urlsplit(route.provider.base_url)
    in_cloud = address.hostname == "ollama.com" or route.model.endswith((":cloud", "-cloud"))
    return (route.provider_name.startswith("ollama") or address.netloc.endswith(f":{PORT}")) and not in_cloud


def window_name(route: Route) -> Stored:
    """Where a task keeps the window that was found, for its status."""
    return Stored(stored=f"window/{route.name}/{route.context_window}")


async def served_window(route: Route, http: AsyncClient, key: str | None) -> int | None:
    """The window in force, or the user's own if that is smaller. None if the request itself will fail and say why."""
    root = route.provider.base_url.removesuffix("/v1")

    async def send(method: str, path: str, body: object = None) -> Response:
        headers = {"authorization": f"Bearer {key}"} if key else None
        # Past the subclass, which takes every request for a conversation.
        return await AsyncClient.send(http, http.build_request(method, root + path, json=body, headers=headers))

    try:
        listing = await send("GET", "/api/ps")
        if listing.is_success and _window_in(listing, route.model) is None:
            if not (await send("POST", "/api/generate", {"model": route.model})).is_success:  # no prompt: only load it
                return None
            listing = await send("GET", "/api/ps")
    except TransportError:
        return None
    if listing.is_server_error or listing.status_code in (401, 403, 429):
        return None
    return _usable(route, _window_in(listing, route.model))


def _window_in(listing: Response, model: str) -> int | None:
    names = {model.lower(), f"{model.lower()}:latest"}
    with suppress(ValueError, LookupError, TypeError):  # an older Ollama, or a proxy in front of it
        for loaded in listing.json()["models"]:
            if loaded["model"].lower() in names:
                return int(loaded["context_length"]) or None
    return None


def _usable(route: Route, served: int | None) -> int:
    own = route.context_window
    fix = f"Restart Ollama with OLLAMA_CONTEXT_LENGTH={ADVISED_WINDOW}"
    if served is None:
        if own:
            return own
        raise Problem(
            f"Ollama does not say what window it gives `{route.model}`, and cuts a longer prompt with no error. "
            f"{fix}, and give {route.name} the same `context_window` under `models`."
        )
    if served < min(own or SMALLEST_WINDOW, SMALLEST_WINDOW):
        raise Problem(
            f"Ollama gives `{route.model}` a window of {served:,} tokens and cuts a longer prompt with no error. "
            f"a2d2 needs at least {SMALLEST_WINDOW:,}. {fix}, or raise the context length in its app's settings. "
            "A `num_ctx` in the model's Modelfile overrides both."
        )
    return min(served, own or served)
