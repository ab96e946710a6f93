import pytest

from a2d2.adapters.git.syncing import MAX_COMMITS_TOLD, Synced
from a2d2.domain.errors import Fault, Problem
from tests.adapters.workspace.origin import bash, git, set_up
from tests.adapters.workspace.test_workspace import again_and_again


class Task:
    """Holds what the workflow would, beside a maintainer who commits in the origin."""

    def __init__(self, workspace, bare, origin, base):
        self.workspace, self.bare, self.origin = workspace, bare, origin
        self.base = self.kept = base
        self.pushed = None

    async def work(self, command):
        await bash(self.workspace, command)
        self.kept = await self.workspace.keep(self.kept, "Fix it", signoff=False)
        return self.kept

    async def push(self):
        self.origin.git("checkout", "--quiet", "main")
        await self.bare.push(self.origin.remote, self.kept, "fix")
        self.pushed = self.kept

    def person_commits(self, branch, files):
        self.origin.git("checkout", "--quiet", branch)
        return self.origin.commit(files)

    async def ask(self, **options):
        return await self.workspace.sync(
            self.kept,
            base_commit=self.base,
            pushed=self.pushed,
            branch_tip=await self.bare.fetch(self.origin.remote, "fix"),
            base_tip=await self.bare.fetch(self.origin.remote, "main"),
            **{"take_base": False, "leave_conflicts": False, "signoff": False, **options},
        )

    async def sync(self, **options):
        synced = await self.ask(**options)
        assert await self.ask(**options) == synced
        self.kept = synced.kept
        return synced

    def parents(self):
        return git(self.bare.path, "show", "-s", "--format=%P", self.kept).split()


@pytest.fixture
async def task(workspace, bare, origin, base):
    task = Task(workspace, bare, origin, base)
    await task.work("echo ours >app.py")
    await task.push()
    return task


@pytest.fixture
async def conflict(task):
    """The maintainer's commit, which conflicts with work that is not pushed."""
    await task.work("echo newer >app.py")
    return task.person_commits("fix", {"app.py": "theirs\n", "notes": "theirs\n"})


async def test_peoples_commits_are_fast_forwarded_to_and_then_merged(task, workspace, bare, base):
    first = task.person_commits("fix", {"first": "1\n"})
    assert await task.sync() == Synced(kept=first, base_commit=base, theirs=(f"{first[:12]} Maintainer: Change",))

    ours = await task.work("echo newer >app.py")
    second = task.person_commits("fix", {"second": "2\n"})
    assert (await task.sync(signoff=True)).theirs == (f"{second[:12]} Maintainer: Change",)
    assert task.parents() == [ours, second]
    assert await bash(workspace, "git status -s; cat app.py first second") == "newer\n1\n2\n"
    facts = git(bare.path, "show", "-s", "--format=%an|%cn|%b", task.kept)
    assert facts == "Test Author|Test Author|Signed-off-by: Test Author <author@example.com>"
    await task.push()


async def test_only_the_latest_of_many_commits_are_told_and_none_of_the_bases(task, origin):
    origin.git("checkout", "--quiet", "fix")
    for number in range(MAX_COMMITS_TOLD):
        origin.git("commit", "--quiet", "--allow-empty", f"--message={number} {'long ' * 100}")
    tip = task.person_commits("main", {"other": ""})
    origin.git("checkout", "--quiet", "fix")
    origin.git("merge", "--quiet", "--message=Update branch", "main")

    synced = await task.sync()
    assert [line.split()[2] for line in synced.theirs] == [*map(str, range(1, MAX_COMMITS_TOLD)), "Update"]
    assert max(map(len, synced.theirs)) <= 200
    assert synced.base_commit == tip


async def test_a_clean_base_is_shown_but_merged_only_on_request(task, workspace, bare, base):
    ours, tip = task.kept, task.person_commits("main", {"other": ""})
    assert await task.sync(leave_conflicts=True) == Synced(kept=ours, base_commit=base)
    assert await bash(workspace, "git rev-parse origin/release/开发") == f"{tip}\n"

    assert await task.sync(take_base=True) == Synced(kept=task.kept, base_commit=tip)
    assert task.parents() == [ours, tip]
    assert await workspace.changed_files(tip) == await bare.changed_files(tip, task.kept) == ["app.py"]


async def test_a_conflicting_base_is_left_alone_until_the_model_can_resolve_it(task, workspace, bare, base):
    ours, tip = task.kept, task.person_commits("main", {"app.py": "theirs\n"})
    assert await task.sync(take_base=True) == Synced(kept=ours, base_commit=base)
    assert (await bare.conflicts(ours, tip), await bare.conflicts(ours, base)) == (["app.py"], [])

    assert await task.sync(leave_conflicts=True) == Synced(kept=ours, base_commit=base, conflicts=("app.py",))
    assert await workspace.unresolved() == ["app.py"]
    await task.work("git checkout --ours app.py")
    assert task.parents() == [ours, tip]
    assert await bare.changed_files(ours, task.kept) == await workspace.unresolved() == []
    assert await workspace.keep(ours, "Fix it", signoff=False) == task.kept
    assert await task.sync() == Synced(kept=task.kept, base_commit=tip)
    await task.push()


async def test_a_conflict_on_the_branch_is_reported_and_changes_nothing(task, conflict, workspace, base):
    ours = task.kept
    assert await task.sync() == Synced(kept=ours, base_commit=base, conflicts=("app.py",))
    assert await task.work("test ! -e notes") == ours


