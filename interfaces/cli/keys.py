"""Finds API keys that only the caller's shell has. The service outlives that shell, and may not have them."""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import BadCredentials
from a2d2.interfaces.cli.keyboard import confirm
from a2d2.interfaces.cli.terminal import interactive

T = TypeVar("T")


def offering_keys(home: Home, attempt: Callable[[], T]) -> T:
    """Makes the attempt. If it lacks a key that this shell has, offers to save that, and tries again."""
    while True:
        try:
            return attempt()
        except BadCredentials as refusal:
            if not (variables := only_in_shell(home, refusal.variables)):
                raise
            if not offer_to_save(home, variables):
                raise BadCredentials(f"{refusal}\n{unsaved(home, variables)}") from None


def only_in_shell(home: Home, variables: Iterable[str]) -> list[str]:
    saved = Secrets(home).saved()
    return [variable for variable in dict.fromkeys(variables) if os.environ.get(variable) and variable not in saved]


def offer_to_save(home: Home, variables: list[str]) -> bool:
    """Offers to save the keys in the home's .env. Returns whether they were saved."""
    question = f"Only this shell has {', '.join(variables)}. Save to {home.secrets_file}, for the service to use?"
    if not (interactive() and confirm(question, default=True)):
        return False
    for variable in variables:
        Secrets(home).save(variable, os.environ[variable])
    return True


def unsaved(home: Home, variables: list[str]) -> str:
    return (
        f"Only this shell has {', '.join(variables)}, so a service started from elsewhere has to do without. "
        f"Add a line such as {variables[0]}=… to {home.secrets_file}"
    )
