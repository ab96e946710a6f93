"""Builds a repository's environments, puts them into workspaces, and checks commits in them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from a2d2.adapters.environment import copying
from a2d2.adapters.environment.cache import CacheEntry, make_room
from a2d2.adapters.environment.checking import run_checks
from a2d2.adapters.environment.machine import program_locations
from a2d2.adapters.environment.packages import install_packages, packages_prefix
from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.whole import missing_parts
from a2d2.adapters.git.workspace import Workspace, remove_workspace
from a2d2.adapters.sandbox.output import describe_output
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.adapters.service.locks import long_wait, one_at_a_time
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.config.wording import Wording
from a2d2.domain.environment.checks import CheckResult, CommandResult
from a2d2.domain.environment.detection.rules import manifests
from a2d2.domain.environment.recipe import Recipe, digest
from a2d2.domain.errors import Problem, Unavailable


class SetupFailed(Problem):
    """The recipe's packages could not be installed, or its set-up command failed."""


@dataclass(frozen=True)
class Build:
    """A recipe, and the commit whose manifests it installs."""

    recipe: Recipe
    commit: str
    key: str


def with_recipe(sandbox: Sandbox, recipe: Recipe) -> Sandbox:
    """The sandbox as the project's own commands get it."""
    return replace(sandbox, recipe=recipe, packages=packages_prefix(recipe.packages) if recipe.packages else None)


