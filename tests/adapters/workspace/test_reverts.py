"""Finding the revert of a change, however it was merged and however it was reverted."""

import pytest

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.reverts import find_landing, find_revert
from a2d2.domain.forge.revert_messages import reverts_commit, reverts_pull
from tests.support.people import commit, git, git_line

MERGES = {
    "merge": [("merge", "--no-ff", "-m", "Merge it", "change")],
    "squash": [("merge", "--squash", "change"), ("commit", "-m", "A title of the maintainer's")],
    "rebase": [("cherry-pick", "main..change")],
    "fast-forward": [("merge", "--ff-only", "change")],
}


@pytest.mark.parametrize("method", MERGES)
async def test_a_revert_is_found_by_its_message_or_its_content_and_another_changes_is_not(tmp_path, method):
    git(tmp_path, "init", "--template=", "--initial-branch=main")
    start = commit(tmp_path, {"total.txt": "wrong\n"}, "Begin")
    git(tmp_path, "switch", "-c", "change")
    commit(tmp_path, {"total.txt": "right\n"}, "Mend the total")
    commit(tmp_path, {"slip.txt": "slip\n"}, "Slip")
    git(tmp_path, "revert", "--no-edit", "HEAD")
    head = commit(tmp_path, {"test.txt": "test\n"}, "Test it")
    git(tmp_path, "switch", "main")
    before = start if method == "fast-forward" else commit(tmp_path, {"other.txt": "other\n"}, "Other work")
    for step in MERGES[method]:
        git(tmp_path, *step)
    merged, bare = git_line(tmp_path, "rev-parse", "HEAD"), Bare(tmp_path / ".git")

    async def found():
        tip = git_line(tmp_path, "rev-parse", "HEAD")
        landing = await find_landing(bare, tip, head=head, start=start, pull=2)
        revert = await find_revert(bare, tip, landing, lambda message: False)
        git(tmp_path, "reset", "--hard", merged)
        return revert and revert == tip

    commit(tmp_path, {"total.txt": "better\n"}, f"Revert other work\n\nThis reverts commit {before}.")
    assert await found() is None
    git(tmp_path, "revert", "--no-edit", "--mainline=1", "HEAD")
    (tmp_path / "total.txt").write_text("other\n")  # no exact opposite, so only its message tells
    git(tmp_path, "commit", "--all", "--amend", "--no-edit")
    assert await found()
    commit(tmp_path, {"total.txt": "wrong\n", "test.txt": None}, "Take that back")
    assert await found()


@pytest.mark.parametrize(
    ("message", "reverts"),
    [
        ("revert abcdef1234\n\nrevert Mend the total", True),
        ('Revert "Mend the total" (#3)\n\nReverts acme/shop#2', True),
        ('Revert "Mend the total (#2)" (#3)', True),
        ('Revert "Tidy up (#1)" (#2)', False),
        ("Reverts acme/shop#21", False),
        ("Do not revert abcdef1234", False),
    ],
)
def test_the_messages_of_the_forges_buttons_are_read(message, reverts):
    assert (reverts_commit(message, ["abcdef1234"]) or reverts_pull(message, "acme/shop", 2)) == reverts
