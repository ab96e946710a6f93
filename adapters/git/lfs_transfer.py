"""Moves LFS objects to and from a remote, by the batch API: git-lfs/git-lfs, docs/api/batch.md.

git-lfs itself would follow any URL that a repository or a server names, with the user's saved logins.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from pydantic import BaseModel, ValidationError

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git.host import git_folder
from a2d2.adapters.git.lfs import LfsStore, Pointer
from a2d2.adapters.git.remotes import http_client, remote_at, request, web_url
from a2d2.config.files import write_atomically
from a2d2.domain.errors import ContentRefused, Fault, Problem, Unavailable
from a2d2.domain.forge.push_refusals import tidy

BATCH_SIZE = 100
PARALLEL_DOWNLOADS = 8
MAX_REPLY_BYTES = 10_000_000
TOO_LARGE, INVALID = 413, 422  # GitHub and Gitea call an object over their limit invalid
JSON_HEADERS = {"Accept": "application/vnd.git-lfs+json", "Content-Type": "application/vnd.git-lfs+json"}


class Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class LfsRefusal(BaseModel):
    code: int = 0
    message: str = ""


class LfsAnswer(BaseModel):
    oid: str
    actions: dict[str, Action] | None = None
    error: LfsRefusal | None = None


class LfsBatch(BaseModel):
    objects: list[LfsAnswer]


def name_server(store: LfsStore, url: str) -> None:
    """Records `lfs.url` from the base branch's .lfsconfig, so that no commit of a task chooses the server."""
    write_atomically(store.path / "server", url.encode())


async def download(store: LfsStore, remote: Remote, pointers: Collection[Pointer]) -> None:
    """Downloads the objects that the remote has and the store lacks."""
    if not (wanted := [pointer for pointer in pointers if not store.has(pointer)]):
        return
    if remote.is_local:
        await asyncio.to_thread(store.copy_from, await _local_store(remote), wanted)
        return
    server, slots = await _server(store, remote), asyncio.Semaphore(PARALLEL_DOWNLOADS)

    async def get(pointer: Pointer, action: Action) -> None:
        async with slots, _act(client, server, "GET", action) as response:
            with store.adding(pointer) as stream:
                async for chunk in _limited(response, pointer.size):
                    stream.write(chunk)

    failures: list[BaseException] = []
    async with http_client() as client:
        async for answers in _batches(client, server, "download", wanted):
            actions = {pointer: (answer.actions or {}).get("download") for pointer, answer in answers.items()}
            downloads = (get(pointer, action) for pointer, action in actions.items() if action)
            failures += filter(None, await asyncio.gather(*downloads, return_exceptions=True))
    if failures:
        raise failures[0]


async def upload(store: LfsStore, remote: Remote, pointers: Collection[Pointer]) -> None:
    """Uploads the objects that the store has and the remote lacks."""
    if not (held := list(filter(store.has, pointers))):
        return
    if remote.is_local:
        await asyncio.to_thread((await _local_store(remote)).copy_from, store, held)
        return
    server = await _server(store, remote)
    async with http_client() as client:
        async for answers in _batches(client, server, "upload", held):
            for pointer, answer in answers.items():
                if answer.error:
                    kind = ContentRefused if answer.error.code in (TOO_LARGE, INVALID) else Problem
                    file = f"an LFS file of {pointer.size:,} bytes (sha256:{pointer.oid[:12]})"
                    raise kind(f"{server.url} refused {file}, so nothing was pushed: {tidy(answer.error.message)!r}")
                if action := (answer.actions or {}).get("upload"):
                    async with _act(client, server, "PUT", action, store.file(pointer)):
                        pass
                if action := (answer.actions or {}).get("verify"):
                    async with _act(client, server, "POST", action, json.dumps(pointer._asdict()).encode()):
                        pass


async def _local_store(remote: Remote) -> LfsStore:
    return LfsStore(await git_folder(remote.url) / "lfs")


async def _server(store: LfsStore, remote: Remote) -> Remote:
    file = store.path / "server"
    if file.exists() and (named := file.read_text()):
        url = web_url(named, remote)
        # The token must not be posted to just any page of the forge.
        is_endpoint = re.fullmatch(r"/[^/]+/[^/]+/info/lfs", url.removeprefix(remote.forge_url))
        return await remote_at(url, remote if is_endpoint else remote.but(authorization=""))
    return remote.but(url=f"{remote.url.removesuffix('.git')}.git/info/lfs")


async def _batches(
    client: httpx.AsyncClient, server: Remote, operation: str, pointers: list[Pointer]
) -> AsyncIterator[dict[Pointer, LfsAnswer]]:
    for start in range(0, len(pointers), BATCH_SIZE):
        asked = {pointer.oid: pointer for pointer in pointers[start : start + BATCH_SIZE]}
        body = json.dumps({"operation": operation, "objects": [each._asdict() for each in asked.values()]})
        async with _act(client, server, "POST", Action(href=f"{server.url}/objects/batch"), body.encode()) as response:
            data = b"".join([chunk async for chunk in _limited(response, MAX_REPLY_BYTES)])
        try:
            batch = LfsBatch.model_validate_json(data)
        except ValidationError:
            raise Problem(f"{server.url} does not answer as an LFS server does.") from None
        yield {asked[answer.oid]: answer for answer in batch.objects if answer.oid in asked}


@asynccontextmanager
async def _act(
    client: httpx.AsyncClient, server: Remote, method: str, action: Action, body: bytes | Path = b""
) -> AsyncIterator[httpx.Response]:
    headers = httpx.Headers({"POST": JSON_HEADERS, "PUT": {"Content-Type": "application/octet-stream"}}.get(method))
    # Gitea hands the token back as a header to send, whichever host the URL names.
    headers.update({name: value for name, value in (action.header or {}).items() if value != server.authorization})
    async with request(client, method, await remote_at(action.href, server), headers, body) as (response, _):
        said = f"The LFS server {server.url} answered {response.status_code}."
        if response.status_code in (408, 429, 500, 502, 503, 504):
            raise Unavailable(said)
        if response.status_code == TOO_LARGE and isinstance(body, Path):
            raise ContentRefused(f"{said} An LFS file of {body.stat().st_size:,} bytes is too large for it.")
        if not response.is_success:
            raise Problem(f"{said} Check that LFS is on there, within its quota, and open to the token.")
        yield response


async def _limited(response: httpx.Response, limit_bytes: int) -> AsyncIterator[bytes]:
    async for chunk in response.aiter_bytes():
        if (limit_bytes := limit_bytes - len(chunk)) < 0:
            raise Fault("The LFS server sent more than was asked for.")
        yield chunk
