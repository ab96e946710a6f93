"""The activities that make a task's environment, check its base, and stop its sandbox."""

from functools import partial

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.building import base_build, open_builder
from a2d2.activities.environment.describing import describe_environment
from a2d2.activities.environment.installing import install, settings_digest
from a2d2.activities.forge.branches import fetch_branches
from a2d2.activities.registry import register
from a2d2.adapters.environment.builder import Builder, SetupFailed
from a2d2.adapters.environment.recipes import Choice, Recipes
from a2d2.adapters.environment.repairing import RecipeJob, job_route
from a2d2.adapters.git.branch import Branch
from a2d2.adapters.models.budget import check_budget
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.environment.checks import CheckResult
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.environment.state import BaseResult, Environment
from a2d2.domain.errors import Problem
from a2d2.domain.task.rules.environments import Prepared
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text


@register("prepare_environment", startup_seconds=2)
async def prepare_environment(task: Task) -> Prepared:
    ctx, news = ActivityContext(task), None
    with open_builder(ctx) as builder:
        try:
            environment = _environment(ctx, await _prepare(ctx, builder))
        except SetupFailed as failure:
            if not task.set_up and (newer := await _newer_base(ctx)):
                return newer
            environment = await _keep_environment(ctx, builder, failure)
            news = lazy_text("model.environment_kept", cause=ctx.store(Stored(stored="setup-failure"), str(failure)))
        result = await builder.known_result(base_build(environment))
        environment = environment.but(base=_base_result(ctx, environment, result) if result else None)
        if task.set_up:
            await install(ctx, builder, environment, ctx.workspace)
    return Prepared(environment=environment, news=(news or _news(ctx, environment)) if task.set_up else None)


async def _prepare(ctx: ActivityContext, builder: Builder) -> Choice:
    budget = partial(check_budget, ctx.journal, ctx.budget, ctx.assignment.account, ctx.word)
    route = job_route(ctx.settings, ctx.secrets, ctx.task.choices.model_for("engineer"))
    job = RecipeJob(builder, ctx.journal, route, ctx.assignment.account, budget) if route else None
    return await Recipes(builder, ctx.journal).prepare(ctx.task.base_commit, job)


def _environment(ctx: ActivityContext, choice: Choice) -> Environment:
    build, settings = choice.build, settings_digest(ctx, choice.found)
    return Environment(
        recipe=build.recipe,
        key=build.key,
        commit=build.commit,
        settings=settings,
        found=choice.found,
        by_model=choice.by_model,
    )


async def _newer_base(ctx: ActivityContext) -> Prepared | None:
    """Fetches the base, which someone may have fixed since the task began."""
    async with ctx.forge() as forge:
        tip = (await fetch_branches(ctx, forge)).base_tip
    if tip == ctx.task.base_commit:
        return None
    if not ctx.assignment.adopted:
        return Prepared(newer_base=tip)
    branch, kept = Branch.of(ctx.assignment), ctx.task.kept
    if (merge := await ctx.bare.merge(kept, tip)).conflicts:
        return None
    message = f"Merge {branch.base} into {branch.name}\n"  # never pushed: a delivery makes its own commit
    return Prepared(newer_base=tip, merged=await ctx.bare.commit(merge.tree, (kept, tip), message, branch.author))


async def _keep_environment(ctx: ActivityContext, builder: Builder, failure: SetupFailed) -> Environment:
    """Lets a task under way go on with what it has. Raises for a new task, and for settings that a person must fix."""
    task, finds_recipe = ctx.task, ctx.settings.workspace.finds_recipe
    earlier = task.environment
    if task.set_up and earlier and (finds_recipe or earlier.settings == settings_digest(ctx, earlier.found)):
        return earlier.but(commit=task.base_commit, settings=settings_digest(ctx, earlier.found))
    if task.set_up and finds_recipe:
        return _environment(ctx, Choice(await builder.plan(Recipe(), task.base_commit)))
    raise Problem(ctx.word("cause.no_recipe", cause=str(failure))) if finds_recipe else failure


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


@register("check_base", needs_clone=False, startup_seconds=2)
async def check_base(task: Task) -> BaseResult:
    ctx, environment = ActivityContext(task), task.environment
    assert environment, "the base is checked only once the task has an environment"
    with open_builder(ctx) as builder:
        result = await builder.check_base(base_build(environment))
        needs_repair = Recipes(builder, ctx.journal).note_result(environment.found, result)
    return _base_result(ctx, environment, result).but(needs_repair=needs_repair)


def _base_result(ctx: ActivityContext, environment: Environment, result: CheckResult) -> BaseResult:
    report = ctx.store(Stored(stored=f"base/{environment.check_id}"), ctx.word.fill(result.report))
    return BaseResult(check_id=environment.check_id, passed=result.passed, report=report)


@register("stop_sandbox", needs_clone=False)
async def stop_sandbox(task: Task) -> None:
    await StandingSandbox(ActivityContext(task).sandbox).stop()
