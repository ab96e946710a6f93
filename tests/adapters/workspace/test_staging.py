"""What is kept is what git would commit for a person, and the rest is named."""

import pytest

from a2d2.adapters.git.work_tree import Undeliverable
from tests.adapters.workspace.origin import bash, git, set_up
from tests.adapters.workspace.test_syncing import Task
from tests.support.people import LFS_ATTRIBUTES, lfs_pointer, link_submodule


@pytest.fixture
def start(open_with, bare, origin):
    async def start():
        base, workspace = await bare.fetch(origin.remote, "main"), open_with()
        await workspace.create(base)
        return Task(workspace, bare, origin, base)

    return start


async def content(task, path):
    return (await task.bare.git("cat-file", "blob", f"{task.kept}:{path}")).data


async def test_force_added_files_are_kept_and_stay_tracked_until_they_are_removed(start, bare):
    task = await start()
    await bash(task.workspace, "touch {a,b,gone,ignored}.log c.pyc; git add -f a.log gone.log; git commit -qm Mine")
    await bash(task.workspace, "git add -f b.log; git add -fN c.pyc; rm gone.log; echo later >b.log")
    fingerprint = await task.workspace.fingerprint()
    first = await task.work("true")
    assert await bare.changed_files(task.base, first) == ["a.log", "b.log", "c.pyc"]
    assert await bare.changed_files(fingerprint, first) == []
    assert await content(task, "b.log") == b"later\n"

    second = await task.work("echo more >a.log; git rm -q --cached b.log app.py")
    assert git(bare.path, "diff", "--name-status", first, second) == "M\ta.log\nD\tb.log"
    assert await task.work("test -e b.log; rm .git/index") == second


async def test_a_stage_that_may_not_edit_has_its_staged_changes_stashed(start):
    task = await start()
    kept = await task.work("touch a.log; git add -f a.log")
    await bash(task.workspace, "touch b.log; git add -f b.log; git rm -q --cached a.log; git commit -qm Mine")
    assert (await task.workspace.stash(kept, "review")).files == ("a.log", "b.log")
    assert await task.work("test ! -e b.log") == kept
    assert await task.workspace.commit_message(kept, pushed=None) is None


async def test_a_staged_folder_may_become_a_link_and_a_staged_file_a_folder(start, bare):
    task = await start()
    await task.work("mkdir a; touch a/x b; git add .; rm -r a b; ln -s /etc a; mkdir b; touch b/y")
    assert await bare.changed_files(task.base, task.kept) == ["a", "b/y"]


async def test_a_mode_that_is_set_in_the_index_alone_is_kept(start, bare):
    task = await start()
    kept = await task.work("echo true >run.sh; git add --chmod=+x run.sh app.py")
    assert git(bare.path, "ls-tree", "--format=%(objectmode)", kept, "app.py", "run.sh") == "100755\n100755"
    assert await task.work("./run.sh") == kept


async def test_line_ends_are_converted_only_where_git_converts_them(start, origin):
    origin.commit({"edited": "a\r\n", "renormalized": "b\r\n"})
    task = await start()
    await task.work(
        r"echo '* text=auto' >.gitattributes; printf 'c\r\n' | tee new >>edited; git add .;"
        "git add --renormalize renormalized"
    )
    assert [await content(task, path) for path in ("edited", "new", "renormalized")] == [b"a\r\nc\r\n", b"c\n", b"b\n"]
    assert await task.workspace.changes(task.kept) == []


async def test_a_first_lfs_rule_makes_pointers_of_new_and_kept_files(start, bare, origin):
    task = await start()
    await task.work("printf old >old.bin")
    (task.workspace.clone / ".gitattributes").write_text(LFS_ATTRIBUTES)
    await task.work("printf new >new.bin; git add .; git commit -qm Mine")
    assert (await content(task, "old.bin")).decode() == lfs_pointer(b"old")
    assert (await content(task, "new.bin")).decode() == lfs_pointer(b"new")
    assert await bash(task.workspace, "git status -s; cat old.bin") == "old"
    await task.push()
    assert {file.read_bytes() for file in origin.path.glob(".git/lfs/objects/*/*/*")} == {b"old", b"new"}


async def test_a_nested_repository_is_named_unless_set_up_made_it_or_it_is_ignored(start):
    task = await start()
    make = "git init -q {0}; touch {0}/a; git -C {0} add a; git -C {0} -c user.name=A -c user.email=a@b commit -qm A"
    await bash(task.workspace, make.format("mine"))
    await set_up(task.workspace, make.format("dependency"))
    assert await task.work(f"{make.format('ignored.log')}; git add .") == task.base
    assert await task.workspace.undeliverable() == Undeliverable(nested_repositories=("mine",))

    await task.work("rm -rf mine/.git")
    assert await task.bare.changed_files(task.base, task.kept) == ["mine/a"]
    assert not await task.workspace.undeliverable()


async def test_a_submodule_moves_with_a_merged_base_and_any_other_move_is_named(start, bare, origin):
    link_submodule(origin.path, "lib", "../lib", "1" * 40)
    origin.commit({})
    task = await start()
    assert await task.work(f"git update-index --cacheinfo 160000,{'2' * 40},lib") == task.base
    assert await task.workspace.undeliverable() == Undeliverable(moved_submodules=("lib",))

    origin.git("update-index", "--cacheinfo", f"160000,{'3' * 40},lib")
    tip = origin.commit({})
    await task.sync()
    await task.work("git restore --staged lib; git merge -q origin/release/开发")
    assert await bare.changed_files(tip, task.kept) == []
    assert not await task.workspace.undeliverable()
