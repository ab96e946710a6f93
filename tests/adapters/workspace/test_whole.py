"""Tags, submodules and LFS content, from a local checkout."""

import asyncio
import shutil
from dataclasses import replace
from hashlib import sha256

import pytest

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.whole import fetch_whole, missing_parts
from a2d2.adapters.git.work_tree import Undeliverable
from a2d2.adapters.git.workspace import Workspace
from tests.adapters.workspace.origin import Origin, bash, git
from tests.support.people import LFS_ATTRIBUTES, lfs_pointer, link_submodule

SUBMODULE = ("-c", "protocol.file.allow=always", "submodule", "--quiet")
STATUS = "git status --porcelain"


async def fetch(bare, origin):
    commit = await bare.fetch(origin.remote, "main")
    assert await fetch_whole(bare, origin.remote, commit) == ()
    return commit


async def merge_base(workspace, bare, origin, kept):
    options = {"pushed": None, "branch_tip": None, "take_base": True, "leave_conflicts": True, "signoff": False}
    return (await workspace.sync(kept, base_commit=kept, base_tip=await fetch(bare, origin), **options)).kept


def beside(workspace, name, bare):
    sandbox = replace(workspace.sandbox, folder=workspace.sandbox.folder.with_name(name))
    return Workspace(sandbox, bare, workspace._branch)


def commit_lfs(origin, files):
    for data in files.values():
        oid = sha256(data).hexdigest()
        (file := origin.path / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid).parent.mkdir(parents=True)
        file.write_bytes(data)
    origin.commit({".gitattributes": LFS_ATTRIBUTES} | {name: lfs_pointer(data) for name, data in files.items()})


@pytest.fixture
def library(origin, tmp_path):
    """The origin's submodule at `vendor/my lib`, which has its own at `inner`."""
    inner, library = Origin(tmp_path / "inner"), Origin(tmp_path / "library")
    inner.commit({"deep.txt": "deep\n"})
    library.git(*SUBMODULE, "add", "../inner", "inner")
    library.commit({"lib.txt": "first\n", "old.txt": "old\n"})
    library.git("tag", "--message=Release", "v3")
    origin.git(*SUBMODULE, "add", "../library", "vendor/my lib")
    origin.git(*SUBMODULE, "update", "--init", "--recursive")
    origin.commit({})
    return library


@pytest.fixture
async def whole(open_with, bare, origin):
    async def create():
        workspace = open_with()
        await workspace.create(base := await fetch(bare, origin))
        return workspace, base

    return create


async def test_the_clone_has_the_tags_of_its_history_as_they_are_upstream(whole, bare, origin):
    origin.git("tag", "--message=Release", "v1.0")
    origin.git("tag", "light")
    origin.git("tag", "elsewhere", origin.git("commit-tree", "-m", "Apart", "HEAD^{tree}"))
    origin.commit({"app.py": "two\n"})
    workspace, base = await whole()
    assert await bash(workspace, "git tag; git describe --abbrev=0") == "light\nv1.0\nv1.0\n"

    origin.git("tag", "--delete", "light")
    origin.git("tag", "--force", "--message=Again", "v1.0")
    await merge_base(workspace, bare, origin, base)
    assert await bash(workspace, "git tag; git describe; git fsck --no-dangling") == "v1.0\nv1.0\n"


async def test_a_clone_made_without_the_other_parts_gains_them_when_it_is_next_kept(library, open_with, bare, origin):
    origin.git("tag", "v1")
    workspace, base = open_with(), await bare.fetch(origin.remote, "main")
    await workspace.create(base)
    await asyncio.gather(fetch(bare, origin), fetch(bare, origin))

    assert await workspace.keep(base, "Nothing", signoff=False) == base
    assert await bash(workspace, "git tag; cat vendor/*/inner/deep.txt") == "v1\ndeep\n"


