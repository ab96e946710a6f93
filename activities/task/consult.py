"""A consult: one question to the `consult` role's model, on a fork of the main conversation. It runs no tools."""

import os
from collections.abc import Iterator
from contextlib import aclosing

from a2d2.activities.agent.asking import NoValidAnswer, ask_until_valid
from a2d2.activities.agent.model import Model
from a2d2.activities.agent.skills import with_skill
from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.activities.task.deferred_commands import first_route
from a2d2.adapters.git.workspace import open_workspace
from a2d2.domain.errors import Problem
from a2d2.domain.task.advice import SUGGESTIONS_LIMIT, Advice, Opinion, Suggestion, parse_opinion, suggestion
from a2d2.domain.task.rules.side_conversations import SideAnswer
from a2d2.domain.task.stages import Role
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.text.yaml_io import Invalid
from a2d2.domain.transcript import Fallback, Reply

SKILL = "ask-matt"
CONTEXT_FILES = ("CONTEXT.md", "CONTEXT-MAP.md", "AGENTS.md")


@register("consult")
async def consult(task: Task) -> SideAnswer:
    """Asks the model for advice. The answer's text is an `Advice`, as JSON."""
    ctx = ActivityContext(task)
    ctx.journal.fork(ctx.assignment.conversation_id(task.conversation.number), task.conversation_id)
    async with aclosing(Model(ctx, ctx.transcript())) as model:
        opinion, route = await _ask(ctx, model)
    suggestions = [suggestion(task, each, ctx.settings.stages, ctx.word.fill) for each in opinion.suggestions]
    if missing := tuple(_missing_setup(ctx)):
        init = Suggestion(move="init", reason=" ".join(missing), effect=ctx.word("move.init"), command="a2d2 init")
        suggestions.insert(0, init)
    advice = Advice(
        **opinion.model_dump(exclude={"suggestions"}),
        stage=task.stage.name,
        suggestions=tuple(suggestions[:SUGGESTIONS_LIMIT]),
        missing_setup=missing,
        answered_by=route,
        fallbacks=tuple(Fallback(route=name, cause=cause) for name, cause in model.failed.items() if name != route),
    )
    name = Stored(stored=f"answer/{task.side.id}")
    return SideAnswer(side=task.side.id, text=ctx.store(name, advice.model_dump_json()))


async def _ask(ctx: ActivityContext, model: Model) -> tuple[Opinion, str]:
    """Returns the model's opinion and the route that gave it."""

    def question(fault: Invalid | None) -> str:
        return ctx.word("model.consult_again", fault=str(fault)) if fault else with_skill(ctx, _question(ctx), SKILL)

    def parse(reply: Reply) -> tuple[Opinion, str]:
        return parse_opinion(reply.text, ctx.task.stage, ctx.settings.stages), reply.route

    try:
        return await ask_until_valid(model, "consult", question, parse, "result.not_on_the_side")
    except NoValidAnswer as error:
        route, fault = error.args
        raise Problem(ctx.word("cause.bad_advice", route=route, fault=fault)) from None


def _question(ctx: ActivityContext) -> str:
    task, word, stages = ctx.task, ctx.word, ctx.settings.stages
    lines = {
        stage.name: word("model.other_stage", stage=stage.name, role=stage.role, summary=stage.summary)
        for stage in stages
    }
    roles = dict.fromkeys(stage.role for stage in stages)
    return word(
        task.side.prompt.key,
        **task.side.prompt.values,
        road="\n".join(lines[stage.name] for stage in stages if stage.on_road),
        others="\n".join(lines[stage.name] for stage in stages if not stage.on_road) or word("handoff.none"),
        roles="\n".join(f"- {role}: {_model_of(ctx, role)}" for role in roles),
    )


def _model_of(ctx: ActivityContext, role: Role) -> str:
    try:
        return first_route(role, ctx.task.choices, ctx.settings, ctx.secrets).name
    except Problem:
        return ctx.word("handoff.none")


def _missing_setup(ctx: ActivityContext) -> Iterator[str]:
    clone = open_workspace(ctx.home, ctx.settings, ctx.assignment).clone
    if not any(os.path.lexists(clone / name) for name in CONTEXT_FILES):
        yield ctx.word("setup.no_context", files=", ".join(CONTEXT_FILES))
    if not (ctx.task.environment.recipe if ctx.task.environment else ctx.settings.workspace).check:
        yield ctx.word("setup.no_check")
