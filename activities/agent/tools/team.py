"""Tools with which the main conversation starts subagents and subtasks."""

from pydantic import PositiveInt

from a2d2.activities.agent.tools.base import CallRefused, ControlTool, names
from a2d2.activities.agent.tools.control import Document, Text, Title, keep
from a2d2.activities.context import ActivityContext
from a2d2.activities.task.deferred_commands import first_route
from a2d2.adapters.journal.journal import prompt_of
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.errors import Problem
from a2d2.domain.task.children import SUBAGENT_PREFIX, SideConversation
from a2d2.domain.task.requests import Dispatch, Request, SubtaskRequest
from a2d2.domain.task.rules.subtasks import DEPTH_LIMIT, SUBTASKS_LIMIT
from a2d2.domain.text.lazy_text import lazy_text
from a2d2.domain.transcript import Call


class DispatchSubagent(ControlTool):
    name = "dispatch_subagent"
    decisive = False
    stage: str
    prompt: Text
    issue: PositiveInt | None = None
    conversation: str | None = None

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> Dispatch:
        task = ctx.task
        stage = next((stage for stage in ctx.settings.stages if stage.name == self.stage), None)
        if stage is None:
            raise CallRefused(ctx.word("result.bad_stage", stage=self.stage, stages=names(ctx.settings.stages)))
        if self.conversation and not self._exists(ctx, self.conversation):
            raise CallRefused(ctx.word("result.no_such_subagent", id=self.conversation))
        edits = stage.edits and task.stage.edits
        prompt = keep(ctx, transcript, call, self.prompt)
        position = len(transcript.entries) + transcript.open_calls.index(call)
        side = SideConversation(
            id=f"{SUBAGENT_PREFIX}{task.conversation.number}-{position}",
            kind="subagent",
            prompt=lazy_text("model.subagent_edits" if edits else "model.subagent_reads", prompt=prompt),
            stage=stage,
            edits=edits,
            issue=self.issue,
            continues=self.conversation,
        )
        return Dispatch(side=side)

    def receipt(self, ctx: ActivityContext, request: Request) -> str:
        assert isinstance(request, Dispatch)
        assert request.side.stage
        side, role = request.side, request.side.stage.role
        try:
            route = first_route(role, ctx.task.choices, ctx.settings, ctx.secrets).name
        except Problem as problem:
            raise CallRefused(str(problem)) from problem
        key = "result.dispatched_editor" if side.edits else "result.dispatched"
        return ctx.word(key, id=side.name, role=role, route=route)

    def _exists(self, ctx: ActivityContext, name: str) -> bool:
        known = name.isprintable() and ctx.find(prompt_of(ctx.assignment.conversation_id(name))) is not None
        return name.startswith(SUBAGENT_PREFIX) and known


class OpenSubtask(ControlTool):
    name = "open_subtask"
    decisive = False
    issue: PositiveInt | None = None
    title: Title | None = None
    body: Document | None = None

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> SubtaskRequest:
        if (self.issue is None) == (self.title is None or not self.body):
            raise CallRefused(ctx.word("result.issue_or_text"))
        if ctx.assignment.depth >= DEPTH_LIMIT or len(ctx.task.subtasks) >= SUBTASKS_LIMIT:
            raise CallRefused(ctx.word("result.too_deep", depth=DEPTH_LIMIT, limit=SUBTASKS_LIMIT))
        title = " ".join(ctx.redact(self.title or "").split())
        return SubtaskRequest(
            issue=self.issue, title=title, body=keep(ctx, transcript, call, ctx.redact(self.body or ""))
        )
