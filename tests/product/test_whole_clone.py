"""A task on a repository with tags, a private submodule and LFS files."""

from tests.support.model.answers import call
from tests.support.product import DELIVER


def test_the_model_has_a_whole_clone_and_its_lfs_file_reaches_the_forge(service, gitea):
    library = gitea.repository({"lib.txt": "private code\n"}, private=True)
    look = call("bash", command="git describe; cat lib/lib.txt logo.bin; echo new > new.bin; echo mine > lib/lib.txt")
    undo = call("bash", command="git submodule update --force")
    workspace = {"setup": "git submodule update --init", "check": "grep private lib/lib.txt && grep new new.bin"}
    task = service.prepare(look, DELIVER, undo, DELIVER, workspace=workspace)
    task.project.push_submodule("lib", f"git@127.0.0.1:{library.repository}.git", library.branches()["main"])
    library.rename(f"{library.repository.name}-renamed")
    task.project.push_lfs("main", {"logo.bin": b"a large picture\n"})
    task.project.tag("v2.1")

    task.start().delivered()

    assert "v2.1\nprivate code\na large picture" in task.model.requests[1].last
    assert "these submodules" in task.model.requests[2].last
    assert task.project.read_lfs("a2d2/issue-1", "new.bin") == b"new\n"
