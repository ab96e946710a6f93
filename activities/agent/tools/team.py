"""The tools with which the main conversation gives work to others."""

from pydantic import PositiveInt

from a2d2.activities.agent.tools.base import ControlTool, Refused, names
from a2d2.activities.agent.tools.control import Document, Text, Title, keep
from a2d2.activities.context import Desk
from a2d2.activities.task.deferred_commands import first_route
from a2d2.adapters.journal.journal import prompt_of
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.errors import Problem
from a2d2.domain.task.children import SUBAGENT_PREFIX, Aside
from a2d2.domain.task.requests import Dispatch, Request, SubtaskRequest
from a2d2.domain.task.rules.subtasks import DEPTH_LIMIT, SUBTASKS_LIMIT
from a2d2.domain.text.lazy_text import phrase
from a2d2.domain.transcript import Call


class DispatchSubagent(ControlTool):
    name = "dispatch_subagent"
    decisive = False
    stage: str
    prompt: Text
    issue: PositiveInt | None = None
    conversation: str | None = None

    def request(self, desk: Desk, transcript: Transcript, call: Call) -> Dispatch:
        task = desk.task
        stage = next((stage for stage in desk.settings.stages if stage.name == self.stage), None)
        if stage is None:
            raise Refused(desk.word("result.bad_stage", stage=self.stage, stages=names(desk.settings.stages)))
        if self.conversation and not self._exists(desk, self.conversation):
            raise Refused(desk.word("result.no_such_subagent", id=self.conversation))
        edits = stage.edits and task.stage.edits
        prompt = keep(desk, transcript, call, self.prompt)
        position = len(transcript.entries) + transcript.open_calls.index(call)
        aside = Aside(
            id=f"{SUBAGENT_PREFIX}{task.conversation.number}-{position}",
            kind="subagent",
            prompt=phrase("model.subagent_edits" if edits else "model.subagent_reads", prompt=prompt),
            stage=stage,
            edits=edits,
            issue=self.issue,
            continues=self.conversation,
        )
        return Dispatch(aside=aside)

    def receipt(self, desk: Desk, request: Request) -> str:
        assert isinstance(request, Dispatch)
        assert request.aside.stage
        aside, role = request.aside, request.aside.stage.role
        try:
            route = first_route(role, desk.task.choices, desk.settings, desk.secrets).name
        except Problem as problem:
            raise Refused(str(problem)) from problem
        key = "result.dispatched_editor" if aside.edits else "result.dispatched"
        return desk.word(key, id=aside.name, role=role, route=route)

    def _exists(self, desk: Desk, name: str) -> bool:
        known = name.isprintable() and desk.find(prompt_of(desk.assignment.conversation_id(name))) is not None
        return name.startswith(SUBAGENT_PREFIX) and known


class OpenSubtask(ControlTool):
    name = "open_subtask"
    decisive = False
    issue: PositiveInt | None = None
    title: Title | None = None
    body: Document | None = None

    def request(self, desk: Desk, transcript: Transcript, call: Call) -> SubtaskRequest:
        if (self.issue is None) == (self.title is None or not self.body):
            raise Refused(desk.word("result.issue_or_text"))
        if desk.assignment.depth >= DEPTH_LIMIT or len(desk.task.subtasks) >= SUBTASKS_LIMIT:
            raise Refused(desk.word("result.too_deep", depth=DEPTH_LIMIT, limit=SUBTASKS_LIMIT))
        title = " ".join(desk.redact(self.title or "").split())
        return SubtaskRequest(
            issue=self.issue, title=title, body=keep(desk, transcript, call, desk.redact(self.body or ""))
        )
