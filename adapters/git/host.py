"""Git outside the sandbox: only for repositories that the model cannot write to."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from a2d2.domain.errors import Problem, Unavailable

TIMEOUT_SECONDS = 3600
# Set when a2d2 is started from a git hook or alias, these would point git at another repository.
LOCATORS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"}
DURABLE = ("-c", "core.fsync=committed,reference", "-c", "core.fsyncMethod=batch")
"""By default git syncs neither loose objects nor refs, so a power cut could lose a commit that the workflow names."""


@dataclass(frozen=True)
class GitResult:
    exit_code: int
    data: bytes
    complaint: str

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace").removesuffix("\n")


async def run_git(
    *arguments: str | Path, env: Mapping[str, str] = {}, stdin: bytes = b"", stdout: IO[bytes] | None = None
) -> GitResult:
    inherited = {name: value for name, value in os.environ.items() if name not in LOCATORS}
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *(word.encode(errors="surrogateescape") if isinstance(word, str) else word for word in arguments),
            stdin=asyncio.subprocess.PIPE,
            stdout=stdout or asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            # Failures are told apart by their English wording.
            env={**inherited, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", **env},
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Problem("git is not on PATH. Install it, then try again.") from None
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            data, complaint = await process.communicate(stdin)
    except TimeoutError:
        raise Unavailable(f"git did not finish within {TIMEOUT_SECONDS // 60} minutes.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
    return GitResult(await process.wait(), data or b"", complaint.decode(errors="replace").strip())


async def git_folder(checkout: str) -> Path:
    """The .git folder that the user's checkout shares with its other work trees."""
    reply = await run_git("-C", checkout, "rev-parse", "--path-format=absolute", "--git-common-dir")
    if reply.exit_code:
        raise Problem(f"git cannot read {checkout}: {reply.complaint}")
    return Path(reply.text)
