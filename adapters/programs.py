"""Programs that pip cannot install: taken from PATH, else installed once from conda-forge into the user's cache."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

from a2d2.config.files import take_lock
from a2d2.domain.errors import Problem, Unavailable

PACKAGES = {
    "temporal": "temporalio-cli",
    "bwrap": "bubblewrap",
    "git-lfs": "git-lfs",
    "gitea": "gitea",
    "llama-server": "llama.cpp",
    "postgres": "postgresql",
}
COMPLETE_MARK = ".complete"
LOCK_POLL_SECONDS = 0.1
MAX_CAUSE_CHARACTERS = 4000


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "a2d2"
    return Path(os.environ.get("A2D2_CACHE") or default).expanduser().resolve()


def ensure_program(name: str) -> Path:
    """The program's absolute path. The first call on a machine may block for as long as a download takes."""
    if found := shutil.which(name):
        return Path(found).absolute()
    return ensure_from_conda(name)


def ensure_from_conda(name: str, version: str | None = None) -> Path:
    prefix = cache_folder() / "programs" / (f"{name}-{version.replace('.', '-')}" if version else name)
    program = prefix / "bin" / name
    if not (is_complete(prefix) and program.exists()):
        print(f"Installing {name} from conda-forge into {prefix} (only this once)...", file=sys.stderr)
        # On a thread, since the caller may be inside an event loop.
        installing = install_prefix(prefix, [PACKAGES[name] + (f"=={version}" if version else "")], must_have=program)
        try:
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, installing).result()
        except Problem as problem:
            raise Problem(f"{problem}\nOr install {name} yourself and put it on your PATH.") from None
    return program


def is_complete(prefix: Path) -> bool:
    return (prefix / COMPLETE_MARK).exists()


def open_lock(prefix: Path) -> IO[str]:
    """The file that whoever installs or removes the prefix must lock."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    return prefix.with_suffix(".lock").open("w")


def clear_prefix(prefix: Path) -> None:
    (prefix / COMPLETE_MARK).unlink(missing_ok=True)  # first, so that a crash leaves nothing that looks complete
    shutil.rmtree(prefix, ignore_errors=True)


async def install_prefix(
    prefix: Path,
    specs: Sequence[str],
    on_output: Callable[[bytes], None] | None = None,
    must_have: Path | None = None,
) -> None:
    """Installs the packages, unless another process does so first. Without `on_output`, progress goes to stderr."""
    with open_lock(prefix) as lock:
        while not take_lock(lock, wait=False):  # polled, since a thread that waits for a lock cannot be cancelled
            await asyncio.sleep(LOCK_POLL_SECONDS)
        if is_complete(prefix) and (must_have or prefix).exists():
            return
        # Conda writes the prefix into the files, so they cannot be made elsewhere and moved: a mark says "complete".
        await asyncio.to_thread(clear_prefix, prefix)
        status, cause = await _run_installer(prefix, specs, lock, on_output)
        if status:
            cause = cause or f"the installer ended with status {status}"
            failure = f"Could not install {', '.join(specs)} from conda-forge: {cause}"
            if status == os.EX_TEMPFAIL:
                raise Unavailable(f"{failure}\nCheck the network and try again.")
            raise Problem(failure)
        prefix.mkdir(exist_ok=True)
        (prefix / COMPLETE_MARK).touch()


async def _run_installer(
    prefix: Path, specs: Sequence[str], lock: IO[str], on_output: Callable[[bytes], None] | None
) -> tuple[int, str]:
    # In a process of its own, rattler can be stopped, and leaves no memory or threads behind.
    # That process shares the lock, so if it outlives us the next installer waits for it.
    installer = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "a2d2.adapters.conda", str(prefix), str(cache_folder() / "conda"), *specs),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if on_output else None,
        pass_fds=[lock.fileno()],
    )

    async def pass_on_progress() -> None:
        while on_output and installer.stderr and (chunk := await installer.stderr.read(65536)):
            on_output(chunk)

    try:
        assert installer.stdout
        cause, _ = await asyncio.gather(installer.stdout.read(), pass_on_progress())
        return await installer.wait(), cause.decode(errors="replace").strip()[:MAX_CAUSE_CHARACTERS]
    finally:
        if installer.returncode is None:
            with suppress(ProcessLookupError):
                installer.kill()
            await installer.wait()
