import os
import shlex

import pytest

from a2d2.adapters.environment.builder import Builder, with_recipe
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.hooks import run_commit_hooks
from a2d2.adapters.git.identity import Identity
from a2d2.config.loading import load_settings
from a2d2.config.wording import load_wording
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.errors import Fault
from tests.adapters.workspace.origin import bash

GIT_STATE = "git rev-parse HEAD; git symbolic-ref HEAD; git for-each-ref; cksum .git/index .git/config"


@pytest.fixture
async def install(workspace):
    await bash(workspace, "echo two >app.py && echo new >new.py && git add . && git commit -qm 'Own message'")

    async def install(name, script, folder=".git/hooks"):
        file, text = shlex.quote(f"{folder}/{name}"), shlex.quote(f"#!/bin/sh\n{script}\n")
        await bash(workspace, f"mkdir -p {shlex.quote(folder)} && printf %s {text} >{file} && chmod +x {file}")

    return install


@pytest.fixture
def run(workspace, base):
    def run(**given):
        options = {"parents": [base], "message": "Fix it\n", "timeout_seconds": 60} | given
        return run_commit_hooks(workspace.sandbox, **options)

    return run


@pytest.fixture
def builder(home, bare, tmp_path):
    return Builder(
        home=home,
        settings=load_settings(home),
        repository="shop",
        bare=bare,
        branch=Branch(name="build", base="main", author=Identity(name="Nobody", email="nobody@example.com")),
        path=os.defpath,
        owner="task",
        word=load_wording(home, tmp_path, "en", ref="#1"),
        on_output=print,
    )


async def test_other_hooks_and_ones_that_are_not_executable_do_not_count(workspace, install, run):
    await install("pre-push", "exit 1")
    await install("pre-commit", "exit 1")
    await bash(workspace, "chmod -x .git/hooks/pre-commit")
    assert await run() is None


async def test_hooks_see_the_change_staged_on_the_branch(install, run, base):
    await install("pre-commit", "git rev-parse HEAD; git branch --show-current; git status --short")
    hooks = await run()
    assert hooks.passed
    assert hooks.output.text == f"{base}\na2d2/issue-1\nM  app.py\nA  new.py\n"


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
async def test_a_hook_that_unsets_gits_variables_sees_the_same_and_can_use_other_repositories(
    open_with, install, base, kind
):
    other = 'other=~/other; git init -q "$other"; touch "$other/file"; git -C "$other" status --short'
    ours = "mkdir -p sub; cd sub; git -c color.ui=never diff --cached --name-only"
    await install("pre-commit", f"unset $(git rev-parse --local-env-vars); {other}; {ours}")
    hooks = await run_commit_hooks(open_with(kind=kind).sandbox, parents=[base], message="Fix", timeout_seconds=60)
    assert hooks.output.text == "?? file\napp.py\nnew.py\n"


async def test_the_message_passes_through_the_hooks_in_gits_order_as_text(install, run):
    await install("prepare-commit-msg", 'echo "From: $2" >>"$1"')
    await install("commit-msg", "echo 'Checked: yes  ' >>.git/COMMIT_EDITMSG")
    hooks = await run(message="修复 $(exit 1) 'it'\n\n# kept")
    assert hooks.message == "修复 $(exit 1) 'it'\n\n# kept\nFrom: message\nChecked: yes\n"


async def test_the_first_hook_that_fails_ends_the_run(install, run):
    await install("pre-commit", "echo Too ugly >&2; exit 3")
    await install("commit-msg", "echo Reached")
    hooks = await run()
    assert (hooks.passed, hooks.output.exit_code, hooks.message) == (False, 3, "Fix it\n")
    assert hooks.output.text == "Too ugly\n\nThe pre-commit hook failed.\n"


async def test_an_emptied_message_does_not_pass(install, run):
    await install("commit-msg", ': >"$1"')
    assert not (await run()).passed


async def test_the_folder_that_core_hookspath_names_wins(workspace, install, run):
    await install("pre-commit", "exit 1")
    await install("pre-commit", "echo Ours", folder="my hooks")
    await bash(workspace, "git config core.hooksPath 'my hooks'")
    assert (await run()).output.text == "Ours\n"


@pytest.mark.parametrize("ending", ["true", "kill -9 $PPID"])
async def test_rewritten_files_stay_and_the_clones_git_is_untouched_however_it_ends(workspace, install, run, ending):
    await install("pre-commit", f"git stash -q; git stash apply -q; echo tidy >app.py; git add -u; {ending}")
    before = await bash(workspace, GIT_STATE)
    assert (await run()).passed == (ending == "true")
    assert await bash(workspace, GIT_STATE) == before
    assert (workspace.clone / "app.py").read_text() == "tidy\n"


async def test_a_merge_is_shown_as_one(workspace, install, run, base):
    other = (await bash(workspace, "git rev-parse HEAD")).strip()
    await install("pre-commit", "git rev-parse HEAD MERGE_HEAD")
    assert (await run(parents=[base, other])).output.text.split() == [base, other]


async def test_an_unknown_parent_is_not_blamed_on_the_hooks(install, run):
    await install("pre-commit", "true")
    with pytest.raises(Fault, match="could not be staged"):
        await run(parents=["1" * 40])


async def test_a_cached_environment_brings_its_hooks_and_takes_away_the_last_ones(builder, workspace, base):
    async def hooks_after(setup, changed):
        recipe = Recipe(setup=setup, env={"WORD": "Ran"})
        await builder.install(await builder.plan(recipe, base), workspace, changed=changed)
        sandbox = with_recipe(workspace.sandbox, recipe)
        hooks = await run_commit_hooks(sandbox, parents=[base], message="Fix it", timeout_seconds=60)
        return hooks and hooks.output.text

    write = "mkdir -p {0}; echo 'echo $WORD {0}' >{0}/pre-commit; chmod +x {0}/pre-commit".format
    assert await hooks_after(f"{write('own')}; git config core.hooksPath own", None) == "Ran own\n"
    lfs = """echo 'git lfs post-commit "$@"' >.git/hooks/post-commit"""
    assert await hooks_after(f"{write('.git/hooks')}; {lfs}", []) == "Ran .git/hooks\n"
    assert await bash(workspace, "ls .git/hooks") == "pre-commit\n"
    assert await hooks_after("true", []) is None
