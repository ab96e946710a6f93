"""Keeps a task's clone supplied with its environment."""

from contextlib import suppress

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.building import base_build
from a2d2.activities.environment.manifests import changed_manifests, may_set_up
from a2d2.adapters.environment.builder import Build, Builder, SetupFailed
from a2d2.adapters.environment.packages import is_installed
from a2d2.adapters.environment.recipes import saved_recipe
from a2d2.adapters.git.workspace import Workspace
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.config.files import read_if_present, write_text
from a2d2.domain.environment.recipe import digest
from a2d2.domain.environment.state import Environment

INSTALLED_FILE = "environment"
"""In a workspace, the key of the task's environment, once its clone has been supplied."""
COPIED_FILE = "environment-build"
"""The key of the build that was copied in. It is another one if the task has changed a manifest."""


async def install(ctx: ActivityContext, builder: Builder, environment: Environment, workspace: Workspace) -> None:
    """Does nothing if the clone has that environment."""
    if read_if_present(workspace.sandbox.folder / INSTALLED_FILE) == environment.key:
        await builder.install_packages(environment.recipe)
    else:
        if not await _install_approved(ctx, builder, environment, workspace):
            await replace_environment(ctx, builder, base_build(environment), workspace)
        write_text(workspace.sandbox.folder / INSTALLED_FILE, environment.key)


async def _install_approved(
    ctx: ActivityContext, builder: Builder, environment: Environment, workspace: Workspace
) -> bool:
    """Returns False if the task has no approved manifests of its own, or set-up fails with them."""
    changes = await changed_manifests(ctx, builder, environment)
    if changes and may_set_up(ctx, changes):
        with suppress(SetupFailed):  # only the model can fix that, and it needs an environment to do so
            await install_own(ctx, builder, environment, workspace)
            return True
    return False


async def install_own(ctx: ActivityContext, builder: Builder, environment: Environment, workspace: Workspace) -> Build:
    """Builds the environment from the task's own manifests, and gives the clone a copy unless it has one."""
    build = await builder.plan(environment.recipe, ctx.task.kept, private=True)
    await builder.build(build)
    if read_if_present(workspace.sandbox.folder / COPIED_FILE) != build.key:
        await replace_environment(ctx, builder, build, workspace)
    return build


async def replace_environment(ctx: ActivityContext, builder: Builder, build: Build, workspace: Workspace) -> None:
    (copied := workspace.sandbox.folder / COPIED_FILE).unlink(missing_ok=True)
    if not build.recipe.setup:
        await builder.build(build)
        return
    await StandingSandbox(workspace.sandbox).stop()
    changed = await workspace.changed_files(ctx.task.base_commit) if ctx.task.set_up else None
    await builder.install(build, workspace, changed=changed)
    write_text(copied, build.key)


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
    repaired = saved.by_model.digest if saved and saved.by_model else ""
    return digest(workspace.recipe.digest, str(workspace.finds_recipe), ctx.settings.sandbox.kind, repaired)
