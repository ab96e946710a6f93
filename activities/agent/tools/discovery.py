"""The tools with which the model finds more tools, and skills."""

import asyncio

from pydantic import Field

from a2d2.activities.agent.skills import word_skill
from a2d2.activities.agent.tools.base import Found, Mark, Refused, WorkTool, describe, refusing
from a2d2.activities.agent.tools.files import FILE_TOOLS
from a2d2.activities.context import Desk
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

    async def run(self, desk: Desk, mark: Mark) -> Found:
        faults: list[str] = []
        served = await asyncio.gather(*(_served_by(desk, name, faults) for name in desk.settings.mcp_servers))
        built_in = [describe(tool, desk.word) for tool in FILE_TOOLS]
        specs = {spec.name: spec for source in (built_in, *served) for spec in source}
        descriptions = {name: spec.description for name, spec in specs.items()}
        found = best_matches(self.query, descriptions, TOOLS_FOUND)
        parts = [
            desk.word("result.unlocked", tools=_lines(found, descriptions)) if found else desk.word("result.no_match")
        ]
        if others := [name for name in specs if name not in found]:
            parts.append(desk.word("result.other_tools", tools=listing(others, NAMES_SHOWN)))
        return Found(text="\n\n".join([*parts, *sorted(faults)]), tools=tuple(specs[name] for name in found))


class SkillSearch(WorkTool):
    name = "skill_search"
    query: str

    async def run(self, desk: Desk, mark: Mark) -> str:
        descriptions = {name: _description(skill) for name, skill in desk.skills.items()}
        if found := best_matches(self.query, descriptions, SKILLS_FOUND):
            return desk.word("result.skills", skills=_lines(found, descriptions))
        return f"{desk.word('result.no_match')} {_word_installed(desk)}"


class SkillLoad(WorkTool):
    name = "skill_load"
    skill: str = Field(alias="name")  # `name` itself is taken by the tool's own

    async def run(self, desk: Desk, mark: Mark) -> str:
        skills = {name.casefold(): skill for name, skill in desk.skills.items()}
        if (skill := skills.get(self.skill.strip().casefold())) is None:
            raise Refused(f"{desk.word('result.no_such_skill', name=self.skill)} {_word_installed(desk)}")
        with refusing():
            return word_skill(desk, skill)


async def _served_by(desk: Desk, server: str, faults: list[str]) -> list[ToolSpec]:
    try:
        return (await desk.servers.open(server)).specs
    except Problem as problem:
        faults.append(desk.word("result.server_down", cause=desk.redact(str(problem))))
        return []


def _description(skill: Skill) -> str:
    try:
        return skill.description()
    except Problem as problem:
        return str(problem)


def _word_installed(desk: Desk) -> str:
    if not desk.skills:
        return desk.word("result.no_skills")
    return desk.word("result.installed_skills", skills=listing(list(desk.skills), NAMES_SHOWN))


def _lines(names: list[str], descriptions: dict[str, str]) -> str:
    return "\n".join(f"- {name}: {clip(' '.join(descriptions[name].split()), LINE_LIMIT)}" for name in names)
