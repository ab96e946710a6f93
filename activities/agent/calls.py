"""Answers the tool calls in a reply. Each gets exactly one result, and none runs twice."""

import asyncio
import shutil
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b

from temporalio import activity

from a2d2.activities.agent.running_calls import RunningCall
from a2d2.activities.agent.tools.base import CallRefused, ControlTool, FoundTools, Toolbox, WorkTool
from a2d2.activities.context import ActivityContext
from a2d2.adapters.journal.transcript import Started, Transcript
from a2d2.adapters.sandbox.processes import Process, kill
from a2d2.adapters.service.locks import long_wait
from a2d2.config.wording import Wording
from a2d2.domain.errors import Problem
from a2d2.domain.task.requests import Request, RuntimeReport
from a2d2.domain.task.rules.turns import Stop
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import Call, Result

REPEATS_ALLOWED = 10
SUMMARY_LIMIT = 200
MIN_FREE_BYTES = 1_000_000


class Calls:
    def __init__(self, ctx: ActivityContext, transcript: Transcript, toolbox: Toolbox) -> None:
        self.ctx = ctx
        self.transcript = transcript
        self.toolbox = toolbox
        self.repeats: Counter[tuple[str, str]] = Counter()
        """How often each result has come since the last new one."""

    async def answer(self) -> None:
        """Runs the work tools, then the control tools, whose requests must see the edits. A request ends the turn."""
        if (started := self.transcript.started) and not RunningCall.find(started):
            close_calls(self.transcript, self.ctx.word)
        for call in self.transcript.open_calls:
            if not issubclass(self.toolbox.find(call) or WorkTool, ControlTool):
                self._check_can_run()
                await self._run(call)
        if requests := self.transcript.open_calls:
            self._request(requests)
        if not self.transcript.stop:
            self._stop_repeating()

    def _check_can_run(self) -> None:
        """Raises on shutdown or a full disk. The call stays open, and runs when the turn resumes."""
        if activity.is_worker_shutdown():
            raise asyncio.CancelledError
        # A model would work on with files cut short, or delete things to make room.
        if shutil.disk_usage(workspaces := self.ctx.home.workspaces).free < MIN_FREE_BYTES:
            raise Problem(self.ctx.word("cause.disk_full", path=str(workspaces)))

    async def _run(self, call: Call) -> None:
        running = RunningCall.find(self.transcript.started) if self.transcript.started else None
        try:
            tool = self.toolbox.parse(call)
            assert isinstance(tool, WorkTool)
            if running:
                async with long_wait():
                    said = await running.result()
            elif tool.outlasts_attempt:
                running = RunningCall(lambda kept: tool.run(self.ctx, partial(self._mark, call, kept=kept)))
                said = await running.result()
            else:
                said = await tool.run(self.ctx, partial(self._mark, call))
            result = (
                _result(call, said.text).but(unlocked=said.tools)
                if isinstance(said, FoundTools)
                else _result(call, "\n".join([*tool.take_notes(self.ctx), said]))
            )
        except CallRefused as refusal:
            result = _result(call, str(refusal), refused=True)
        self._add(call, result)
        if running:
            running.forget()

    def record(self, call: Call, text: str) -> None:
        """Records the result of a call that an external agent ran itself."""
        self._add(call, _result(call, text))
        self._stop_repeating()

    def _add(self, call: Call, result: Result) -> None:
        digest = _digest(call.name, call.arguments, result.text)
        self.repeats[call.name, digest] += 1
        if self.transcript.add_results([result], [] if result.refused else [digest]):
            self.repeats = Counter({(call.name, digest): 1})

    def _mark(self, call: Call, summary: str, process: Process | None, kept: RunningCall | None = None) -> None:
        now, summary = datetime.now(UTC), clip(summary, SUMMARY_LIMIT)
        started = Started(name=call.name, summary=summary, since=now, call_id=call.id, process=process)
        self.transcript.mark_started(started)
        if kept:
            kept.keep_as(started)

    def _request(self, calls: list[Call]) -> None:
        """Turns control calls into requests. One transaction stores results and stop, so no call is left open."""
        results: list[Result] = []
        taken: list[tuple[ControlTool, Request]] = []
        for call in calls:
            try:
                tool = self.toolbox.parse(call)
                assert isinstance(tool, ControlTool)
                if self.ctx.task.conversation.side:
                    raise CallRefused(self.ctx.word("result.not_on_the_side"))
                if tool.decisive and any(each.decisive for each, _ in taken):
                    raise CallRefused(self.ctx.word("result.one_request"))
                request = tool.request(self.ctx, self.transcript, call)
                results.append(_result(call, tool.receipt(self.ctx, request)))
            except CallRefused as refusal:
                results.append(_result(call, str(refusal), refused=True))
                self.repeats[call.name, _digest(str(refusal))] += 1
            else:
                taken.append((tool, request))
        # The decisive request comes last, since its rule depends on what the others have changed.
        requests = [request for _, request in sorted(taken, key=lambda each: each[0].decisive)]
        findings = [self._progress_digest(tool) for tool, request in taken if not isinstance(request, RuntimeReport)]
        stop = Stop(cause="requested", requests=tuple(requests)) if requests else None
        self.transcript.add_results(results, findings, stop)

    def _progress_digest(self, tool: ControlTool) -> str:
        """Returns the digest by which progress is judged. A reworded decision is no progress, but new work is."""
        return _digest(tool.name, self.ctx.task.stage.name if tool.decisive else tool.model_dump_json())

    def _stop_repeating(self) -> None:
        for (tool, _), count in self.repeats.most_common(1):
            if count >= REPEATS_ALLOWED:
                raise Problem(self.ctx.word("cause.repeating", tool=tool, count=count))


def close_calls(transcript: Transcript, word: Wording, reason: str = "result.not_run") -> None:
    """Answers the open calls without running any. One that an earlier attempt started is stopped."""
    started = transcript.started
    if started and started.process:
        kill(started.process)
    results = [
        _result(call, word("result.interrupted"))
        if started and started.call_id == call.id
        else _result(call, word(reason), refused=True)
        for call in transcript.open_calls
    ]
    if results or started:
        transcript.add_results(results)


def _result(call: Call, text: str, *, refused: bool = False) -> Result:
    return Result(call_id=call.id, tool=call.name, text=text, refused=refused)


def _digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=12).hexdigest()
