"""All unpushed work goes out as one commit, with the model's message."""

import json
import shutil

import pytest

from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.state import STATE_FILE, WorkspaceState
from a2d2.adapters.git.workspace import Workspace
from tests.adapters.workspace import test_syncing
from tests.adapters.workspace.origin import bash, git
from tests.adapters.workspace.test_workspace import again_and_again

BASE = "origin/release/开发"


class Task(test_syncing.Task):
    async def message(self):
        return await self.workspace.commit_message(self.kept, pushed=self.pushed)

    async def ask_to_squash(self, **options):
        message = await self.message()
        facts = {"message": message or "The title", "is_models": bool(message), "signoff": False, **options}
        return await self.workspace.squash(self.kept, pushed=self.pushed, base_commit=self.base, **facts)

    async def squash(self, **options):
        self.kept = await self.ask_to_squash(**options)
        return self.kept

    def show(self, form):
        return git(self.bare.path, "show", "-s", f"--format={form}", self.kept)


@pytest.fixture
def task(workspace, bare, origin, base):
    return Task(workspace, bare, origin, base)


async def test_the_work_of_all_stages_is_one_commit_without_what_was_deleted(task, workspace, bare, base):
    await task.work("echo two >app.py; touch core.dump; git add .; git commit -qsm 'fix: round totals' -m Why.")
    await task.work("touch new")
    kept = await task.work("git rm -q core.dump; git commit -qm 'Drop the dump'")

    squashed = await task.ask_to_squash(signoff=True)
    assert await task.squash(signoff=True) == squashed == await task.squash(signoff=True)
    assert task.parents() == [base]
    assert task.show("%B") == (
        "fix: round totals\n\nWhy.\n\n* Drop the dump\n\nSigned-off-by: Test Author <author@example.com>"
    )
    assert await bare.changed_files(kept, squashed) == []
    assert "core.dump" not in git(bare.path, "rev-list", "--objects", squashed)
    assert await bash(workspace, "git status -s; git log --format=%H") == f"{squashed}\n{base}\n"


async def test_a_title_is_not_the_models_message_and_an_amended_one_replaces_the_old(task):
    await task.work("echo two >app.py")
    await task.squash()
    await task.work("touch new; git add new; git commit -q --amend --no-edit")
    assert await task.message() is None

    await task.work("touch more; git add more; git commit -qm bad")
    await task.squash()
    assert await task.work("git commit -q --amend -m 'fix: good'") == task.kept
    await task.squash()
    assert task.show("%B") == await task.message() == "fix: good"


async def test_a_later_round_has_its_own_message_and_stands_on_peoples_commits(task, bare):
    await task.work("echo two >app.py; git commit -qam First")
    first = await task.squash()
    await task.push()
    assert await task.message() is None
    assert await task.squash() == first

    await task.work("echo three >app.py; git commit -qam Second")
    theirs = task.person_commits("fix", {"notes": ""})
    await task.sync()
    await task.squash()
    assert (task.parents(), task.show("%B")) == ([theirs], "Second")
    assert await bare.changed_files(theirs, task.kept) == ["app.py"]


async def test_work_that_was_undone_is_nothing_new(task, workspace, base):
    await task.work("touch new")
    await task.work("rm new")
    assert await task.squash() == base
    assert await bash(workspace, "git rev-parse HEAD") == f"{base}\n"


@pytest.mark.parametrize("how", ["merge -q --no-edit", "merge -q --no-commit", "rebase -q"])
async def test_a_base_that_the_model_takes_in_after_a_push_is_a_second_parent(task, workspace, bare, how):
    await task.work("echo two >app.py; git commit -qam First")
    first = await task.squash()
    await task.push()
    tip = task.person_commits("main", {"other": ""})
    await task.sync()

    merged = await task.work(f"git {how} {BASE}")
    assert await workspace.keep(first, "Fix it", signoff=False) == merged
    assert await task.message() is None
    assert await workspace.unpushed(first) == []
    await task.squash()
    assert task.parents() == [first, tip]
    assert await bare.changed_files(tip, task.kept) == ["app.py"]


async def test_what_only_the_models_git_holds_outlasts_a_sync_and_a_checkpoint(task, workspace, bare, origin, base):
    tip = task.person_commits("main", {"other": ""})
    await task.sync()
    await bash(workspace, f"touch a.log; git add -f a.log; git commit -qm 'Add a sample'; git merge -q {BASE}")
    task.person_commits("main", {"later": ""})
    await task.sync()
    await bash(workspace, "touch b.log; git add -f b.log")
    packed = await workspace.pack(base, unless=None, whole=True)
    assert (await workspace.pack(base, unless=packed.description, whole=True)).bundle is None

    await workspace.remove()
    shutil.rmtree(bare.path)
    await bare.fetch(origin.remote, "main")
    await workspace.restore(packed.description, packed.bundle)
    await task.work("rm -rf .git")
    await task.squash()
    assert (task.parents(), task.show("%B")) == ([tip], "Add a sample")
    assert await bare.changed_files(tip, task.kept) == ["a.log", "b.log"]


async def test_markers_from_the_models_own_merge_are_unresolved_even_once_kept(task, workspace):
    await task.work("echo ours >app.py")
    task.person_commits("main", {"app.py": "theirs\n"})
    await task.sync()
    await task.work(f"! git merge -q {BASE}")
    assert await workspace.unresolved() == ["app.py"]
    await bash(workspace, "echo both >app.py")
    assert await workspace.unresolved() == []


