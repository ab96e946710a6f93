"""Packs a workspace for another machine: its state, and a bundle of all that the base branch lacks."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.lfs import Pointer
from a2d2.adapters.git.shadow_repo import EMPTY_TREE, ShadowRepo
from a2d2.adapters.git.state import WorkspaceState
from a2d2.domain.errors import Fault

MAX_BUNDLE_BYTES = 100_000_000


@dataclass(frozen=True)
class Packed:
    description: str
    bundle: bytes | None
    """None if nothing has changed."""
    patch: str
    whole: bool
    """Whether it has the work tree, or only the commits."""


async def pack(
    shadow_repo: ShadowRepo, state: WorkspaceState, tree: str, author: Identity, *, limited: bool
) -> tuple[str, bytes]:
    """Packs the tree as one commit, whose parents are all the commits that the state names."""
    merge = [state.merge.draft, state.merge.theirs] if state.merge else []
    named = [state.head, state.shown, state.base, *state.commits.values(), *state.stashes.values(), *merge]
    # Not the commit that the task began at: a base that was changed since may lack it.
    parents, base = dict.fromkeys(named), state.bases[-1:]
    if extras := await _extras(shadow_repo, state, await shadow_repo.new_pointers([tree, *parents], beyond=base)):
        parents[
            await shadow_repo.commit(await shadow_repo.overlay(EMPTY_TREE, extras), [state.base], "Extras\n", author)
        ] = None
    tip = await shadow_repo.commit(tree, list(parents), "Checkpoint\n", author)
    async with shadow_repo.bundle(tip, beyond=base) as (file, ref):
        if limited and file.stat().st_size > MAX_BUNDLE_BYTES:
            raise Fault(f"its files take more than {MAX_BUNDLE_BYTES:,} bytes")
        description = {"notes": state.stored(), "tree": tree, "tip": tip, "ref": ref}
        return json.dumps(description | {"extras": list(parents)[-1] if extras else None}), file.read_bytes()


async def _extras(shadow_repo: ShadowRepo, state: WorkspaceState, pointers: set[Pointer]) -> dict[str, str]:
    """The contents that no commit of the task holds: new LFS objects, and edits in submodules."""
    held = filter(shadow_repo.lfs.has, pointers)
    objects = {f"lfs/{pointer.oid}": await shadow_repo.store(shadow_repo.lfs.file(pointer)) for pointer in held}
    return objects | {f"submodules/{path}": entry for path, entry in state.submodule_edits.items()}


def describes(description: str, state: WorkspaceState, tree: str) -> bool:
    fields = json.loads(description)
    return (WorkspaceState.of(fields["notes"]), fields["tree"]) == (state, tree)


async def unpack(bare: Bare, description: str, bundle: bytes) -> tuple[WorkspaceState, str]:
    """Unpacks into the bare repository, which must have the base. Returns the state and the work tree's commit."""
    fields = json.loads(description)
    with TemporaryDirectory(dir=bare.path.parent, prefix=".checkpoint-") as folder:
        (file := Path(folder, "bundle")).write_bytes(bundle)
        await bare.take_bundle(file, fields["ref"], fields["tip"])
    if extras := fields.get("extras"):
        for oid, blob in (await bare.list_files(extras, "lfs")).items():
            with bare.lfs.adding(Pointer(oid, blob.size)) as stream:
                stream.write((await bare.read_files({oid: blob}))[oid])
    return WorkspaceState.of(fields["notes"]), fields["tip"]
