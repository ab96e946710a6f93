import os
import shutil

from tests.adapters.workspace.origin import bash
from tests.adapters.workspace.test_syncing import Task

SURVEY = "git status --porcelain; git for-each-ref; git log --format=%H; cat app.py; ls -l run.sh | cut -c1-4"


async def test_a_clone_is_restored_from_nothing_but_its_checkpoint_and_the_base(workspace, bare, origin, base):
    task = Task(workspace, bare, origin, base)
    await bash(workspace, "echo idea >draft.txt")
    await workspace.stash(base, "plan")
    await task.work("echo ours >app.py")
    (origin.path / "large.bin").write_bytes(os.urandom(200_000))
    task.person_commits("main", {"app.py": "theirs\n"})
    await task.sync(take_base=True, leave_conflicts=True)
    await bash(workspace, "rm lock.txt large.bin; echo true >run.sh; chmod +x run.sh; touch $'caf\\xe9'")
    before = await bash(workspace, SURVEY), await workspace.fingerprint()
    packed = await workspace.pack(base, unless=None, whole=True)
    assert (await workspace.pack(base, unless=packed.description, whole=True)).bundle is None

    await workspace.remove()
    shutil.rmtree(bare.path)
    await bare.fetch(origin.remote, "main")
    await workspace.restore(packed.description, packed.bundle)

    assert (await bash(workspace, SURVEY), await workspace.fingerprint()) == before
    assert await workspace.unresolved() == ["app.py"]
    assert await bare.changed_files(base, task.kept) == ["app.py"]
    assert len(packed.bundle) < 10_000
