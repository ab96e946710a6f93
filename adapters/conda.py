"""Installs conda-forge packages, as a process: PREFIX CACHE SPEC...

Progress goes to stderr, and the cause of a failure to stdout.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.exceptions import FetchRepoDataError, GatewayError, InstallerError

from a2d2.adapters.network.other_programs import variables_for_any_host
from a2d2.adapters.network.socks_bridge import without_socks
from a2d2.adapters.network.trust import certificate_failure

CONDA_HOSTS = ("*.anaconda.org",)


class ProgressLines(rattler.InstallerReporter):
    def on_link_start(self, operation: int, package_name: str) -> int:
        sys.stderr.write(f"Installing {package_name}\n")
        return operation


async def install(specs: Sequence[str], prefix: Path, cache: Path) -> None:
    if any(set(spec) & set(":/[") for spec in specs):  # these would name another channel, a URL or a file
        raise ValueError("a package is a name with an optional version, such as nodejs=22")
    on_terminal = sys.stderr.isatty()
    gateway = rattler.Gateway(cache_dir=cache / "repodata", show_progress=on_terminal)
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=gateway,
        virtual_packages=rattler.VirtualPackage.detect(),
        add_pip_as_python_dependency=True,
    )
    await rattler.install(
        records,
        prefix,
        cache_dir=cache / "packages",
        execute_link_scripts=False,  # they would run outside the sandbox
        reporter=None if on_terminal else ProgressLines(),  # type: ignore[abstract]
    )


async def main(specs: Sequence[str], prefix: Path, cache: Path) -> None:
    async with without_socks(variables_for_any_host(), CONDA_HOSTS) as variables:  # rattler is built without SOCKS
        for name, value in variables.items():
            os.putenv(name, value)  # for rattler alone: a2d2's proxy must still find the user's in os.environ
        await install(specs, prefix, cache)


def is_outage(error: Exception) -> bool:
    # One class covers both a failed download and a full disk.
    is_download = isinstance(error, InstallerError) and "failed to fetch" in str(error) and "No space" not in str(error)
    return is_download or isinstance(error, GatewayError | FetchRepoDataError)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    prefix, cache, *specs = sys.argv[1:]
    status = 0
    try:
        asyncio.run(main(specs, Path(prefix), Path(cache)))
    except Exception as error:  # rattler's errors share no base class
        untrusted = certificate_failure("conda-forge", str(error))
        print(untrusted or error, flush=True)
        status = os.EX_TEMPFAIL if is_outage(error) and not untrusted else 1
    # Rattler's threads cannot be stopped, and now and then they crash an interpreter that is shutting down.
    os._exit(status)
