"""The decorator that declares an activity, and the table from which a worker learns of every activity."""

import pkgutil
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from temporalio import activity

Function = TypeVar("Function", bound=Callable[..., Awaitable[Any]])

STARTUP_SECONDS = 8
NEEDS_OPTIONAL_PACKAGES = "a2d2.activities.agent.external"


@dataclass(frozen=True)
class Registration:
    function: Callable[..., Awaitable[Any]]
    needs_clone: bool
    long_lived: bool
    startup_seconds: float


_registrations: dict[str, Registration] = {}


def register(
    name: str, *, needs_clone: bool = True, long_lived: bool = False, startup_seconds: float = STARTUP_SECONDS
) -> Callable[[Function], Function]:
    """Declares an activity, which every worker then runs.

    name: Its name in Temporal. Histories hold it, so it never changes.
    needs_clone: On several machines, the task's clone is restored before it and checkpointed after it.
        False for one that changes no clone, and runs beside the workflow's steps or must not wait for a set-up.
    long_lived: It may last for days and leaves the home alone, so no backup waits for it and a shutdown cancels it.
        Only for a watch's polling, which `workers/interceptors/polling.py` checks in place of frequent heartbeats.
    startup_seconds: How long it counts against the limit on starting activities. Less for one that mostly waits.
    """

    def decorate(function: Function) -> Function:
        if name in _registrations:
            raise ValueError(f"Two activities are named {name}. Rename the new one.")
        _registrations[name] = Registration(function, needs_clone, long_lived, startup_seconds)
        return activity.defn(name=name)(function)

    return decorate


@cache
def all_activities() -> Mapping[str, Registration]:
    """Returns every activity by its name in Temporal. It imports this package's modules to find them."""
    _import_modules("a2d2.activities")
    return _registrations


def _import_modules(name: str) -> None:
    for module in pkgutil.iter_modules(getattr(import_module(name), "__path__", []), f"{name}."):
        if module.name != NEEDS_OPTIONAL_PACKAGES:
            _import_modules(module.name)
