"""Reads the files of a commit that tools know by name, such as AGENTS.md, in any letter case."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from a2d2.adapters.git.bare import MAX_FILE_BYTES, Bare, Blob


async def read_named(bare: Bare, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """Returns the text of those that exist, in the order given. A link or a copy of an earlier one is left out."""
    folders = {f"{PurePosixPath(path).parent}/" for path in paths}
    listed = (await bare.git("ls-tree", "-z", "--name-only", commit, "--", *folders)).text.split("\0")
    present = [name for path in paths for name in listed if name.lower() == path.lower()]
    if not present:
        return {}
    wanted = "".join(f"{commit}:{name}\n" for name in present).encode()
    found = await bare.git("cat-file", "--batch-check", "--follow-symlinks", stdin=wanted)
    # A link that leads nowhere in the commit gets two lines, and neither names a blob.
    rows, blobs = iter(found.text.split("\n")), dict[str, Blob]()
    for name in present:
        match next(rows).split():
            case [id, "blob", size] if int(size) <= MAX_FILE_BYTES and Blob(id, int(size)) not in blobs.values():
                blobs[name] = Blob(id, int(size))
            case ["symlink" | "dangling" | "loop" | "notdir", _]:
                next(rows)
    contents = await bare.read_files(blobs)
    texts = {name: data.decode("utf-8-sig", errors="replace").replace("\0", "") for name, data in contents.items()}
    return {name: "\n".join(text.splitlines()).strip() for name, text in texts.items() if text.strip()}
