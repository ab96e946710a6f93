"""Chooses the demo's model and sandbox, and gives the settings for the demo's home."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from a2d2.adapters.models.routes import routes_for
from a2d2.adapters.network.variables import network_variables
from a2d2.adapters.sandbox.check import check_sandbox
from a2d2.adapters.temporal.embedded.privacy import must_be_open, why_not_private
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem
from a2d2.interfaces.cli.terminal import tell, warn
from a2d2.interfaces.demo.provider import scripted_provider


@contextmanager
def scripted_model(home: Home) -> Iterator[dict[str, Any]]:
    """Yields settings for the scripted model. It reads none of the user's, and can run without a sandbox."""
    tell("The model is SCRIPTED, so it needs no key.\nAll else is real: Temporal, the worker, git and the tests.")
    sandbox = {}
    try:
        asyncio.run(check_sandbox(load_settings(home).sandbox))
    except Problem as problem:
        sandbox = {"kind": "none"}
        warn("There is no working sandbox here, so the script's few commands run without one. Your own tasks need it:")
        tell(str(problem), "dim")
    temporal = _temporal_settings()
    with scripted_provider() as settings:
        yield settings | {"sandbox": sandbox, "temporal": temporal}


@contextmanager
def real_model(route: str) -> Iterator[dict[str, Any]]:
    """Yields settings with the user's providers and sandbox. They are checked here, so errors name their files."""
    home = Home.locate()
    settings, secrets = load_settings(home), Secrets(home)
    (usable,) = routes_for("ceo", settings, secrets, route=route)
    asyncio.run(check_sandbox(settings.sandbox))
    must_be_open(home, settings.temporal)
    if variable := usable.provider.key_variable(secrets.get, usable.model):
        os.environ[variable] = secrets.get(variable) or ""  # the service inherits it, and no copy is written down
    os.environ.update(network_variables())  # the demo's own home has no .env
    tell(f"The model is {route}. Its calls are real, and so is what they cost.")
    own = {"model": route, "temporal": {"accept_open_server": settings.temporal.accept_open_server}}
    unset = {"providers": {name: {"base_url"} for name, provider in settings.providers.items() if provider.external}}
    yield settings.model_dump(mode="json", include={"providers", "models", "sandbox"}, exclude=unset) | own


def _temporal_settings() -> dict[str, bool]:
    if not why_not_private():
        return {}
    warn(
        "Here the demo's Temporal server cannot be kept from this machine's other users. "
        "For your own tasks, `a2d2 up` says why and what to do."
    )
    return {"accept_open_server": True}