async def test_submodules_are_checked_out_and_survive_a_copy_and_a_broken_git(library, whole, bare, tmp_path):
    workspace, base = await whole()
    look = f"git submodule update --init --recursive && {STATUS} && git submodule status --recursive"
    seen = await bash(workspace, look)
    assert [(line[0], line[42:].partition(" (")[0]) for line in seen.splitlines()] == [
        (" ", "vendor/my lib"),
        (" ", "vendor/my lib/inner"),
    ]
    assert "(v3)" in seen
    files = (file for file in workspace.clone.rglob("*") if file.is_file())
    assert not [file for file in files if bytes(tmp_path) in file.read_bytes()]

    await (copy := beside(workspace, "copy", bare)).copy(workspace, base, base)
    await bash(workspace, "rm -rf .git vendor/*/inner/.git; echo junk > 'vendor/my lib/.git/HEAD'")
    assert await workspace.keep(base, "Nothing", signoff=False) == base
    assert await bash(workspace, look) == await bash(copy, look) == seen


async def test_an_edit_in_a_submodule_is_named_packed_and_set_aside_but_what_set_up_made_is_not(library, whole, bare):
    workspace, base = await whole()
    async with workspace.setting_up():
        await bash(workspace, "cd vendor/*; mkdir build; touch build/lib.o; echo configured > old.txt")
    assert not await workspace.undeliverable()
    assert await workspace.untracked() == ["vendor/my lib/build/"]
    assert await workspace.edited_by_set_up() == ["vendor/my lib/old.txt"]

    await bash(workspace, "cd vendor/*/inner; echo mine > deep.txt; touch new; git commit -qam Mine")
    assert await workspace.keep(base, "Nothing", signoff=False) == base
    assert await workspace.undeliverable() == Undeliverable(edited_submodules=("vendor/my lib/inner",))
    packed = await workspace.pack(base, unless=None, whole=True)
    assert (await workspace.pack(base, unless=packed.description, whole=True)).bundle is None
    await (moved := beside(workspace, "moved", bare)).restore(packed.description, packed.bundle)
    assert await bash(moved, "cat vendor/*/inner/{deep.txt,new}") == "mine\n"

    stashed = await workspace.stash(base, "review")
    assert "vendor/my lib/inner/new" in stashed.files
    assert not await workspace.undeliverable()
    show = f"git show '{stashed.ref}:vendor/my lib/inner/deep.txt'; cat vendor/*/inner/deep.txt vendor/*/old.txt"
    assert await bash(workspace, show) == "mine\ndeep\nconfigured\n"


async def test_a_merged_base_moves_a_submodule_or_replaces_it_and_edits_are_saved(library, whole, bare, origin):
    workspace, base = await whole()
    await bash(workspace, "cd vendor/*; echo mine > lib.txt")
    git(origin.path / "vendor/my lib", "rm", "--quiet", "old.txt")
    git(origin.path / "vendor/my lib", "commit", "--quiet", "--message=Drop")
    origin.commit({})

    kept = await merge_base(workspace, bare, origin, base)
    (ref,) = await workspace.stashes()
    look = f"{STATUS}; ls vendor/*; cat vendor/*/lib.txt; git show '{ref}:vendor/my lib/lib.txt'"
    assert await bash(workspace, look) == "inner\nlib.txt\nfirst\nmine\n"

    origin.git("rm", "--quiet", "--force", "vendor/my lib")
    origin.commit({"vendor/my lib/plain.txt": "plain\n"})
    await merge_base(workspace, bare, origin, kept)
    assert await bash(workspace, f"{STATUS}; ls -A vendor/*") == "plain.txt\n"


async def test_a_submodule_that_cannot_be_had_is_a_warning_until_it_can(library, bare, origin):
    origin.git(*SUBMODULE, "deinit", "--all")
    shutil.rmtree(origin.path / ".git/modules")
    link_submodule(origin.path, "trap", "./trap", library.git("rev-parse", "HEAD"), name="../../../library/.git")
    base = origin.commit({})
    await bare.fetch(origin.remote, "main")

    absent, trap = await fetch_whole(bare, origin.remote, base)
    assert "vendor/my lib is empty. Run `git submodule update" in absent
    assert "not a plain relative one" in trap
    origin.git(*SUBMODULE, "update", "--init", "--recursive", "vendor")
    assert await fetch_whole(bare, origin.remote, base) == missing_parts(bare, base) == (trap,)


