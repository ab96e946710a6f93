"""Records an external agent's work in the journal, in the form of a model's replies and calls."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from a2d2.activities.agent.calls import SUMMARY_LIMIT, Calls, close_calls
from a2d2.activities.agent.external.session import AgentSession
from a2d2.activities.agent.tools.base import Toolbox
from a2d2.activities.context import ActivityContext
from a2d2.adapters.acp.events import OwnCall, TaskCall, ToolAnswer
from a2d2.adapters.journal.transcript import Started, Transcript
from a2d2.adapters.sandbox.processes import Process
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import Call, Message, Reply, Result, Usage


class Recorder:
    """Records an agent's calls one by one. They may overlap, but the journal holds one open call at a time."""

    def __init__(
        self,
        ctx: ActivityContext,
        transcript: Transcript,
        toolbox: Toolbox,
        session: AgentSession,
        messages: Sequence[Message],
    ) -> None:
        self.ctx, self.transcript, self.toolbox, self.session = ctx, transcript, toolbox, session
        self.calls = Calls(ctx, transcript, toolbox)
        self.messages = list(messages)
        """Sent, but not yet followed by a reply."""
        self.words = ""
        self.reported: dict[str, OwnCall] = {}
        """The calls whose end is not in the journal yet."""
        self.open: str | None = None
        self.process: Process | None = None

    @property
    def busy(self) -> bool:
        return any(not call.over for call in self.reported.values())

    def begin(self, process: Process) -> None:
        self.process = process
        self._mark()

    def follow(self, call: OwnCall) -> None:
        self.reported[call.id] = call
        self._catch_up()

    def is_reported(self, asked: TaskCall) -> bool:
        return any(call.task_tool == asked.name for call in self.reported.values())

    async def answer(self, asked: TaskCall, *, acting: bool) -> ToolAnswer:
        if self.transcript.stop:
            return ToolAnswer(text=self.ctx.word("agent.turn_is_over"), refused=True)
        self._close_open_call()
        self.reply(Call(id=f"task-{len(self.transcript.entries)}", name=asked.name, arguments=asked.arguments))
        if acting:
            await self.calls.answer()
        else:
            close_calls(self.transcript, self.ctx.word, "result.no_tools_now")
        result = self.transcript.entries[-1]
        assert isinstance(result, Result)
        self._mark()
        self._catch_up()
        return ToolAnswer(text=result.text, refused=result.refused)

    def reply(self, *calls: Call, truncated: bool = False) -> None:
        self.session.answered()
        usage = Usage(input_tokens=self.session.context_tokens)
        reply = Reply(route=self.session.route, text=self.words, calls=calls, truncated=truncated, usage=usage)
        self.transcript.add_reply(self.messages, reply, call=None, effort=None)
        self.messages, self.words = [], ""

    def end(self) -> None:
        """Records the unfinished calls as interrupted, after the agent has exited."""
        output = self.ctx.word("result.interrupted")
        self.reported = {
            id: call if call.over else call.but(status="failed", output=output) for id, call in self.reported.items()
        }
        self._catch_up()
        self.transcript.add_results([])

    def _catch_up(self) -> None:
        while call := self._next():
            if call.task_tool:  # it is recorded when it reaches us
                del self.reported[call.id]
                continue
            written = Call(id=call.id, name=call.name, arguments=_arguments(call))
            if self.open is None:
                self.open = call.id
                self._mark(call)  # first, or after a crash an open call named `bash` would be taken for ours, and run
                self.reply(written)
            if not call.over:
                return
            del self.reported[call.id]
            self.open = None
            self.calls.record(written, call.output or self.ctx.word(f"agent.call_{call.status}"))
            self._mark()

    def _next(self) -> OwnCall | None:
        """Picks the next call to record. A pending call may not have its arguments yet."""
        if self.open:
            return self.reported[self.open]
        begun = (call for call in self.reported.values() if call.status != "pending" and not call.task_tool)
        return next((call for call in self.reported.values() if call.over), None) or next(begun, None)

    def _close_open_call(self) -> None:
        """Closes the open call. Waiting for it could deadlock, since it may be the one that is calling a2d2."""
        text = self.ctx.word("agent.call_goes_on")
        self.transcript.add_results(
            [Result(call_id=it.id, tool=it.name, text=text) for it in self.transcript.open_calls]
        )
        self.open = None

    def _mark(self, call: OwnCall | None = None) -> None:
        """Marks a call as started, with the agent's process while that runs, so that the next attempt kills it."""
        self.transcript.mark_started(
            Started(
                name=call.name if call else self.session.route,
                summary=clip(call.title, SUMMARY_LIMIT) if call else self.ctx.word("agent.thinking"),
                since=datetime.now(UTC),
                call_id=call.id if call else "",
                process=self.process,
            )
        )


def _arguments(call: OwnCall) -> str:
    """Gemini CLI reports no arguments. Its title has the command or the file."""
    if call.arguments == "{}" and call.title not in ("", call.name):
        return json.dumps({"title": call.title}, ensure_ascii=False)
    return call.arguments
