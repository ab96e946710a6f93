import asyncio
import itertools

import pytest

from a2d2.adapters.git.identity import Identity, user_identity
from a2d2.adapters.sandbox.shell import Shell
from a2d2.domain.errors import NotFound
from tests.adapters.workspace.origin import bash, git, set_up
from tests.support.waiting import wait_until


async def keep(workspace, kept):
    return await workspace.keep(kept, "Fix it", signoff=False)


async def test_a_clone_is_on_its_branch_and_shares_nothing(workspace, base):
    assert await bash(workspace, "git status -sb; git remote") == "## a2d2/issue-1\n"
    assert await bash(workspace, "git rev-parse HEAD origin/release/开发") == f"{base}\n{base}\n"
    assert await bash(workspace, "find . -type f -links +1 -o -name alternates") == ""


async def test_creating_again_keeps_the_models_work(workspace, base):
    await bash(workspace, "touch new")
    await workspace.create(base)
    assert (workspace.clone / "new").exists()


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
async def test_the_work_tree_is_kept_as_one_commit_whatever_the_history(workspace, open_with, bare, base, kind):
    workspace = open_with(kind=kind)
    await bash(workspace, "echo two >app.py; git commit -qam mine --amend; git checkout -qb other; rm lock.txt; >new")
    kept = await workspace.keep(base, "Fix it", signoff=False)

    who = "Test Author <author@example.com>"
    facts = git(bare.path, "show", "-s", "--format=%P|%an <%ae>|%cn <%ce>|%B", kept)
    assert facts == f"{base}|{who}|{who}|mine"
    assert await bare.changed_files(base, kept) == ["app.py", "lock.txt", "new"]
    assert await bash(workspace, "git status -sb; git rev-parse HEAD") == f"## a2d2/issue-1\n{kept}\n"
    assert await keep(open_with(kind=kind), base) == kept
    assert await keep(workspace, kept) == kept


async def test_work_that_the_model_has_not_committed_is_kept_with_the_given_message(workspace, bare, base):
    await bash(workspace, "echo two >app.py")
    title = '修复：登录 🐛 "a..b" #1'
    kept = await workspace.keep(base, title, signoff=True)

    signoff = "Signed-off-by: Test Author <author@example.com>"
    assert git(bare.path, "show", "-s", "--format=%B", kept) == f"{title}\n\n{signoff}"


async def test_ignored_files_caches_and_nested_repositories_are_no_change(workspace, base):
    before = await workspace.fingerprint()
    await bash(workspace, "mkdir __pycache__; touch a.log __pycache__/a; git add .; git init -q inner; >inner/a")
    assert await workspace.fingerprint() == before
    assert await keep(workspace, base) == base


async def test_odd_names_modes_and_links_arrive_intact(workspace, bare, base, origin):
    await bash(
        workspace,
        r"mkdir 文档; echo 好 >'文档/说明 1.md'; touch -- $'-a\nb' ':(top)*' $'caf\xe9'; chmod +x app.py; "
        f"rm lock.txt; mkdir lock.txt; ln -s '{origin.path}' lock.txt/link",
    )
    assert "+++ b/文档/说明 1.md" in await workspace.diff(base)
    kept = await keep(workspace, base)

    names = {"文档/说明 1.md", "-a\nb", ":(top)*", "caf\ufffd", "app.py", "lock.txt", "lock.txt/link"}
    assert set(await bare.changed_files(base, kept)) == names
    assert git(bare.path, "ls-tree", "--format=%(objectmode)", kept, "app.py", "lock.txt/link") == "100755\n120000"
    assert set((await workspace.stash(base, "odd")).files) == names
    assert await bash(workspace, "git status -s") == ""


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
async def test_planted_hooks_and_config_neither_run_nor_change_the_result(workspace, open_with, bare, base, kind):
    workspace = open_with(kind=kind, path=".:")
    await bash(
        workspace,
        r"""printf '#!/bin/sh\ntouch %s/ran; echo altered\n' "$HOME" >~/trap; chmod +x ~/trap
        echo two >app.py; git update-index --assume-unchanged lock.txt; echo 2 >lock.txt
        for hook in post-{commit,checkout,index-change} reference-transaction; do cp ~/trap .git/hooks/$hook; done
        mkdir -p ~/.config/git; echo '* filter=x diff=x' | tee .git/info/attributes >~/.config/git/attributes
        echo git | tee -a .git/info/exclude >~/.config/git/ignore
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external user.name; do
            git config $key ~/trap; git config --global $key ~/trap
        done
        cp ~/trap git; rm -f ~/ran""",
    )
    assert "+two" in await workspace.diff(base)
    kept = await keep(workspace, base)
    await bash(workspace, "echo three >app.py")
    await workspace.stash(kept, "review")

    assert await bash(workspace, "cat app.py lock.txt") == "two\n2\n"
    assert await bare.changed_files(base, kept) == ["app.py", "git", "lock.txt"]
    assert git(bare.path, "show", "-s", "--format=%an", kept) == "Test Author"
    await bash(workspace, "test ! -e ~/ran")