async def test_markers_that_were_kept_stay_unresolved_through_later_syncs(task, conflict, workspace):
    ours = task.kept
    await task.sync(leave_conflicts=True)
    assert await bash(workspace, "git status -s") == "UU app.py\nA  notes\n"
    await task.work("printf '<<<<<<< HEAD\\n' >example.md")
    assert task.parents() == [ours, conflict]

    task.person_commits("fix", {"later": ""})
    await task.sync(leave_conflicts=True)
    assert await workspace.unresolved() == ["app.py"]
    await bash(workspace, "sed -i '/^<<<</d' app.py")
    assert await workspace.unresolved() == ["app.py"]
    await bash(workspace, "echo both >app.py")
    assert await workspace.unresolved() == []


async def test_an_unfinished_merge_survives_a_sync_unless_the_branch_has_moved(task, conflict, workspace):
    await task.sync(leave_conflicts=True)
    await bash(workspace, "echo half >app.py")
    task.person_commits("main", {"app.py": "the base's\n"})
    await task.sync(leave_conflicts=True)
    assert await bash(workspace, "cat app.py") == "half\n"

    ours, later = task.kept, task.person_commits("fix", {"later": ""})
    assert (await task.sync(leave_conflicts=True)).conflicts == ("app.py",)
    assert await bash(workspace, "git show $(git for-each-ref --format='%(refname)' refs/aside):app.py") == "half\n"
    await task.work("echo both >app.py")
    assert task.parents() == [ours, later]


async def test_a_merge_that_is_set_aside_is_given_up_until_the_next_sync(task, conflict, workspace):
    ours = task.kept
    await task.sync(leave_conflicts=True)
    assert (await workspace.stash(ours, "review")).files == ("app.py", "notes")
    assert await workspace.unresolved() == []
    assert await task.work('test -z "$(git status -s)"') == ours
    await task.sync(leave_conflicts=True)
    assert await workspace.unresolved() == ["app.py"]


async def test_a_merge_keeps_peoples_files_that_look_like_leftovers(task, conflict, workspace, bare, origin):
    await set_up(workspace, "echo 2 >lock.txt; touch made")
    (origin.path / "a.log").touch()
    origin.git("add", "--force", "a.log")
    theirs = origin.commit({"lock.txt": "2\n", "made": "theirs\n"})
    await task.sync(leave_conflicts=True)
    await task.work("git checkout --theirs app.py")
    assert await bare.changed_files(theirs, task.kept) == []


async def test_conflicts_without_markers_and_with_odd_names_are_left_too(task, workspace, origin):
    await task.work(r"rm lock.txt; echo ours | tee $'文 \t*' >thing")
    tip = task.person_commits("main", {"lock.txt": "2\n", "文 \t*": "theirs\n", "thing/inside": ""})
    conflicts = (await task.sync(leave_conflicts=True)).conflicts
    assert conflicts == ("lock.txt", f"thing~{task.kept}", "文 \t*")
    assert await workspace.unresolved() == ["文 \t*"]
    await task.work("rm -rf .git")
    assert task.parents()[1] == tip


@pytest.mark.parametrize("rewrite", ["commit --quiet --amend --message=Reworded", "reset --quiet --hard HEAD^"])
async def test_a_rewritten_branch_is_adopted_once_and_unpushed_work_is_saved(task, workspace, origin, rewrite):
    unpushed = await task.work("touch unpushed")
    origin.git("checkout", "--quiet", "fix")
    origin.git(*rewrite.split())

    synced = await task.sync()
    assert (synced.kept, synced.adopted) == (origin.git("rev-parse", "fix"), True)
    assert await bash(workspace, f"git status -s; test ! -e unpushed && git rev-parse {synced.saved_as}") == (
        f"{unpushed}\n"
    )
    later = await task.work("touch later")
    assert await task.sync() == Synced(kept=later, base_commit=task.base)
    await task.push()


async def test_nothing_is_saved_when_all_work_was_pushed_before_the_rewrite(task, origin):
    origin.git("branch", "--force", "fix", "main")
    assert await task.sync() == Synced(kept=task.base, base_commit=task.base, adopted=True)


async def test_a_sync_that_is_killed_halfway_finishes_when_run_again(task, workspace, monkeypatch):
    ours = await task.work("touch ours")
    theirs, tip = task.person_commits("fix", {"notes": ""}), task.person_commits("main", {"app.py": "theirs\n"})
    synced = await again_and_again(lambda: task.ask(leave_conflicts=True), monkeypatch)
    assert await task.sync(leave_conflicts=True) == synced
    assert task.parents() == [ours, theirs]
    assert await bash(workspace, "git status -s") == "UU app.py\n"
    await task.work("echo both >app.py")
    assert task.parents() == [synced.kept, tip]


async def test_unrelated_and_missing_commits_are_errors_and_never_a_clean_merge(bare, origin, base):
    origin.git("checkout", "--quiet", "--orphan", "other")
    origin.commit({"other": ""})
    with pytest.raises(Problem, match="share no history"):
        await bare.conflicts(base, await bare.fetch(origin.remote, "other"))
    for question in (bare.conflicts, bare.contains):
        with pytest.raises(Fault):
            await question(base, "1" * 40)
