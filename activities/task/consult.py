"""A consult: one question to the `consult` role's model, on a fork of the main conversation. It runs no tools."""

import os
from collections.abc import Iterator
from contextlib import aclosing

from temporalio import activity

from a2d2.activities.agent.calls import close_calls
from a2d2.activities.agent.model import Model
from a2d2.activities.agent.skills import with_skill
from a2d2.activities.agent.tools.offer import offer_for
from a2d2.activities.context import Desk
from a2d2.activities.task.deferred_commands import first_route
from a2d2.adapters.git.workspace import open_workspace
from a2d2.domain.errors import Problem
from a2d2.domain.task.advice import SUGGESTIONS_LIMIT, Advice, Fallback, Opinion, Suggestion, parse_opinion, suggestion
from a2d2.domain.task.rules.side_conversations import Answer
from a2d2.domain.task.stages import Role
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.text.yaml_io import Invalid
from a2d2.domain.transcript import Message, Reply

ASKS = 2
SKILL = "ask-matt"
CONTEXT_FILES = ("CONTEXT.md", "CONTEXT-MAP.md", "AGENTS.md")


@activity.defn(name="consult")
async def consult(task: Task) -> Answer:
    """The answer's text is an `Advice`, as JSON."""
    desk = Desk(task)
    desk.journal.fork(desk.assignment.conversation_id(task.conversation.number), task.conversation_id)
    async with aclosing(Model(desk, desk.transcript())) as model:
        opinion, route = await _ask(desk, model)
    suggestions = [suggestion(task, each, desk.settings.stages, desk.word.fill) for each in opinion.suggestions]
    if missing := tuple(_missing_setup(desk)):
        init = Suggestion(move="init", reason=" ".join(missing), effect=desk.word("move.init"), command="a2d2 init")
        suggestions.insert(0, init)
    advice = Advice(
        **opinion.model_dump(exclude={"suggestions"}),
        stage=task.stage.name,
        suggestions=tuple(suggestions[:SUGGESTIONS_LIMIT]),
        missing_setup=missing,
        answered_by=route,
        fallbacks=tuple(Fallback(route=name, cause=cause) for name, cause in model.failed.items() if name != route),
    )
    name = Stored(stored=f"answer/{task.aside.id}")
    return Answer(aside=task.aside.id, text=desk.store(name, advice.model_dump_json()))


async def _ask(desk: Desk, model: Model) -> tuple[Opinion, str]:
    """With the route that gave it. A retry goes on from the replies that the journal has."""
    transcript = model.transcript
    while True:
        close_calls(transcript, desk.word, "result.not_on_the_side")
        replies = [entry for entry in transcript.entries[transcript.turn_start :] if isinstance(entry, Reply)]
        if not replies:
            question = with_skill(desk, _question(desk), SKILL)
        else:
            try:
                return parse_opinion(replies[-1].text, desk.task.stage, desk.settings.stages), replies[-1].route
            except Invalid as fault:
                if len(replies) >= ASKS:
                    raise Problem(desk.word("cause.bad_advice", route=replies[-1].route, fault=str(fault))) from None
                question = desk.word("model.consult_again", fault=str(fault))
        # The tools stay on offer although none will run: taking them away would void the provider's cache.
        tools = offer_for(desk, transcript.entries, model.route).tools
        await model.ask([Message(id=f"consult-{len(transcript.entries)}", text=question)], tools)


def _question(desk: Desk) -> str:
    task, word, stages = desk.task, desk.word, desk.settings.stages
    lines = {
        stage.name: word("model.other_stage", stage=stage.name, role=stage.role, summary=stage.summary)
        for stage in stages
    }
    roles = dict.fromkeys(stage.role for stage in stages)
    return word(
        task.aside.prompt.key,
        **task.aside.prompt.values,
        road="\n".join(lines[stage.name] for stage in stages if stage.on_road),
        others="\n".join(lines[stage.name] for stage in stages if not stage.on_road) or word("handoff.none"),
        roles="\n".join(f"- {role}: {_model_of(desk, role)}" for role in roles),
    )


def _model_of(desk: Desk, role: Role) -> str:
    try:
        return first_route(role, desk.task.choices, desk.settings, desk.secrets).name
    except Problem:
        return desk.word("handoff.none")


def _missing_setup(desk: Desk) -> Iterator[str]:
    clone = open_workspace(desk.home, desk.settings, desk.assignment).clone
    if not any(os.path.lexists(clone / name) for name in CONTEXT_FILES):
        yield desk.word("setup.no_context", files=", ".join(CONTEXT_FILES))
    if not (desk.task.environment.recipe if desk.task.environment else desk.settings.workspace).check:
        yield desk.word("setup.no_check")