async def test_a_commit_is_signed_once(task, bare, base):
    signed = []

    async def sign(commit):
        head, _, message = git(bare.path, "cat-file", "commit", commit).partition("\n\n")
        text = f"{head}\ngpgsig number {len(signed)}\n\n{message}\n"
        signed.append((await bare.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())).text)
        return signed[-1]

    await task.work("touch new")
    results = [await task.ask_to_squash(sign=sign), await task.squash(sign=sign), await task.squash(sign=sign)]
    assert results == signed * 3
    assert task.parents() == [base]


async def test_keeping_and_squashing_finish_when_killed_halfway(task, workspace, bare, base, monkeypatch):
    tip = task.person_commits("main", {"other": ""})
    await task.sync()
    await bash(workspace, f"touch a.log; git add -f a.log; git commit -qm Mine; git merge -q {BASE}")
    task.kept = await again_and_again(lambda: workspace.keep(base, "Fix it", signoff=False), monkeypatch)
    await again_and_again(task.squash, monkeypatch)
    assert (task.parents(), task.show("%B")) == ([tip], "Mine")
    assert await bare.changed_files(tip, task.kept) == ["a.log"]


async def test_commits_that_the_first_release_kept_are_squashed(task, workspace, base):
    await task.work("touch one")
    await task.work("touch two")
    file = workspace.sandbox.folder / STATE_FILE
    stored = WorkspaceState.read(file).stored()
    file.write_text(json.dumps({name: stored[name] for name in ("base", "head", "commits", "asides")}))
    await task.squash()
    assert (task.parents(), task.show("%B")) == ([base], "The title")


async def test_the_base_can_become_a_branch_that_lacks_the_old_one(open_with, bare, origin, base):
    began = origin.commit({"old": ""})
    task = Task(old := open_with(), bare, origin, await bare.fetch(origin.remote, "main"))
    await old.create(began)
    await task.work("echo two >app.py")
    origin.git("reset", "--quiet", "--hard", base)
    tip = origin.commit({"new": ""})
    branch = Branch(name="a2d2/issue-1", base="release", author=old._branch.author)
    task.workspace = workspace = Workspace(old.sandbox, bare, branch)

    assert (await task.sync()).base_commit == base
    assert await bash(workspace, "git for-each-ref refs/remotes") == f"{tip} commit\trefs/remotes/origin/release\n"
    packed = await workspace.pack(base, unless=None, whole=True)
    await workspace.remove()
    shutil.rmtree(bare.path)
    await bare.fetch(origin.remote, "main")
    await workspace.restore(packed.description, packed.bundle)
    await task.squash()
    assert task.parents() == [began]

    await task.work("git rebase -q --onto origin/release HEAD^")
    assert await task.message() is None
    await task.squash()
    assert task.parents() == [tip]
    assert await bare.changed_files(tip, task.kept) == ["app.py"]


async def test_unpushed_work_is_named_whether_kept_loose_or_stashed_by_a_sync(task, workspace):
    await task.work("echo two >app.py")
    assert await workspace.unpushed(None) == ["app.py"]
    await task.push()
    await bash(workspace, "touch scratch")
    await workspace.stash(task.kept, "review")
    assert await workspace.unpushed(task.pushed) == await workspace.unpushed_stashes() == []

    await task.work("touch kept")
    await bash(workspace, "touch loose")
    assert await workspace.unpushed(task.pushed) == ["kept", "loose"]
    task.person_commits("main", {"other": ""})
    await task.sync(take_base=True)
    assert await workspace.unpushed(task.pushed) == ["kept"]
    (ref,) = await workspace.unpushed_stashes()
    assert await bash(workspace, f"git diff --name-only {ref}^ {ref}") == "loose\n"
    await bash(workspace, "echo idea >app.py; git stash -q")
    assert await workspace.unpushed_stashes() == [ref, "refs/stash"]


async def push_first(task):
    await task.work("echo two >app.py; git commit -qam 'fix: first'")
    pushed = await task.squash()
    await task.push()
    return pushed


async def sync(task, **options):
    synced = await task.ask(**options)
    task.kept, task.base = synced.kept, synced.base_commit


@pytest.mark.parametrize("reset", ["--hard", "--soft"])
async def test_a_merge_of_the_base_that_is_reset_away_never_reverts_the_base(task, workspace, bare, reset):
    pushed, tip = await push_first(task), task.person_commits("main", {"other": "theirs\n"})
    await sync(task, leave_conflicts=True)
    await task.work(f"git merge -q --no-edit {BASE}")
    await task.squash()

    await task.work(f"git reset -q {reset} HEAD~1; echo three >app.py; git commit -qam 'fix: second'")
    await sync(task)
    await task.squash()

    assert task.parents() == ([pushed] if reset == "--hard" else [pushed, tip])
    assert git(bare.path, "diff", "--name-only", f"{tip}...{task.kept}") == "app.py"


async def test_after_a_merge_of_the_branch_the_next_commit_stands_on_the_base(task, origin):
    await push_first(task)
    origin.git("merge", "--no-ff", "--no-edit", "fix")
    task.pushed = None
    await task.work("echo x >more; git add more; git commit -qm 'feat: second'")
    await sync(task, take_base=True)
    await task.squash()

    assert (task.parents(), task.show("%B")) == ([origin.git("rev-parse", "HEAD")], "feat: second")


async def test_a_stage_that_keeps_no_files_can_amend_the_message(task, workspace):
    await task.work("echo two >app.py; git commit -qam bad")
    await task.squash()
    await bash(workspace, "touch scratch; git commit -q --amend -m 'fix: good'")

    for _ in range(2):
        await workspace.keep_amended_message(task.kept)
    await workspace.stash(task.kept, "3-code-review")

    assert await task.message() == "fix: good"
