"""A recipe's conda-forge packages: one prefix in the user's cache for each set of them."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from a2d2.adapters.programs import COMPLETE_MARK, cache_folder, clear_prefix, install_prefix, open_lock
from a2d2.config.files import take_lock
from a2d2.domain.environment.recipe import digest
from a2d2.domain.errors import Problem


def packages_prefix(specs: Sequence[str]) -> Path:
    return cache_folder() / "packages" / digest(*sorted(set(specs)))


def is_installed(specs: Sequence[str]) -> bool:
    """Whether the prefix is complete. Asking counts as a use, which the time of its mark records."""
    try:
        os.utime(packages_prefix(specs) / COMPLETE_MARK)
    except FileNotFoundError:
        return False
    return True


async def install_packages(specs: Sequence[str], on_output: Callable[[bytes], None], timeout_seconds: float) -> Path:
    """Returns their prefix. Raises Problem if they cannot be solved or time runs out, and Unavailable in an outage."""
    prefix = packages_prefix(specs)
    if not is_installed(specs):
        try:
            async with asyncio.timeout(timeout_seconds):
                await install_prefix(prefix, specs, on_output)
        except TimeoutError:
            raise Problem(
                f"Installing {', '.join(specs)} from conda-forge took more than {timeout_seconds:g} seconds. "
                "Try again: finished downloads are kept."
            ) from None
    return prefix


def installed_prefixes() -> list[Path]:
    """Least recently used first. Those that an interrupted install left have no mark, and come before all others."""
    return sorted(filter(Path.is_dir, (cache_folder() / "packages").glob("*")), key=last_used)


def last_used(prefix: Path) -> float:
    try:
        return (prefix / COMPLETE_MARK).stat().st_mtime
    except FileNotFoundError:
        return 0


def remove_prefix(prefix: Path) -> None:
    """Removes it, unless it is being installed. The caller must know that no sandbox uses it."""
    with open_lock(prefix) as lock:
        if take_lock(lock, wait=False):
            clear_prefix(prefix)
