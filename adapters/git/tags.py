"""A repository's tags. They are listed in a file, since tags move and the bare repository's refs never do."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from uuid import uuid4

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git.bare import FETCH, Bare
from a2d2.config.files import write_atomically

TAGS_FILE = "tags.json"
# What git-check-ref-format refuses, and names that are not UTF-8. A server can list any name.
BAD_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\\ufffd]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$")


class Tag(NamedTuple):
    ref: str
    id: str
    """Of the tag object if it is annotated, and otherwise of the commit."""
    commit: str


async def fetch_tags(bare: Bare, remote: Remote) -> None:
    """Records the remote's tags on the commits that are here. Other tags would bring in other branches' history."""
    listing = await bare.call(remote, "ls-remote", "--tags", "--", remote.url)
    ids = {ref: id for id, _, ref in (line.partition("\t") for line in listing.text.split("\n") if line)}
    tags = [Tag(ref, id, ids.get(f"{ref}^{{}}", id)) for ref, id in sorted(ids.items()) if not BAD_REF.search(ref)]
    here = await _present(bare, (id for tag in tags for id in (tag.id, tag.commit)))
    tags = [tag for tag in tags if tag.commit in here]
    if absent := [tag for tag in tags if tag.id not in here]:
        folder = f"refs/tagged/{uuid4().hex}"
        refspecs = "".join(f"{tag.ref}:{folder}/{number}\n" for number, tag in enumerate(absent))
        await bare.call(remote, FETCH[0], "--stdin", *FETCH[1:], remote.url, stdin=refspecs.encode())
        here |= await _present(bare, (tag.id for tag in absent))  # one may have moved meanwhile
    if (tags := [tag for tag in tags if tag.id in here]) != known_tags(bare):
        write_atomically(bare.path / TAGS_FILE, json.dumps(tags).encode())


def known_tags(bare: Bare) -> list[Tag]:
    file = bare.path / TAGS_FILE
    return [Tag(*fields) for fields in json.loads(file.read_bytes())] if file.exists() else []


async def reachable_tags(bare: Bare, tags: Sequence[Tag], commits: Sequence[str]) -> list[Tag]:
    history = await bare.history(commits)
    return [tag for tag in tags if tag.commit in history]


async def _present(bare: Bare, ids: Iterable[str]) -> set[str]:
    if not (lines := "".join(f"{id}\n" for id in ids)):
        return set()
    reply = await bare.git("cat-file", "--batch-check=%(objectname)", stdin=lines.encode())
    return {line for line in reply.text.split("\n") if not line.endswith(" missing")}