async def test_a_file_written_into_a_submodule_that_is_missing_counts_as_an_edit(open_with, bare, origin):
    link_submodule(origin.path, "lib", "../lib", "1" * 40)
    origin.commit({})
    await (workspace := open_with()).create(await bare.fetch(origin.remote, "main"))
    assert not await workspace.undeliverable()

    await bash(workspace, "touch lib/mine")
    assert await workspace.undeliverable() == Undeliverable(edited_submodules=("lib",))


async def test_the_commit_that_a_task_began_at_is_made_whole_too(bare, origin):
    commit_lfs(origin, {"a.bin": b"first"})
    began = origin.git("rev-parse", "HEAD")
    commit_lfs(origin, {"a.bin": b"second"})

    await fetch_whole(bare, origin.remote, await bare.fetch(origin.remote, "main"), earlier=began)
    assert {file.read_bytes() for file in bare.lfs.path.glob("objects/*/*/*")} == {b"first", b"second"}


async def test_lfs_files_have_their_content_and_new_ones_are_committed_as_pointers(whole, bare, origin, tmp_path):
    commit_lfs(origin, {"data/a.bin": b"first"})
    workspace, base = await whole()
    assert await bash(workspace, f"touch data/a.bin; {STATUS}; cat data/a.bin") == "first"
    assert await workspace.keep(base, "Nothing", signoff=False) == base
    undo = "echo x > data/a.bin; cd data; git checkout -q HEAD -- . && git lfs pull && cat a.bin; ls ../.git/hooks"
    assert await bash(workspace, undo) == "first"

    await bash(workspace, "printf mine > b.bin")
    packed = await workspace.pack(base, unless=None, whole=True)
    other = Bare(tmp_path / "other.git")
    await fetch(other, origin)
    await (moved := beside(workspace, "moved", other)).restore(packed.description, packed.bundle)
    assert await bash(moved, "cat b.bin") == "mine"

    kept = await workspace.keep(base, "Add", signoff=False)
    await (fresh := beside(workspace, "fresh", bare)).create(kept)
    assert await bash(fresh, f"{STATUS}; cat b.bin; git show HEAD:b.bin") == "mine" + lfs_pointer(b"mine")
    await bare.push(origin.remote, kept, "fix")
    assert b"mine" in [file.read_bytes() for file in origin.path.glob(".git/lfs/objects/*/*/*")]

    commit_lfs(origin, {"data/a.bin": b"second"})
    kept = await merge_base(workspace, bare, origin, kept)
    await bash(workspace, "printf edit > data/a.bin; rm -rf .git")
    assert (await workspace.stash(kept, "review")).files == ("data/a.bin",)
    assert await bash(workspace, f"{STATUS}; cat data/a.bin") == "second"


async def test_an_lfs_file_with_no_content_stays_a_pointer_and_is_named(open_with, bare, origin):
    origin.commit({".gitattributes": LFS_ATTRIBUTES, "a.bin": lfs_pointer(b"lost"), "sample": lfs_pointer(b"no")})
    workspace, base = open_with(), await bare.fetch(origin.remote, "main")
    (warning,) = await fetch_whole(bare, origin.remote, base)
    await workspace.create(base)

    assert "content: a.bin." in warning
    assert await bash(workspace, f"{STATUS}; cat a.bin") == lfs_pointer(b"lost")
    assert await workspace.keep(base, "Nothing", signoff=False) == base


async def test_a_submodule_that_becomes_plain_files_keeps_them(library, whole, bare):
    workspace, base = await whole()
    await bash(workspace, "git rm -q --cached vendor/*; rm -rf vendor/*/{.git,inner}; git add vendor")
    kept = await workspace.keep(base, "Absorb", signoff=False)
    assert set(await bare.list_files(kept, "vendor/my lib")) == {".gitmodules", "lib.txt", "old.txt"}
    assert await bash(workspace, f"{STATUS}; cat vendor/*/lib.txt") == "first\n"
    assert not await workspace.undeliverable()
