"""A workspace as another machine can rebuild it: its notes, and a bundle of all that the base branch lacks."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.lfs import Pointer
from a2d2.adapters.git.shadow_repo import EMPTY_TREE, Ledger
from a2d2.adapters.git.state import Notes
from a2d2.domain.errors import Fault

MAX_BUNDLE_BYTES = 100_000_000


@dataclass(frozen=True)
class Packed:
    state: str
    bundle: bytes | None
    """None if nothing has changed."""
    patch: str
    whole: bool
    """Whether it has the work tree, or only the commits."""


async def pack(ledger: Ledger, notes: Notes, tree: str, author: Identity, *, limited: bool) -> tuple[str, bytes]:
    """One commit holds the tree, and has as its parents every commit that the notes name."""
    merge = [notes.merge.draft, notes.merge.theirs] if notes.merge else []
    parents = dict.fromkeys([notes.head, *notes.commits.values(), *notes.asides.values(), *merge])
    base = [notes.base, notes.base_tip or notes.base]
    if extras := await _extras(ledger, notes, await ledger.new_pointers([tree, *parents], beyond=base)):
        parents[await ledger.commit(await ledger.overlay(EMPTY_TREE, extras), [notes.base], "Extras\n", author)] = None
    tip = await ledger.commit(tree, list(parents), "Checkpoint\n", author)
    async with ledger.bundle(tip, beyond=base) as (file, ref):
        if limited and file.stat().st_size > MAX_BUNDLE_BYTES:
            raise Fault(f"its files take more than {MAX_BUNDLE_BYTES:,} bytes")
        state = {"notes": asdict(notes), "tree": tree, "tip": tip, "ref": ref}
        return json.dumps(state | {"extras": list(parents)[-1] if extras else None}), file.read_bytes()


async def _extras(ledger: Ledger, notes: Notes, pointers: set[Pointer]) -> dict[str, str]:
    """The contents that no commit of the task holds: new LFS objects, and edits in submodules."""
    held = filter(ledger.lfs.has, pointers)
    objects = {f"lfs/{pointer.oid}": await ledger.store(ledger.lfs.file(pointer)) for pointer in held}
    return objects | {f"submodules/{path}": entry for path, entry in notes.submodule_edits.items()}


def describes(state: str, notes: Notes, tree: str) -> bool:
    fields = json.loads(state)
    return (Notes.of(fields["notes"]), fields["tree"]) == (notes, tree)


async def unpack(bare: Bare, state: str, bundle: bytes) -> tuple[Notes, str]:
    """Into the bare repository, which must have the base branch. Returns the notes and the work tree's commit."""
    fields = json.loads(state)
    with TemporaryDirectory(dir=bare.path.parent, prefix=".checkpoint-") as folder:
        (file := Path(folder, "bundle")).write_bytes(bundle)
        await bare.take_bundle(file, fields["ref"], fields["tip"])
    if extras := fields.get("extras"):
        for oid, blob in (await bare.list_files(extras, "lfs")).items():
            with bare.lfs.adding(Pointer(oid, blob.size)) as stream:
                stream.write((await bare.read_files({oid: blob}))[oid])
    return Notes.of(fields["notes"]), fields["tip"]
