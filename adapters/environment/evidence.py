"""Runs a change's tests without the change, and reads from the commits which tests it drops."""

import asyncio
import os
from collections.abc import Collection, Iterator, Sequence
from tempfile import TemporaryDirectory
from typing import NamedTuple

from a2d2.adapters.environment.builder import Build, Builder
from a2d2.adapters.git.bare import MAX_FILE_BYTES, Bare, Blob
from a2d2.domain.environment.checks import CheckResult
from a2d2.domain.environment.evidence import Evidence, nothing_to_run, summarise, weigh
from a2d2.domain.environment.suite.changes import DroppedTests, FileChange, SuiteChange, Version, is_read


class _Entry(NamedTuple):
    """A file in a tree."""

    mode: str
    id: str
    path: str


class _Difference(NamedTuple):
    old: _Entry | None
    new: _Entry | None


async def gather_evidence(
    builder: Builder, *, base: Build, base_commit: str, commit: str, result: CheckResult | None
) -> Evidence:
    """`result` is the check's on `commit`, or None if there is no check.

    The tests run in the base's environment, since one built from the change may hold the change, compiled.
    """
    bare = builder.bare
    start = await bare.merge_base(base_commit, commit) or base_commit
    differences = await _differences(bare, start, commit)
    change = await _read(bare, differences)
    if result is None:
        return await asyncio.to_thread(summarise, change, "no_check")
    if reason := await asyncio.to_thread(nothing_to_run, change):
        return await asyncio.to_thread(summarise, change, reason)
    # A moved file's old copy would clash with the new one, and the check would fail for that alone.
    moved = await asyncio.to_thread(lambda: set(change.moved_files))
    tree = await _tree_with(bare, start, differences, added=set(change.test_files), removed=moved)
    tests = await bare.commit(tree, [start], "Add the change's tests\n", builder.branch.author)
    builder.say("setup_log.checking_tests", commit=start[:10])
    tests_alone = await builder.check(base, tests)
    builder.say("setup_log.checking", commit=start[:10])
    untouched = await builder.check(base, start)
    return await asyncio.to_thread(weigh, change, base=untouched, tests_alone=tests_alone, whole=result)


async def dropped_tests(bare: Bare, *, base_commit: str, commit: str) -> DroppedTests:
    """The existing tests that the commit deletes or newly skips. It runs nothing of the project's."""
    start = await bare.merge_base(base_commit, commit) or base_commit
    change = await _read(bare, await _differences(bare, start, commit))
    return await asyncio.to_thread(lambda: change.dropped)


async def _differences(bare: Bare, old: str, new: str) -> list[_Difference]:
    reply = await bare.git("diff-tree", "-r", "-z", "--find-renames", old, new)
    return list(_parse_raw_diff(iter(os.fsdecode(reply.data).split("\0")[:-1])))


def _parse_raw_diff(fields: Iterator[str]) -> Iterator[_Difference]:
    for facts in fields:
        old_mode, new_mode, old_id, new_id, status = facts.removeprefix(":").split()
        old = _Entry(old_mode, old_id, next(fields))
        new = _Entry(new_mode, new_id, next(fields) if status.startswith("R") else old.path)
        yield _Difference(None if status == "A" else old, None if status == "D" else new)


async def _read(bare: Bare, differences: Sequence[_Difference]) -> SuiteChange:
    ids = {it.id for pair in differences for it in pair if it and it.mode.startswith("100") and is_read(it.path)}
    listing = await bare.git("cat-file", "--batch-check", stdin="".join(f"{id}\n" for id in ids).encode())
    blobs = {id: Blob(id, int(size)) for id, _, size in map(str.split, listing.text.splitlines())}
    large = {id for id, blob in blobs.items() if blob.size > MAX_FILE_BYTES}
    contents = await bare.read_files({id: blob for id, blob in blobs.items() if id not in large})

    def read(pair: _Difference) -> FileChange:
        # Both sides or neither, or a file that has grown past the limit would seem to have lost its tests.
        known = {} if any(it and it.id in large for it in pair) else contents
        old, new = (it and Version(it.path, known.get(it.id, b"").decode("utf-8-sig", "replace")) for it in pair)
        return FileChange(old, new)

    return SuiteChange([read(pair) for pair in differences])


async def _tree_with(
    bare: Bare, commit: str, differences: Sequence[_Difference], *, added: Collection[str], removed: Collection[str]
) -> str:
    """The commit's tree with the differences at those paths."""
    removals = [old._replace(mode="0") for old, _ in differences if old and old.path in removed]
    additions = [new for _, new in differences if new and new.path in added]
    entries = "".join(f"{entry.mode} {entry.id}\t{entry.path}\0" for entry in (*removals, *additions))
    with TemporaryDirectory(prefix="a2d2-index-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        await bare.git("read-tree", commit, env=env)
        await bare.git("update-index", "-z", "--index-info", env=env, stdin=os.fsencode(entries))
        return (await bare.git("write-tree", env=env)).text
