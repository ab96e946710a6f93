"""Keeps a task's clone supplied with its environment."""

from a2d2.activities.context import ActivityContext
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


async def install(ctx: ActivityContext, builder: Builder, environment: Environment, workspace: Workspace) -> None:
    """Does nothing if the clone has that environment."""
    if read_if_present(workspace.sandbox.folder / INSTALLED_FILE) == environment.key:
        await builder.install_packages(environment.recipe)
    else:
        changes = await changed_manifests(ctx, builder, environment)
        own = changes and may_set_up(ctx, changes)
        build = await builder.plan(environment.recipe, ctx.task.kept, private=True) if own else base_build(environment)
        await replace_environment(ctx, builder, build, workspace)
        write_text(workspace.sandbox.folder / INSTALLED_FILE, environment.key)


async def replace_environment(ctx: ActivityContext, builder: Builder, build: Build, workspace: Workspace) -> None:
    if not build.recipe.setup:
        await builder.build(build)
    elif ctx.task.set_up:
        await StandingSandbox(workspace.sandbox).stop()
        await builder.install(build, workspace, changed=await workspace.changed_files(ctx.task.base_commit))
    else:
        await builder.install(build, workspace)


def is_stale(ctx: ActivityContext) -> bool:
    """Whether the settings or the saved recipe have changed, or this machine lacks a part of the environment."""
    environment = ctx.task.environment
    if ctx.task.conversation.side:
        return False
    if environment is None or read_if_present(ctx.workspace.sandbox.folder / INSTALLED_FILE) != environment.key:
        return True
    lacks_packages = bool(environment.recipe.packages) and not is_installed(environment.recipe.packages)
    return lacks_packages or settings_digest(ctx, environment.found) != environment.settings


def settings_digest(ctx: ActivityContext, found: str | None) -> str:
    workspace, saved = ctx.settings.workspace, saved_recipe(ctx.journal, ctx.repository.key, found)
    mended = saved.by_model.digest if saved and saved.by_model else ""
    return digest(workspace.recipe.digest, str(workspace.finds_recipe), ctx.settings.sandbox.kind, mended)
