"""Programs that pip cannot install: taken from PATH, else installed once from conda-forge into the user's cache."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from a2d2.domain.errors import Problem

PACKAGES = {
    "temporal": "temporalio-cli",
    "bwrap": "bubblewrap",
    "gitea": "gitea",
    "llama-server": "llama.cpp",
    "postgres": "postgresql",
}


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "a2d2"
    return Path(os.environ.get("A2D2_CACHE") or default).expanduser().resolve()


def ensure_program(name: str) -> Path:
    """The program's absolute path. The first call on a machine may block for as long as a download takes."""
    if found := shutil.which(name):
        return Path(found).absolute()
    return ensure_from_conda(name)


def ensure_from_conda(name: str) -> Path:
    prefix = cache_folder() / "programs" / name
    if not _is_installed(name, prefix):
        _install(name, prefix)
    return prefix / "bin" / name


def _is_installed(name: str, prefix: Path) -> bool:
    return (prefix / ".complete").exists() and (prefix / "bin" / name).exists()


def _install(name: str, prefix: Path) -> None:
    print(f"Installing {name} from conda-forge into {prefix} (only this once)...", file=sys.stderr)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_installed(name, prefix):
            return
        # Conda writes the prefix into the files, so they cannot be made elsewhere and moved: a mark says "complete".
        shutil.rmtree(prefix, ignore_errors=True)
        # In a process of its own, rattler leaves no memory or threads behind and needs no event loop of the caller's.
        # That process shares the lock, so if it outlives us the next installer waits for it.
        installer = subprocess.run(
            [sys.executable, "-P", "-m", "a2d2.adapters.conda", PACKAGES[name], prefix, cache_folder() / "conda"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            pass_fds=[lock.fileno()],
        )
        if installer.returncode:
            cause = installer.stdout.strip() or f"the installer ended with status {installer.returncode}"
            raise Problem(
                f"Could not install {name} from conda-forge: {cause}\n"
                f"Check the network and try again, or install {name} yourself and put it on your PATH."
            )
        (prefix / ".complete").touch()
