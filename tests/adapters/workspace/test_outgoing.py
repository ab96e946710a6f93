import hashlib

import pytest

from a2d2.adapters.git import outgoing
from a2d2.adapters.git.lfs import Pointer
from a2d2.adapters.git.outgoing import MAX_CONCERNS_OF_A_KIND, MAX_FILE_BYTES, MAX_FILES, inspect_outgoing

LARGE = "a" * (MAX_FILE_BYTES + 1)


def token(seed):
    return "ghp_" + hashlib.sha256(str(seed).encode()).hexdigest()[:36]


def pointer(oid, size):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"


def facts(concerns):
    return [(each.kind, each.path, each.amount, each.what) for each in concerns]


@pytest.fixture
def inspect(bare, origin):
    async def inspect(files=None, secrets=()):
        if files:
            origin.commit(files)
        return await inspect_outgoing(bare, await bare.fetch(origin.remote, "main"), secrets=secrets)

    return inspect


async def test_an_ordinary_commit_and_a_first_one_raise_no_concern(inspect):
    assert await inspect() == ()
    assert await inspect({"app.py": "password = read()\n", "limit": "a" * MAX_FILE_BYTES}) == ()


async def test_a_large_file_is_a_concern_until_a_parent_has_it(inspect, origin):
    assert facts(await inspect({"core.dump": LARGE})) == [("large_file", "core.dump", len(LARGE), "")]
    origin.git("mv", "core.dump", "moved")
    assert await inspect({"copy": LARGE}) == ()


async def test_an_lfs_file_is_judged_by_its_content(inspect, bare):
    await inspect()
    data = f"\n{token(1)}".encode()
    small = Pointer(hashlib.sha256(data).hexdigest(), len(data))
    with bare.lfs.adding(small) as stream:
        stream.write(data)
    assert facts(await inspect({"film": pointer("a" * 64, 2**30), "small": pointer(*small)})) == [
        ("credential", "small", 2, "GitHub token"),
        ("large_file", "film", 2**30, ""),
    ]


async def test_many_files_are_blamed_on_the_folder_that_has_most_and_moving_them_is_no_concern(inspect, origin):
    files = {f"web/node_modules/{number % 7}/{number}": "" for number in range(MAX_FILES - 1)}
    found = await inspect(files | {"web/app.js": "", "a": ""})
    assert facts(found) == [("many_files", "web/node_modules", MAX_FILES + 1, "")]
    origin.git("mv", "web", "site")
    assert await inspect({"b": "b"}) == ()


async def test_only_a_credential_that_the_file_did_not_have_is_a_concern(inspect):
    origin_text = f"old = '{token(1)}'\n"
    await inspect({"a b\n é.py": origin_text})
    found = await inspect({"a b\n é.py": f"if x:\n    {origin_text}new = '{token(2)}'\n"})
    assert facts(found) == [("credential", "a b\n é.py", 3, "GitHub token")]
    assert token(2)[4:12] not in repr(found)


async def test_a_file_that_is_moved_and_edited_keeps_its_credentials_without_a_concern(inspect, origin):
    await inspect({"old.py": f"key = '{token(1)}'\n"})
    origin.git("rm", "--quiet", "old.py")
    assert await inspect({"new.py": f"import os\nkey = '{token(1)}'\n"}) == ()


async def test_a_finding_keeps_its_id_wherever_it_moves(inspect, origin, base):
    first = await inspect({"a": token(1), "big": LARGE})
    origin.git("reset", "--quiet", "--hard", base)
    again = await inspect({"b": f"\n\n{token(1)}", "c": token(2), "huge": LARGE})
    assert [each.id in {each.id for each in first} for each in again] == [True, False, True]


async def test_held_secrets_key_files_and_the_message_are_searched_whatever_the_attributes_say(inspect, origin):
    origin.commit({".gitattributes": "* binary\n", "dump": "\0\nopen sesame", "release.jks": "\0keys"})
    origin.git("commit", "--quiet", "--amend", f"--message=Fix\n\nTried with {token(1)}")
    assert facts(await inspect(secrets=["open sesame"])) == [
        ("credential", "(commit message)", 3, "GitHub token"),
        ("credential", "dump", 2, "credential that a2d2 holds"),
        ("credential", "release.jks", 1, "key file"),
    ]


async def test_a_merge_is_judged_by_what_neither_parent_has(inspect, origin):
    origin.git("switch", "--quiet", "--create", "theirs")
    origin.commit({"app.py": token(1), "big": LARGE} | {f"many/{number}": "" for number in range(MAX_FILES + 1)})
    origin.git("switch", "--quiet", "main")
    origin.commit({"app.py": token(2)})
    origin.git("merge", "--quiet", "--no-commit", "--strategy-option=ours", "theirs")
    found = await inspect({"app.py": "\n".join(map(token, (1, 2, 3)))})
    assert facts(found) == [("credential", "app.py", 3, "GitHub token")]


async def test_a_submodule_and_a_link_are_not_read_as_files(inspect, origin):
    (origin.path / "link").symlink_to("nowhere")
    origin.git("add", "link")
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    origin.git("commit", "--quiet", "--message=Add")
    assert await inspect() == ()


async def test_the_last_concern_of_too_many_stands_for_the_unlisted_ones(inspect, origin, base, monkeypatch):
    monkeypatch.setattr(outgoing, "BATCH_BYTES", 400)
    files = {f"{number:02}": token(number) for number in range(30)}
    first = await inspect(files)
    origin.git("reset", "--quiet", "--hard", base)
    second = await inspect(files | {"99": token(99)})
    assert [each.has_more for each in first] == [False] * (MAX_CONCERNS_OF_A_KIND - 1) + [True]
    assert first[:-1] == second[:-1]
    assert first[-1].id != second[-1].id
