"""The tools with which the model finds more tools, and skills."""

import asyncio

from pydantic import Field

from a2d2.activities.agent.skills import word_skill
from a2d2.activities.agent.tools.base import CallRefused, FoundTools, Mark, WorkTool, describe, refusing
from a2d2.activities.agent.tools.files import FILE_TOOLS, Edit, Write
from a2d2.activities.context import ActivityContext
from a2d2.config.skills import Skill
from a2d2.domain.errors import Problem
from a2d2.domain.text.lazy_text import clip, listing
from a2d2.domain.text.search import best_matches
from a2d2.domain.transcript import ToolSpec

TOOLS_FOUND = 5
"""Each costs tokens in every later request."""
SKILLS_FOUND = 20
NAMES_SHOWN = 100
LINE_LIMIT = 300


class DevToolSearch(WorkTool):
    name = "dev_tool_search"
    query: str

    async def run(self, ctx: ActivityContext, mark: Mark) -> FoundTools:
        faults: list[str] = []
        served = await asyncio.gather(*(_served_by(ctx, name, faults) for name in ctx.settings.mcp_servers))
        built_in = [
            describe(tool, ctx.word) for tool in FILE_TOOLS if ctx.task.stage.edits or tool not in (Write, Edit)
        ]
        specs = {spec.name: spec for source in (built_in, *served) for spec in source}
        descriptions = {name: spec.description for name, spec in specs.items()}
        found = best_matches(self.query, descriptions, TOOLS_FOUND)
        parts = [
            ctx.word("result.unlocked", tools=_lines(found, descriptions)) if found else ctx.word("result.no_match")
        ]
        if others := [name for name in specs if name not in found]:
            parts.append(ctx.word("result.other_tools", tools=listing(others, NAMES_SHOWN)))
        return FoundTools(text="\n\n".join([*parts, *sorted(faults)]), tools=tuple(specs[name] for name in found))


class SkillSearch(WorkTool):
    name = "skill_search"
    query: str

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        descriptions = {name: _description(skill) for name, skill in ctx.skills.items()}
        if found := best_matches(self.query, descriptions, SKILLS_FOUND):
            return ctx.word("result.skills", skills=_lines(found, descriptions))
        return f"{ctx.word('result.no_match')} {_word_installed(ctx)}"


class SkillLoad(WorkTool):
    name = "skill_load"
    skill: str = Field(alias="name")  # `name` itself is taken by the tool's own

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        skills = {name.casefold(): skill for name, skill in ctx.skills.items()}
        if (skill := skills.get(self.skill.strip().casefold())) is None:
            raise CallRefused(f"{ctx.word('result.no_such_skill', name=self.skill)} {_word_installed(ctx)}")
        with refusing():
            return word_skill(ctx, skill)


async def _served_by(ctx: ActivityContext, server: str, faults: list[str]) -> list[ToolSpec]:
    try:
        return (await ctx.servers.open(server)).specs
    except Problem as problem:
        faults.append(ctx.word("result.server_down", cause=ctx.redact(str(problem))))
        return []


def _description(skill: Skill) -> str:
    try:
        return skill.description()
    except Problem as problem:
        return str(problem)


def _word_installed(ctx: ActivityContext) -> str:
    if not ctx.skills:
        return ctx.word("result.no_skills")
    return ctx.word("result.installed_skills", skills=listing(list(ctx.skills), NAMES_SHOWN))


def _lines(names: list[str], descriptions: dict[str, str]) -> str:
    return "\n".join(f"- {name}: {clip(' '.join(descriptions[name].split()), LINE_LIMIT)}" for name in names)
