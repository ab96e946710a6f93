"""Prompts an external agent in place of a model. One prompt covers many steps, and the agent runs its own tools."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from a2d2.activities.agent.external.record import Recorder
from a2d2.activities.agent.external.session import AgentSession
from a2d2.activities.agent.images import ImageSelection
from a2d2.activities.agent.tools.acceptance import WorkOrganize, WorkReport
from a2d2.activities.agent.tools.base import ControlTool, Toolbox
from a2d2.activities.agent.tools.control import RunWithNetwork
from a2d2.activities.agent.tools.focus import FocusComplete, FocusTask, ReadFocus
from a2d2.activities.agent.tools.offer import toolbox_for
from a2d2.activities.agent.tools.work import ReadIssue
from a2d2.activities.context import ActivityContext
from a2d2.activities.task.network import store_refusal
from a2d2.adapters.acp.agent import Agent, run_agent
from a2d2.adapters.acp.events import Event, OwnCall, PromptEnd, TaskCall, UsageUpdate, Words
from a2d2.adapters.acp.meter import Meter
from a2d2.adapters.journal.transcript import Transcript
from a2d2.adapters.models.images import ABOUT_IMAGES
from a2d2.adapters.models.routes import Route
from a2d2.adapters.sandbox.check import scratch_sandbox
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.service.locks import long_wait
from a2d2.domain.errors import Fault, Unavailable
from a2d2.domain.images import Part
from a2d2.domain.transcript import Message, Reply, Usage

TASK_TOOLS = (ControlTool, WorkOrganize, WorkReport, ReadIssue, FocusTask, FocusComplete, ReadFocus)
POLL_SECONDS = 0.25
REPORT_SECONDS = 3
"""How long a call of our tools waits for the agent to report it."""
CANCEL_SECONDS = 10
"""An agent that has not stopped by then is killed."""

ShouldStop = Callable[[], object]
"""Whether the turn must end before the next step."""


def task_toolbox(ctx: ActivityContext) -> Toolbox:
    """Returns the a2d2 tools that an agent gets. It has its own for files and commands, and its own network."""
    toolbox = toolbox_for(ctx)
    tools = (tool for tool in toolbox.tools if issubclass(tool, TASK_TOOLS) and tool is not RunWithNetwork)
    return replace(toolbox, tools=tuple(tools))


class Prompt:
    """One prompt to an external agent. Without `should_stop`, only text is wanted and tools are refused."""

    def __init__(
        self,
        ctx: ActivityContext,
        transcript: Transcript,
        route: Route,
        messages: Sequence[Message],
        should_stop: ShouldStop | None,
    ) -> None:
        self.ctx, self.transcript, self.route, self.messages = ctx, transcript, route, messages
        self.should_stop = should_stop
        self.toolbox = task_toolbox(ctx)
        self.session = AgentSession(ctx, transcript, route.name)
        self.recorder = Recorder(ctx, transcript, self.toolbox, self.session, messages)
        self.images = ImageSelection(ctx, transcript.conversation, route)
        self.waiting: list[tuple[TaskCall, float]] = []
        self.cancelled_at: float | None = None

    async def run(self, count_call: Callable[[], int]) -> None:
        try:
            with self._sandbox() as sandbox:
                end = await self._converse(sandbox, count_call)
        except (Fault, Unavailable) as problem:
            if not (self.transcript.stop or self.cancelled_at):
                if self.images.shows_any and ABOUT_IMAGES.search(str(problem).replace(self.route.name, "")):
                    self.images.refuse_shown()
                    self.session.forget()
                raise
            return  # it had done all that was wanted of it
        finally:
            self.recorder.end()
        if self.transcript.stop or (self.cancelled_at and (end is None or end.reason == "cancelled")):
            return
        assert end
        if end.reason in ("refusal", "cancelled"):
            raise Fault(self.ctx.word(f"agent.{end.reason}", route=self.route.name))
        self.recorder.reply(truncated=end.reason == "max_tokens")

    @contextmanager
    def _sandbox(self) -> Iterator[Sandbox]:
        ctx, side = self.ctx, self.ctx.task.conversation.side
        if side and side.kind == "consult":  # it has no clone
            with scratch_sandbox(ctx.settings.sandbox) as sandbox:
                yield replace(sandbox, path=ctx.assignment.path, hidden=ctx.home.path)
        else:
            yield ctx.sandbox

    async def _converse(self, sandbox: Sandbox, count_call: Callable[[], int]) -> PromptEnd | None:
        session, tools, refused = self.session, self.toolbox.specs, partial(store_refusal, self.ctx)
        async with run_agent(self.route, self.ctx.secrets, sandbox, tools, self.recorder.begin, refused) as agent:
            async with long_wait():
                restored = await agent.open(sandbox.clone_inside, session.id)
            text = session.resume(self.messages) if restored else session.begin(agent.session, self.messages)
            meter = await asyncio.to_thread(Meter, self.route, agent.models)  # the price list is slow to load
            self.transcript.bill(call := count_call(), Usage())
            agent.prompt(text, self._images_for(agent, restored=restored), permitting=self.should_stop is not None)
            end = await self._follow(agent, meter, call)
            if self.should_stop and end and end.reason == "end_turn":
                agent.require_tools()
            return end

    def _images_for(self, agent: Agent, *, restored: bool) -> list[Part]:
        """Returns the images of the texts that are new to the agent's session."""
        self.images.route = self.route.but(images=self.route.images and agent.takes_images)
        parts: list[Part] = []
        for entry in (*self.transcript.entries, *self.messages):
            if not isinstance(entry, Reply):
                parts += self.images.parts_after(entry.text)
            elif restored:
                parts = []
        return parts

    async def _follow(self, agent: Agent, meter: Meter, call: int) -> PromptEnd | None:
        timeout = self.ctx.settings.runtime.command_timeout_seconds
        while not (self.cancelled_at and time.monotonic() - self.cancelled_at > CANCEL_SECONDS):
            async with long_wait():
                event = await agent.next_event(POLL_SECONDS)
            if event:
                self._take(event, meter)
            elif agent.silent_seconds > timeout:
                raise Fault(self.ctx.word("agent.silent", route=self.route.name, seconds=f"{timeout:g}"))
            if isinstance(event, UsageUpdate | PromptEnd):
                self.transcript.bill(call, meter.usage(subscribed=agent.subscribed))
            if isinstance(event, PromptEnd):
                return event
            if self.waiting:
                await self._answer()
            elif not isinstance(event, Words) and self._must_stop():
                self.cancelled_at = time.monotonic()
                await agent.cancel()
        return None

    def _take(self, event: Event, meter: Meter) -> None:
        match event:
            case Words():
                self.recorder.words += event.text
            case OwnCall():
                self.recorder.follow(event)
            case TaskCall():
                self.waiting.append((event, time.monotonic()))
            case UsageUpdate():
                meter.measure(event.context_tokens, self.session.measure(event))
            case PromptEnd():
                meter.end(event)

    async def _answer(self) -> None:
        """Answers the oldest waiting tool call, once the agent has reported it or the wait has run out.

        A call comes over HTTP and can overtake the text before it, such as a plan. The report follows that text.
        """
        asked, since = self.waiting[0]
        if self.recorder.is_reported(asked) or time.monotonic() - since > REPORT_SECONDS:
            del self.waiting[0]
            answer = await self.recorder.answer(asked, acting=self.should_stop is not None)
            asked.answer.set_result(answer.but(images=tuple(self.images.parts_after(answer.text))))

    def _must_stop(self) -> bool:
        if self.cancelled_at or self.recorder.busy:
            return False
        return bool(self.transcript.stop or (self.should_stop and self.should_stop()))