@dataclass(frozen=True)
class Builder:
    home: Home
    settings: Settings
    repository: str
    """Its key. Repositories share no environment, even if their manifests are alike."""
    bare: Bare
    branch: Branch
    path: str
    owner: str
    """The ID of the task, or the command, that it works for. Its throwaway workspaces are named after that."""
    word: Wording
    on_output: Callable[[bytes], None]

    def say(self, key: str, /, **values: str | int) -> None:
        self.on_output(f"{self.word(key, **values)}\n".encode(errors="replace"))

    async def manifests(self, recipe: Recipe, commit: str) -> dict[str, str]:
        """The ID of each one's content, by its path."""
        if recipe.setup is None:
            return {}
        files = await self.bare.list_files(commit)
        return {path: files[path].id for path in await asyncio.to_thread(manifests, files, recipe.setup)}

    async def plan(self, recipe: Recipe, commit: str, *, private: bool = False) -> Build:
        """A build that has run a task's own code is `private`, so that no other task is ever given it."""
        installed = recipe.but(check=(), services={})
        sources = (f"{path}={blob}" for path, blob in sorted((await self.manifests(recipe, commit)).items()))
        machine = program_locations(self.path) if recipe.setup else ()
        scope = (self.repository, self.settings.sandbox.kind, self.owner if private else "")
        return Build(
            recipe, commit, digest(*scope, installed.digest, *machine, *sources, *missing_parts(self.bare, commit))
        )

    def is_cached(self, build: Build) -> bool:
        return CacheEntry(self.home, build.key).is_built

    async def build(self, build: Build) -> None:
        """Does nothing if it is in the cache. Tasks that ask at the same time get one build."""
        if build.recipe.empty:
            return
        entry = CacheEntry(self.home, build.key)
        await self.install_packages(build.recipe)
        if not entry.is_built:
            async with one_at_a_time(self.home, entry.lock_name):
                if not entry.is_built:
                    await self._build(build, entry)
            await asyncio.to_thread(make_room, self.home, self.settings.machine.cache_gb, keep=build.key)
        entry.mark_used()

    async def install(self, build: Build, workspace: Workspace, *, changed: list[str] | None = None) -> None:
        """Gives the workspace its own copy. `changed` names the work that it holds, unless it is new."""
        await self.build(build)
        if build.recipe.setup is None:
            return
        if not workspace.sandbox.fixed_paths:  # what set-up makes would name the paths of another workspace
            await self._set_up(build.recipe, workspace)
            return
        async with workspace.setting_up():
            await copying.copy_into(workspace, CacheEntry(self.home, build.key), changed=changed)

    async def check(self, build: Build, commit: str) -> CheckResult:
        """The check's result on the commit's tree. It runs once, however many ask, unless that run is interrupted."""
        entry, name = CacheEntry(self.home, build.key), await self._result_name(build, commit)
        # A lock's file is never removed, so the trees share a few thousand.
        async with one_at_a_time(self.home, f"check-{name[:3]}"):
            result = entry.result(name)
            if result is None or result.interrupted:
                result = await self._run_check(build, commit)
                entry.save_result(name, result)
            else:
                self.say("setup_log.checked_before")
        return result

    async def check_base(self, build: Build) -> CheckResult:
        self.say("setup_log.checking", commit=build.commit[:10])
        return await self.check(build, build.commit)

    async def known_result(self, build: Build) -> CheckResult | None:
        """The latest on the base, even an interrupted one: that may be the recipe's fault, for a model to repair."""
        return CacheEntry(self.home, build.key).result(await self._result_name(build, build.commit))

    async def forget_result(self, build: Build) -> None:
        CacheEntry(self.home, build.key).forget_result(await self._result_name(build, build.commit))

    @asynccontextmanager
    async def checkout(self, commit: str) -> AsyncIterator[Workspace]:
        """A throwaway workspace."""
        workspace = self._workspace(self.home.workspaces / f"{self.owner}-check-{uuid4().hex[:8]}")
        try:
            await workspace.create(commit)
            yield workspace
        finally:
            await asyncio.shield(workspace.remove())

    async def _run_check(self, build: Build, commit: str) -> CheckResult:
        """Runs it on a fresh checkout of the commit, so nothing that a task's clone holds can make it pass."""
        seconds = self.settings.runtime.command_timeout_seconds
        try:
            await self.build(build)  # first, so that the checkout is newer than anything that set-up compiled
            async with self.checkout(commit) as workspace:
                await self.install(build, workspace)
                sandbox = with_recipe(workspace.sandbox, build.recipe)
                return await run_checks(sandbox, seconds, self.word, self.on_output)
        except SetupFailed as failure:
            failed = CommandResult(command="set-up", passed=False, output=str(failure), interrupted=True)
            return CheckResult(commands=(failed,))

    async def _result_name(self, build: Build, commit: str) -> str:
        """The sandbox's settings count, since a variable or an allowed host may be what a failing check lacked."""
        tree = (await self.bare.git("rev-parse", "--verify", f"{commit}^{{tree}}")).text
        return digest(build.recipe.digest, self.settings.sandbox.model_dump_json(), tree)

    async def _build(self, build: Build, entry: CacheEntry) -> None:
        workspace = self._workspace(entry.build_folder)
        if build.recipe.setup and workspace.sandbox.fixed_paths:
            await workspace.remove()  # an earlier attempt may have left half of one
            try:
                await workspace.create(build.commit)
                await self._set_up(build.recipe, workspace)
                originals = {path: blob.id for path, blob in (await self.bare.list_files(build.commit)).items()}
                await copying.record(entry, workspace, originals)
            except SetupFailed:
                await asyncio.to_thread(remove_workspace, entry.folder)
                raise
        await asyncio.to_thread(entry.mark_built)

    async def install_packages(self, recipe: Recipe) -> None:
        if not recipe.packages:
            return
        try:
            async with long_wait():
                await install_packages(recipe.packages, self.on_output, self.settings.workspace.setup_timeout_seconds)
        except Unavailable:
            raise
        except Problem as problem:
            raise SetupFailed(str(problem)) from problem

    async def _set_up(self, recipe: Recipe, workspace: Workspace) -> None:
        assert recipe.setup, "only a recipe with a set-up command runs one"
        seconds = self.settings.workspace.setup_timeout_seconds
        self.say("setup_log.setting_up", command=recipe.setup)
        async with workspace.setting_up():
            output = await Shell(with_recipe(workspace.sandbox, recipe)).run(
                recipe.setup, timeout_seconds=seconds, network=True, on_output=self.on_output, long=True
            )
        if output.exit_code != 0:
            said = describe_output(output.but(saved_at=None), seconds, self.word, timed_out="cause.setup_timed_out")
            raise SetupFailed(self.word("cause.setup_failed", command=recipe.setup, output=said))

    def _workspace(self, folder: Path) -> Workspace:
        sandbox = Sandbox(self.settings.sandbox, folder, self.path, hidden=self.home.path)
        return Workspace(sandbox, self.bare, self.branch)
