"""Installs one conda-forge package, as a process: PACKAGE PREFIX CACHE. The cause of a failure goes to stdout."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import rattler


async def install(package: str, prefix: Path, cache: Path) -> None:
    gateway = rattler.Gateway(cache_dir=cache / "repodata", show_progress=sys.stderr.isatty())
    records = await rattler.solve(
        ["conda-forge"], [package], gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    package, prefix, cache = sys.argv[1:]
    status = 0
    try:
        asyncio.run(install(package, Path(prefix), Path(cache)))
    except Exception as error:  # rattler's errors share no base class
        print(error, flush=True)
        status = 1
    # Rattler's threads cannot be stopped, and now and then they crash an interpreter that is shutting down.
    os._exit(status)
