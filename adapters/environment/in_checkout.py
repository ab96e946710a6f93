"""Finds, builds and proves the environment of the user's own checkout, with no task, service or token."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from secrets import token_hex
from typing import Literal

from a2d2.adapters.environment.builder import Builder, SetupFailed
from a2d2.adapters.environment.recipes import Choice, Recipes
from a2d2.adapters.environment.repairing import RecipeJob, job_route
from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.forges.local.checkout import Checkout
from a2d2.adapters.forges.locate import checkout_repositories
from a2d2.adapters.git.bare import open_bare
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.whole import fetch_whole
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.models.budget import check_budget
from a2d2.adapters.sandbox.check import check_sandbox
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from a2d2.config.wording import load_wording
from a2d2.domain.environment.checks import CheckResult
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.errors import Problem
from a2d2.domain.task.status import Spend
from a2d2.domain.value import Value

NOBODY = Identity(name="a2d2", email="a2d2@localhost")


class NoCommits(Problem):
    """The base branch has yet to get its first commit."""


class CheckoutResult(Value):
    base: str
    commit: str
    recipe: Recipe
    source: Literal["settings", "rules", "model"]
    cached: bool
    """Whether the environment had been built before."""
    setup_failure: str | None = None
    result: CheckResult | None = None
    summary: str = ""
    lacks_model: bool = False
    """A model might have repaired the recipe, but none can be used."""
    spend: Spend = Spend()

    @property
    def passed(self) -> bool:
        return self.result is not None and self.result.passed and not self.result.ran_no_test


class CheckoutProver:
    def __init__(
        self, home: Home, root: Path, path: str, model: str | None, on_output: Callable[[bytes], None]
    ) -> None:
        home.create()
        self.checkout, settings = Checkout(root), load_settings(home, root)
        # Under the forge's name for it, so that its tasks find the recipe and the cache.
        repository = next(iter(checkout_repositories(root, settings)), self.checkout.repository)
        self.builder = Builder(
            home=home,
            settings=settings,
            repository=repository.key,
            bare=open_bare(home, self.checkout.repository),
            branch=Branch(name="a2d2/check", base=settings.workspace.base or self._default_branch(), author=NOBODY),
            path=path,
            owner=token_hex(6),
            word=load_wording(home, root, settings.language, ref=str(repository)),
            on_output=on_output,
        )
        self.journal = Journal.open(home, settings)
        self.recipes = Recipes(self.builder, self.journal)
        self.model = model

    async def prove(self) -> CheckoutResult:
        """Always runs the check, even if its result on that commit is known."""
        builder, commit = self.builder, await self._fetch_base()
        await check_sandbox(builder.settings.sandbox)
        first = await self.recipes.choose(commit)
        cached = builder.is_cached(first.build)
        await builder.forget_result(first.build)
        try:
            choice, result = await self._prepare_and_check(commit)
            if result and self.recipes.note_result(choice.found, result) and self._job:
                choice, result = await self._prepare_and_check(commit)
        except SetupFailed as failure:
            return self._outcome(await self.recipes.choose(commit), None, cached=False).but(setup_failure=str(failure))
        return self._outcome(choice, result, cached=cached and choice.build.key == first.build.key)

    async def _prepare_and_check(self, commit: str) -> tuple[Choice, CheckResult | None]:
        choice = await self.recipes.prepare(commit, self._job)
        return choice, await self.builder.check_base(choice.build) if choice.build.recipe.check else None

    @cached_property
    def _job(self) -> RecipeJob | None:
        builder, owner = self.builder, self.builder.owner
        route = job_route(builder.settings, Secrets(builder.home), self.model)
        budget = partial(check_budget, self.journal, builder.settings.budget, owner, builder.word)
        return RecipeJob(builder, self.journal, route, owner, budget) if route else None

    def _outcome(self, choice: Choice, result: CheckResult | None, *, cached: bool) -> CheckoutResult:
        unproved = choice.found is not None and not (result and result.proves_recipe)
        return CheckoutResult(
            base=self.builder.branch.base,
            commit=choice.build.commit,
            recipe=choice.build.recipe,
            source="settings" if choice.found is None else "model" if choice.by_model else "rules",
            cached=cached,
            result=result,
            summary=self.builder.word.fill(result.summary) if result else "",
            lacks_model=unproved and (choice.misses_tests or not choice.build.recipe.empty) and self._job is None,
            spend=self.journal.spend(self.builder.owner),
        )

    async def _fetch_base(self) -> str:
        base, path = self.builder.branch.base, self.checkout.path
        remote = Remote(url=str(path))
        if commit := await self.builder.bare.fetch(remote, base):
            for part in await fetch_whole(self.builder.bare, remote, commit):
                self.builder.say("warning.missing_part", part=part)
            return commit
        if not self.checkout.branches():
            raise NoCommits(f"{path} has no commits, so there is nothing to check. Commit the project first.")
        raise Problem(f"{path} has no branch {base}, which `workspace.base` names. Make it with: git switch {base}")

    def _default_branch(self) -> str:
        """The remote's, if the checkout has that, and otherwise the one that it is on."""
        remote = self.checkout.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
        if (name := remote.removeprefix("refs/remotes/origin/")) in self.checkout.branches():
            return name
        if name := self.checkout.git("branch", "--show-current"):
            return name
        raise Problem(f"{self.checkout.path} is on no branch. Run `git switch BRANCH` with the one to check.")
