"""Keeps a task's clone supplied with its environment."""

from a2d2.activities.context import Desk
from a2d2.activities.environment.building import base_build
from a2d2.activities.environment.manifests import changed_manifests, may_set_up
from a2d2.adapters.environment.builder import Build, Builder
from a2d2.adapters.environment.packages import is_installed
from a2d2.adapters.environment.recipes import saved_recipe
from a2d2.adapters.git.workspace import Workspace
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.config.files import read_if_present, write_text
from a2d2.domain.environment.recipe import digest
from a2d2.domain.environment.state import Environment

INSTALLED_FILE = "environment"
"""In a workspace, the key of the environment that its clone has."""


async def install(desk: Desk, builder: Builder, environment: Environment, workspace: Workspace) -> None:
    """Does nothing if the clone has that environment."""
    if read_if_present(workspace.sandbox.folder / INSTALLED_FILE) == environment.key:
        await builder.install_packages(environment.recipe)
    else:
        changes = await changed_manifests(desk, builder, environment)
        own = changes and may_set_up(desk, changes)
        build = await builder.plan(environment.recipe, desk.task.kept, private=True) if own else base_build(environment)
        await replace_environment(desk, builder, build, workspace)
        write_text(workspace.sandbox.folder / INSTALLED_FILE, environment.key)


async def replace_environment(desk: Desk, builder: Builder, build: Build, workspace: Workspace) -> None:
    if not build.recipe.setup:
        await builder.build(build)
    elif desk.task.set_up:
        await StandingSandbox(workspace.sandbox).stop()
        await builder.install(build, workspace, changed=await workspace.changed_files(desk.task.base_commit))
    else:
        await builder.install(build, workspace)


def is_stale(desk: Desk) -> bool:
    """Whether the settings or the saved recipe have changed, or this machine lacks a part of the environment."""
    environment = desk.task.environment
    if desk.task.conversation.aside:
        return False
    if environment is None or read_if_present(desk.workspace.sandbox.folder / INSTALLED_FILE) != environment.key:
        return True
    lacks_packages = bool(environment.recipe.packages) and not is_installed(environment.recipe.packages)
    return lacks_packages or settings_digest(desk, environment.found) != environment.settings


def settings_digest(desk: Desk, found: str | None) -> str:
    workspace, saved = desk.settings.workspace, saved_recipe(desk.journal, desk.repository.key, found)
    mended = saved.by_model.digest if saved and saved.by_model else ""
    return digest(workspace.recipe.digest, str(workspace.finds_recipe), desk.settings.sandbox.kind, mended)