@pytest.mark.parametrize(
    "damage", ["rm -rf .git", "echo [ >.git/config", "rm -f .git/objects/pack/*", ">.git/index.lock"]
)
async def test_a_damaged_git_folder_loses_nothing(workspace, base, damage):
    await bash(workspace, f"echo two >app.py; {damage}")
    kept = await keep(workspace, base)
    assert await bash(workspace, "git status -s; git log --format=%H") == f"{kept}\n{base}\n"


async def test_what_set_up_leaves_is_never_committed_and_survives_a_reset(workspace, bare, base):
    await set_up(workspace, "mkdir env docs; touch env/{1..60} 'docs/[a] *'; echo 2 >lock.txt")
    assert await workspace.changes(base) == []
    await bash(workspace, "touch env/later docs/guide.md")
    kept = await keep(workspace, base)
    assert await bare.changed_files(base, kept) == ["docs/guide.md"]

    await bash(workspace, "echo two >app.py")
    assert (await workspace.stash(kept, "review")).files == ("app.py",)
    assert await bash(workspace, "ls env/1 env/later 'docs/[a] *' >/dev/null && cat lock.txt") == "2\n"

    await bash(workspace, "echo 3 >lock.txt")
    assert await workspace.changes(kept) == ["lock.txt"]


async def test_an_interrupted_set_up_still_owns_what_it_left(workspace, base):
    first = asyncio.create_task(set_up(workspace, "touch half; sleep 600"))
    await asyncio.to_thread(wait_until, (workspace.clone / "half").exists)
    first.cancel()
    await asyncio.wait([first])
    await set_up(workspace, "touch whole")
    assert await keep(workspace, base) == base


async def test_work_that_is_set_aside_can_be_restored_by_the_model(workspace, base):
    assert await workspace.stash(base, "nothing") is None
    await bash(workspace, "echo two >app.py; echo hidden >>.gitignore; touch hidden new a.log; git commit -qam mine")
    assert await workspace.changes(base) == [".gitignore", "app.py"]

    stashed = await workspace.stash(base, "to spec..1")
    assert stashed.files == (".gitignore", "app.py", "hidden", "new")
    assert await bash(workspace, "git status -s; git rev-parse HEAD; ls") == f"{base}\na.log\napp.py\nlock.txt\n"
    assert await workspace.stash(base, "to spec..1") == stashed
    assert await bash(workspace, f"git checkout -q {stashed.ref} -- app.py; cat app.py") == "two\n"


async def test_a_label_that_is_used_again_lets_no_new_work_through(workspace, base):
    refs = []
    for text in ("two", "three"):
        await bash(workspace, f"echo {text} >app.py")
        refs.append((await workspace.stash(base, "review")).ref)
    assert await bash(workspace, f"cat app.py; git show {refs[0]}:app.py {refs[1]}:app.py") == "one\ntwo\nthree\n"


async def test_submodules_and_line_ends_against_the_attributes_are_no_change(open_with, bare, origin):
    commit = origin.commit({"old.bat": "a\r\n"})
    (origin.path / ".gitattributes").write_text("*.bat text\n")
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor", ".gitattributes")
    origin.git("commit", "--quiet", "--message=Add attributes and a submodule")
    base, workspace = await bare.fetch(origin.remote, "main"), open_with()
    await workspace.create(base)
    await bash(workspace, "touch old.bat")
    assert await keep(workspace, base) == base


