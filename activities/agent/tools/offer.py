"""Which tools a conversation is offered. It is worked out before each request, from the transcript and the settings.

Any change to the list voids the provider's cache. So within a stage it only grows at its end. It depends on nothing
that a fork lacks: a fork is offered what its source was, although its requests are refused.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from a2d2.activities.agent.messages import ISSUE, OTHER_ISSUE
from a2d2.activities.agent.tools import control
from a2d2.activities.agent.tools.acceptance import CompleteTask, WorkOrganize, WorkReport
from a2d2.activities.agent.tools.base import ControlTool, Tool, Toolbox
from a2d2.activities.agent.tools.discovery import DevToolSearch, SkillLoad, SkillSearch
from a2d2.activities.agent.tools.files import FILE_TOOLS, Edit, Write
from a2d2.activities.agent.tools.focus import FocusComplete, FocusTask, ReadFocus
from a2d2.activities.agent.tools.team import DispatchSubagent, OpenSubtask
from a2d2.activities.agent.tools.work import Bash, ReadIssue, StrReplaceEditor
from a2d2.activities.context import ActivityContext
from a2d2.adapters.models.routes import Route, binds_reasoning_to_tools
from a2d2.domain.transcript import Entry, Message, Phase, ToolSpec, is_promoted, unlocked_tools

log = logging.getLogger(__name__)


class ToolOffer(NamedTuple):
    phase: Phase
    tools: list[ToolSpec]


def toolbox_for(ctx: ActivityContext) -> Toolbox:
    """Returns all the built-in tools that the conversation can call, on offer or not."""
    tools: list[type[Tool]] = [Bash, StrReplaceEditor, *control.CORE_TOOLS]
    tools += [WorkOrganize, WorkReport, CompleteTask, DispatchSubagent]
    if ctx.repository.traits.has_threads:
        tools += [OpenSubtask, ReadIssue]
    tools += control.extra_tools(ctx)
    tools += [FocusTask, FocusComplete, ReadFocus, DevToolSearch, SkillSearch, SkillLoad, *FILE_TOOLS]
    if _is_subagent(ctx):
        tools = [tool for tool in tools if not issubclass(tool, ControlTool | WorkOrganize | WorkReport)]
    return Toolbox(tuple(tools), ctx.word)


def offer_for(
    ctx: ActivityContext, entries: Sequence[Entry], route: Route, toolbox: Toolbox | None = None
) -> ToolOffer:
    """Returns the tools for the next request. Pass `toolbox` in a loop, so that they are described only once."""
    built_in = {spec.name: spec for spec in (toolbox or toolbox_for(ctx)).specs}
    try:
        phase, unlocked = _phase(ctx, entries, route), {spec.name: spec for spec in unlocked_tools(entries)}
        names = dict.fromkeys([*_given(ctx, phase, list(built_in), entries), *unlocked])
        withheld = () if _edits(ctx, route) else (Write.name, Edit.name)
        return ToolOffer(phase, [built_in.get(name) or unlocked[name] for name in names if name not in withheld])
    except Exception:  # too many tools cost a few tokens, while too few could stall the task
        log.exception("Cannot work out the tools of %s, so it is offered all", ctx.task.conversation_id)
        return ToolOffer("open", list(built_in.values()))


def _phase(ctx: ActivityContext, entries: Sequence[Entry], route: Route) -> Phase:
    tools = ctx.settings.tools
    if not tools.bootstrap or (tools.bootstrap == "auto" and binds_reasoning_to_tools(route)):
        return "open"
    if is_promoted(entries, tools.promote_on) or (_is_subagent(ctx) and not tools.include_subagents):
        return "resident"
    return "bootstrap"


def _edits(ctx: ActivityContext, route: Route) -> bool:
    stage = ctx.task.stage
    if binds_reasoning_to_tools(route):  # its list must fit every stage that the conversation can go on in
        return any(each.edits for each in (stage, *ctx.settings.stages) if each.role == stage.role)
    return stage.edits


def _given(ctx: ActivityContext, phase: Phase, built_in: list[str], entries: Sequence[Entry]) -> list[str]:
    if phase == "open":
        return built_in
    after_handoff = ctx.task.conversation.number > 1 and not _is_subagent(ctx)
    first = [Bash.name, StrReplaceEditor.name, *(ctx.settings.tools.after_handoff if after_handoff else ())]
    if ReadIssue.name in built_in and _is_told_to_read_the_issue(entries):
        first.append(ReadIssue.name)
    locked = {tool.name for tool in FILE_TOOLS}
    return first if phase == "bootstrap" else [*first, *(name for name in built_in if name not in locked)]


def _is_told_to_read_the_issue(entries: Sequence[Entry]) -> bool:
    """Whether the opening names the tool, as it does where comments are left out."""
    issues = (entry for entry in entries if isinstance(entry, Message) and entry.id in (ISSUE, OTHER_ISSUE))
    return any(ReadIssue.name in issue.text for issue in issues)


def _is_subagent(ctx: ActivityContext) -> bool:
    side = ctx.task.conversation.side
    return side is not None and side.kind == "subagent"
