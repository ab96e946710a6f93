"""Chooses a repository's recipe: the one in the settings, else what the rules find, proved and if need be repaired."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from a2d2.adapters.environment.builder import Build, Builder, SetupFailed
from a2d2.adapters.environment.machine import probe_machine
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.service.locks import one_at_a_time
from a2d2.domain.environment.checks import CheckResult
from a2d2.domain.environment.detection.rules import (
    ProjectFiles,
    find_recipe,
    has_tests,
    is_read,
    needs_machine,
)
from a2d2.domain.environment.proofs import Proof
from a2d2.domain.environment.recipe import Recipe, digest
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.value import Value

FILE_LIMIT_BYTES = 1_000_000
FILES_LIMIT = 500

Repair = Callable[[Build, Proof], Awaitable[Recipe | None]]
"""A model's job. It returns a recipe that has proved better, if it found one."""


class SavedRecipe(Value):
    """What became of a recipe that the rules found, once it has been proved or a model has had its job."""

    by_model: Recipe | None = None
    job_spent_on: str | None = None
    """The key of the build that came out of the model's job. If that fails too, no second job follows."""


@dataclass(frozen=True)
class Choice:
    build: Build
    found: str | None = None
    """A digest of the recipe that the rules found. None if the settings give the recipe."""
    saved: SavedRecipe | None = None
    misses_tests: bool = False
    """The project has tests, and the recipe has no check."""

    @property
    def by_model(self) -> bool:
        return self.saved is not None and self.saved.by_model is not None


@dataclass(frozen=True)
class Recipes:
    builder: Builder
    journal: Journal

    async def choose(self, commit: str) -> Choice:
        """Runs nothing of the project's."""
        workspace = self.builder.settings.workspace
        if not workspace.finds_recipe:
            return Choice(await self.builder.plan(workspace.recipe, commit))
        files = await self._read(commit)
        found = await self._find(files)
        saved = self.saved(found.digest)
        recipe = ((saved and saved.by_model) or found).overlaid(workspace.recipe)
        misses_tests = not recipe.check and await asyncio.to_thread(has_tests, files.paths)
        return Choice(await self.builder.plan(recipe, commit), found.digest, saved, misses_tests)

    async def prepare(self, commit: str, repair: Repair | None) -> Choice:
        """Returns once the environment is built. The check on the base counts only if its result is known already."""
        choice = await self.choose(commit)
        proof = await self._build(choice.build)
        if repair and self._needs_job(choice, proof):
            async with one_at_a_time(self.builder.home, f"recipe-{digest(self.builder.repository)}"):
                if self.saved(choice.found) == choice.saved:  # or another task has just had the job done
                    await self._give_job(choice, proof, repair)
            repaired = await self.choose(commit)
            proof = proof if repaired.build == choice.build else await self._build(repaired.build)
            choice = repaired
        if proof.setup_failure:
            raise SetupFailed(proof.setup_failure)
        return choice

    def note_result(self, found: str | None, result: CheckResult) -> bool:
        """Saves a recipe as proved if that result on the base proves it. Returns whether it needs a model's job."""
        if found is None or self.saved(found):
            return False
        if result.proves_recipe:
            self._save(found, SavedRecipe())
        return not result.proves_recipe

    def saved(self, found: str | None) -> SavedRecipe | None:
        return saved_recipe(self.journal, self.builder.repository, found)

    async def _build(self, build: Build) -> Proof:
        try:
            await self.builder.build(build)
        except SetupFailed as failure:
            return Proof(setup_failure=str(failure))
        return Proof(result=await self.builder.known_result(build))

    def _needs_job(self, choice: Choice, proof: Proof) -> bool:
        """Once a recipe is saved, a failing check is the base's fault and not the recipe's."""
        if choice.found is None:
            return False
        if proof.setup_failure:
            return choice.saved is None or choice.saved.job_spent_on != choice.build.key
        unproved = choice.misses_tests or (proof.result is not None and not proof.result.proves_recipe)
        return choice.saved is None and unproved

    async def _give_job(self, choice: Choice, proof: Proof, repair: Repair) -> None:
        assert choice.found, "a recipe from the settings gets no job"
        better = await repair(choice.build, proof)
        settings, build = self.builder.settings.workspace.recipe, choice.build
        key = (await self.builder.plan(better.overlaid(settings), build.commit)).key if better else build.key
        self._save(
            choice.found, SavedRecipe(by_model=better or (choice.saved and choice.saved.by_model), job_spent_on=key)
        )

    async def _read(self, commit: str) -> ProjectFiles:
        files = await self.builder.bare.list_files(commit)
        wanted = await asyncio.to_thread(lambda: [path for path in files if is_read(path)])
        nearest = sorted(wanted, key=lambda path: path.count("/"))[:FILES_LIMIT]
        small = {path: files[path] for path in nearest if files[path].size <= FILE_LIMIT_BYTES}
        contents = await self.builder.bare.read_files(small) if small else {}
        return ProjectFiles(
            files.keys(), {path: data.decode("utf-8-sig", "replace") for path, data in contents.items()}
        )

    async def _find(self, files: ProjectFiles) -> Recipe:
        if not await asyncio.to_thread(needs_machine, files):
            return Recipe()
        machine = await probe_machine(self.builder.settings.sandbox, self.builder.path, self.builder.home.path)
        return await asyncio.to_thread(find_recipe, files, machine)

    def _save(self, found: str, saved: SavedRecipe) -> None:
        self.journal.store(f"recipe/{self.builder.repository}", Stored(stored=found), saved.model_dump_json())


def saved_recipe(journal: Journal, repository: str, found: str | None) -> SavedRecipe | None:
    text = journal.find(f"recipe/{repository}", Stored(stored=found)) if found else None
    return SavedRecipe.model_validate_json(text) if text else None
