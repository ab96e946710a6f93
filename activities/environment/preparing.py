"""The activities that make a task's environment, check its base, and stop its sandbox."""

from functools import partial

from temporalio import activity

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.building import base_build, open_builder
from a2d2.activities.environment.describing import describe_environment
from a2d2.activities.environment.installing import install, settings_digest
from a2d2.adapters.environment.builder import SetupFailed
from a2d2.adapters.environment.mending import RecipeJob, job_route
from a2d2.adapters.environment.recipes import Choice, Recipes
from a2d2.adapters.models.budget import check_budget
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.environment.checks import CheckResult
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.environment.state import BaseResult, Environment
from a2d2.domain.errors import Problem
from a2d2.domain.task.rules.environments import Prepared
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text


@activity.defn(name="prepare_environment")
async def prepare_environment(task: Task) -> Prepared:
    ctx = ActivityContext(task)
    with open_builder(ctx) as builder:
        recipes = Recipes(builder, ctx.journal)
        choice, news = await _choose(ctx, recipes)
        environment = Environment(
            recipe=choice.build.recipe,
            key=choice.build.key,
            commit=task.base_commit,
            settings=settings_digest(ctx, choice.found),
            found=choice.found,
            by_model=choice.by_model,
        )
        if result := builder.known_result(choice.build):
            environment = environment.but(base=_base_result(ctx, environment, result))
        if task.set_up:
            await install(ctx, builder, environment, ctx.workspace)
    return Prepared(environment=environment, news=(news or _news(ctx, environment)) if task.set_up else None)


async def _choose(ctx: ActivityContext, recipes: Recipes) -> tuple[Choice, LazyText | None]:
    task, builder = ctx.task, recipes.builder
    budget = partial(check_budget, ctx.journal, ctx.budget, ctx.assignment.account, ctx.word)
    route = job_route(ctx.settings, ctx.secrets, task.choices.model)
    job = RecipeJob(builder, ctx.journal, route, ctx.assignment.account, budget) if route else None
    try:
        return await recipes.prepare(task.base_commit, job), None
    except SetupFailed as failure:
        if not ctx.settings.workspace.finds_recipe:
            raise
        if not task.set_up or task.environment:
            raise Problem(ctx.word("cause.no_recipe", cause=str(failure))) from failure
        # It has come this far with no environment, and nobody asked for one, so it is not stopped for the lack.
        choice = Choice(await builder.plan(Recipe(), task.base_commit), (await recipes.choose(task.base_commit)).found)
        return choice, lazy_text("model.no_environment", cause=ctx.store(Stored(stored="no-environment"), str(failure)))


def _news(ctx: ActivityContext, environment: Environment) -> LazyText | None:
    earlier = ctx.task.environment
    rebuilt = earlier and earlier.key != environment.key and environment.recipe.setup
    if rebuilt or environment.recipe != (earlier.recipe if earlier else Recipe()):
        name = Stored(stored=f"environment/{environment.check_id}")
        return lazy_text("model.environment_changed", text=ctx.store(name, describe_environment(ctx, environment)))
    base = environment.current_base
    if base and earlier and earlier.base != base and not (base.passed and earlier.base and earlier.base.passed):
        return lazy_text("model.base_checked", report=base.report)
    return None


@activity.defn(name="check_base")
async def check_base(task: Task) -> BaseResult:
    ctx, environment = ActivityContext(task), task.environment
    assert environment, "the base is checked only once the task has an environment"
    with open_builder(ctx) as builder:
        result = await builder.check_base(base_build(environment))
        needs_mending = Recipes(builder, ctx.journal).note_result(environment.found, result)
    return _base_result(ctx, environment, result).but(needs_mending=needs_mending)


def _base_result(ctx: ActivityContext, environment: Environment, result: CheckResult) -> BaseResult:
    report = ctx.store(Stored(stored=f"base/{environment.check_id}"), ctx.word.fill(result.report))
    return BaseResult(check_id=environment.check_id, passed=result.passed, report=report)


@activity.defn(name="stop_sandbox")
async def stop_sandbox(task: Task) -> None:
    await StandingSandbox(ActivityContext(task).sandbox).stop()
