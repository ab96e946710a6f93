"""The activities that make a task's environment, check its base, and stop its sandbox."""

from functools import partial

from temporalio import activity

from a2d2.activities.context import Desk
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
from a2d2.domain.text.lazy_text import Phrase, Stored, phrase


@activity.defn(name="prepare_environment")
async def prepare_environment(task: Task) -> Prepared:
    desk = Desk(task)
    with open_builder(desk) as builder:
        recipes = Recipes(builder, desk.journal)
        choice, news = await _choose(desk, recipes)
        environment = Environment(
            recipe=choice.build.recipe,
            key=choice.build.key,
            commit=task.base_commit,
            settings=settings_digest(desk, choice.found),
            found=choice.found,
            by_model=choice.by_model,
        )
        if result := builder.known_result(choice.build):
            environment = environment.but(base=_base_result(desk, environment, result))
        if task.set_up:
            await install(desk, builder, environment, desk.workspace)
    return Prepared(environment=environment, news=(news or _news(desk, environment)) if task.set_up else None)


async def _choose(desk: Desk, recipes: Recipes) -> tuple[Choice, Phrase | None]:
    task, builder = desk.task, recipes.builder
    budget = partial(check_budget, desk.journal, desk.budget, desk.assignment.account, desk.word)
    route = job_route(desk.settings, desk.secrets, task.choices.model)
    job = RecipeJob(builder, desk.journal, route, desk.assignment.account, budget) if route else None
    try:
        return await recipes.prepare(task.base_commit, job), None
    except SetupFailed as failure:
        if not desk.settings.workspace.finds_recipe:
            raise
        if not task.set_up or task.environment:
            raise Problem(desk.word("cause.no_recipe", cause=str(failure))) from failure
        # It has come this far with no environment, and nobody asked for one, so it is not stopped for the lack.
        choice = Choice(await builder.plan(Recipe(), task.base_commit), (await recipes.choose(task.base_commit)).found)
        return choice, phrase("model.no_environment", cause=desk.store(Stored(stored="no-environment"), str(failure)))


def _news(desk: Desk, environment: Environment) -> Phrase | None:
    earlier = desk.task.environment
    rebuilt = earlier and earlier.key != environment.key and environment.recipe.setup
    if rebuilt or environment.recipe != (earlier.recipe if earlier else Recipe()):
        name = Stored(stored=f"environment/{environment.check_id}")
        return phrase("model.environment_changed", text=desk.store(name, describe_environment(desk, environment)))
    base = environment.current_base
    if base and earlier and earlier.base != base and not (base.passed and earlier.base and earlier.base.passed):
        return phrase("model.base_checked", report=base.report)
    return None


@activity.defn(name="check_base")
async def check_base(task: Task) -> BaseResult:
    desk, environment = Desk(task), task.environment
    assert environment, "the base is checked only once the task has an environment"
    with open_builder(desk) as builder:
        result = await builder.check_base(base_build(environment))
        needs_mending = Recipes(builder, desk.journal).note_result(environment.found, result)
    return _base_result(desk, environment, result).but(needs_mending=needs_mending)


def _base_result(desk: Desk, environment: Environment, result: CheckResult) -> BaseResult:
    report = desk.store(Stored(stored=f"base/{environment.check_id}"), desk.word.fill(result.report))
    return BaseResult(check_id=environment.check_id, passed=result.passed, report=report)


@activity.defn(name="stop_sandbox")
async def stop_sandbox(task: Task) -> None:
    await StandingSandbox(Desk(task).sandbox).stop()
