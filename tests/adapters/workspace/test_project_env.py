"""What a recipe adds to a command's environment, and what it cannot touch."""

from dataclasses import replace

from a2d2.adapters.editor import Editor
from a2d2.adapters.sandbox.shell import Shell
from a2d2.domain.environment.recipe import Recipe
from tests.adapters.workspace.origin import bash
from tests.adapters.workspace.test_sandbox import plant


async def run(workspace, command, *, env=None, packages=None, **options):
    sandbox = replace(workspace.sandbox, recipe=Recipe(env=env or {}), packages=packages)
    return (await Shell(sandbox).run(command, timeout_seconds=60, **options)).text


async def test_commands_and_the_editor_see_the_clone_at_a_fixed_path(workspace):
    assert await bash(workspace, "pwd; echo ~; ln -s $PWD/app.py link") == "/workspace/clone\n/workspace/home\n"
    editor = Editor(workspace.clone, workspace.sandbox.clone_inside)
    for path in ("/workspace/clone/app.py", "link", str(workspace.clone / "app.py")):
        assert "one" in editor.view(path)


async def test_the_projects_programs_come_first_but_not_for_our_own_commands(workspace, home):
    packages = home.path / "packages"
    for program in (packages / "bin/git", packages / "bin/tool", workspace.clone / ".venv/bin/tool"):
        plant(program, f"#!/bin/sh\necho {program.parent.parent.name}")
    said = await run(workspace, "tool; git; test -w $CONDA_PREFIX || echo read-only", packages=packages)
    assert said == ".venv\npackages\nread-only\n"
    assert await bash(workspace, "command -v tool || echo none") == "none\n"


async def test_a_recipes_value_is_text_but_for_four_variables(workspace):
    env = {"ONE": "$PWD/a:${HOME}b $HOMELY $(id) `id` 'é\"", "PATH": "/nowhere"}
    said = await run(workspace, 'echo "$ONE" $PATH', env=env)
    assert said == "/workspace/clone/a:/workspace/homeb $HOMELY $(id) `id` 'é\" /nowhere\n"


async def test_a_recipes_variables_reach_neither_the_launcher_nor_our_markers(workspace, open_with):
    launched = open_with(kind="command", command=("sh", "-c", 'echo "outside $ONE"; exec "$@"', "sh"))
    said = await run(launched, "echo $ONE $A2D2_WORKSPACE", env={"ONE": "1", "A2D2_WORKSPACE": "elsewhere"})
    assert said == f"outside \n1 {workspace.sandbox.folder}\n"


async def test_no_variable_is_imposed_that_changes_a_tests_result(workspace):
    names = {line.partition("=")[0] for line in (await run(workspace, "env")).splitlines()}
    assert not names & {"NO_COLOR", "TERM", "PAGER", "EDITOR", "GIT_EDITOR", "PYTHONUNBUFFERED", "A2D2_REPORTS"}


async def test_a_command_can_write_reports(workspace):
    await run(workspace, "echo x >$TO/junit.xml", variables={"TO": str(workspace.sandbox.reports_inside)})
    assert (workspace.sandbox.reports / "junit.xml").exists()