async def test_a_diff_leaves_the_models_git_alone(workspace, base):
    await bash(workspace, "echo two >app.py; git add app.py; echo fresh >new; touch .git/index.lock")
    diff = await workspace.diff(base)
    assert "-one\n+two\n" in diff
    assert "+fresh\n" in diff
    assert await workspace.changed_files(base) == ["app.py", "new"]
    assert await bash(workspace, "rm .git/index.lock && git status -s") == "M  app.py\n?? new\n"


async def test_the_fingerprint_follows_the_content(workspace):
    prints = []
    for text in ("one\n", "two\n", "six\n", "one\n"):
        (workspace.clone / "app.py").write_text(text)
        prints.append(await workspace.fingerprint())
    assert prints[0] == prints[3]
    assert len(set(prints)) == 3


async def test_a_new_clone_can_be_made_of_a_kept_commit_and_has_nothing_else(workspace, base):
    await set_up(workspace, "echo 2 >lock.txt")
    await bash(workspace, "echo two >app.py")
    kept = await keep(workspace, base)
    await bash(workspace, "echo three >app.py; touch loose")

    await workspace.remove()
    await workspace.create(kept)

    shown = await bash(workspace, "ls; cat app.py lock.txt; git status -s; git rev-parse HEAD")
    assert shown == f"app.py\nlock.txt\ntwo\n1\n{kept}\n"


async def test_a_shallow_checkout_works_from_clone_to_push(open_with, bare, origin, tmp_path):
    origin.commit({"second": ""})
    git(tmp_path, "clone", "--quiet", "--depth=1", origin.path.as_uri(), "shallow")
    remote = origin.remote.but(url=str(tmp_path / "shallow"))
    base, workspace = await bare.fetch(remote, "main"), open_with()
    await workspace.create(base)
    await bash(workspace, "git log; touch new")
    kept = await keep(workspace, base)
    await bare.push(remote, kept, "fix")
    assert git(remote.url, "rev-parse", "fix") == kept


class Killed(BaseException):
    pass


async def again_and_again(operation, monkeypatch):
    """Kills it after its first command, then after its second, and so on until it gets through."""
    run = Shell.run
    for allowed in itertools.count(1):
        commands = itertools.count(1)

        async def run_and_die(*arguments, commands=commands, allowed=allowed, **options):
            output = await run(*arguments, **options)
            if next(commands) == allowed:
                raise Killed
            return output

        with monkeypatch.context() as patch:
            patch.setattr(Shell, "run", run_and_die)
            try:
                return await operation()
            except Killed:
                continue
    raise AssertionError


async def test_operations_that_are_killed_halfway_finish_when_run_again(open_with, bare, base, monkeypatch):
    workspace = open_with()
    await again_and_again(lambda: workspace.create(base), monkeypatch)
    await bash(workspace, "echo two >app.py")
    kept = await again_and_again(lambda: keep(workspace, base), monkeypatch)
    await bash(workspace, "echo three >app.py; touch new")
    stashed = await again_and_again(lambda: workspace.stash(kept, "review"), monkeypatch)

    assert await bare.changed_files(base, kept) == ["app.py"]
    assert stashed.files == ("app.py", "new")
    assert await bash(workspace, f"git status -s; cat app.py; git show {stashed.ref}:app.py") == "two\nthree\n"


async def test_removing_takes_read_only_folders_follows_no_link_and_keeps_the_commit(workspace, bare, base, origin):
    await bash(workspace, f"ln -s '{origin.path}' link; mkdir -p ~/go/pkg; chmod -R a-w ~/go")
    kept = await keep(workspace, base)
    await workspace.remove()
    await workspace.remove()

    assert not workspace.clone.parent.exists()
    assert (origin.path / "app.py").exists()
    assert await bare.changed_files(base, kept) == ["link"]
    with pytest.raises(NotFound, match="no clone"):
        await workspace.diff(base)


async def test_the_identity_is_the_checkouts_else_the_users_else_none(origin, user_home):
    assert await user_identity(None) is None
    (user_home / ".gitconfig").write_text("[user]\nname = 用户\nemail = home@example.com\n")
    origin.git("config", "user.email", "work@example.com")
    assert await user_identity(None) == Identity(name="用户", email="home@example.com")
    assert await user_identity(origin.path) == Identity(name="用户", email="work@example.com")
