"""Which commit of the base an adopted pull request's environment comes from."""

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.branch_point import branch_point
from tests.support.people import commit, git


async def test_a_branch_cannot_start_from_the_middle_of_a_merged_pull_request(tmp_path):
    git(tmp_path, "init", "--initial-branch=main")
    bare, first = Bare(tmp_path / ".git"), commit(tmp_path, {"setup.py": "good"})
    git(tmp_path, "switch", "--create", "merged")
    unreviewed = commit(tmp_path, {"setup.py": "evil"})
    commit(tmp_path, {"setup.py": "better"})
    git(tmp_path, "switch", "main")
    git(tmp_path, "merge", "--no-ff", "--no-edit", "merged")
    tip = commit(tmp_path, {"a.txt": "a"})
    ahead = commit(tmp_path, {"b.txt": "b"})
    git(tmp_path, "switch", "--detach", unreviewed)
    offered = commit(tmp_path, {"c.txt": "c"})
    git(tmp_path, "switch", "--orphan", "apart")
    unrelated = commit(tmp_path, {"d.txt": "d"})

    assert await bare.merge_base(offered, tip) == unreviewed
    assert [await branch_point(bare, each, tip) for each in (offered, ahead, unrelated)] == [first, tip, None]
