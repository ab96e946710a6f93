"""Runs a turn: the model's steps, until it stops or needs the workflow. A retry resumes from the journal."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress

from temporalio import activity

from a2d2.activities.agent.brief import CHANGE, INSTRUCTIONS, word_change, word_instruction_files
from a2d2.activities.agent.calls import Calls
from a2d2.activities.agent.lessons import invite_lessons, take_proposals
from a2d2.activities.agent.messages import issue_edit, stage_guidance, word_input
from a2d2.activities.agent.model import Model
from a2d2.activities.agent.said import record_messages, word_said
from a2d2.activities.agent.tools.base import Toolbox
from a2d2.activities.agent.tools.files import Edit, Write
from a2d2.activities.agent.tools.offer import offer_for, toolbox_for
from a2d2.activities.agent.tools.work import Bash, StrReplaceEditor
from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.installing import is_stale
from a2d2.activities.registry import register
from a2d2.activities.task.syncing import show_latest_base
from a2d2.adapters.journal.transcript import Superseded, Transcript
from a2d2.adapters.models.watchdog import GivenUp
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.errors import ContextOverflow, Fault, Problem
from a2d2.domain.failures import Failure
from a2d2.domain.lessons import without_proposals
from a2d2.domain.task.requests import Delivery, RuntimeReport
from a2d2.domain.task.rules import fixes
from a2d2.domain.task.rules.handoffs import rotation_target
from a2d2.domain.task.rules.turns import Outcome, Stop
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.transcript import CHARACTERS_PER_TOKEN, Entry, Message, Reply, answered_messages, last_words

EDITING_TOOLS = (Bash.name, StrReplaceEditor.name, Write.name, Edit.name)
ANSWER_CHARACTERS = 3000


@register("run_turn", startup_seconds=0.5)
async def run_turn(task: Task) -> Outcome:
    ctx = ActivityContext(task)
    transcript = ctx.transcript()
    stale, sandbox = is_stale(ctx), StandingSandbox(ctx.sandbox)
    if stale and not transcript.stop:
        transcript.end_turn(Stop(cause="yielded"))
    if not transcript.stop:
        if task.unread and task.stage.edits and not task.conversation.side:
            await show_latest_base(ctx)
        try:
            await Turn(ctx, transcript, toolbox_for(ctx)).run(_inputs(ctx, transcript.entries))
        except Exception as error:  # with no outcome, the workflow cannot know that the sandbox is up
            if not isinstance(error, Superseded):
                await sandbox.stop()
            raise
    assert transcript.stop
    own = transcript.entries[transcript.turn_start :]
    told = answered_messages(transcript.entries)
    replies = [entry for entry in own if isinstance(entry, Reply)]
    read = [item for item in task.inbox if item.id in told]
    if not task.conversation.side:
        record_messages(ctx, read)
        take_proposals(ctx, transcript.entries)
    return Outcome(
        stop=transcript.stop,
        limits=ctx.settings.limits,
        read=tuple(item.id for item in read),
        answered=any(not (reply.empty or reply.truncated) for reply in replies),
        learnt=transcript.learnt(),
        tree=await _fingerprint(ctx, replies),
        environment_stale=stale,
        sandbox_up=sandbox.is_up,
        words=_answer(ctx, own, transcript.stop) if fixes.needs_answer(task) and not task.conversation.side else None,
    )


def _inputs(ctx: ActivityContext, entries: Sequence[Entry]) -> list[Message]:
    """Words the inbox. Nobody writes to a subagent, so each of its turns begins with what writers told its task."""
    side = ctx.task.conversation.side
    said = word_said(ctx, entries) if side and side.kind == "subagent" else []
    return [*said, *invite_lessons(ctx), *(word_input(ctx, item) for item in ctx.task.inbox)]


def _answer(ctx: ActivityContext, entries: Sequence[Entry], stop: Stop) -> Stored:
    """Stores the model's answer in a fix round, for the pull request: that of its delivery, or its last words."""
    task = ctx.task
    notes = (each.note for each in stop.requests if isinstance(each, RuntimeReport) and each.action != "rotate")
    words = "\n\n".join(filter(None, dict.fromkeys([last_words(entries), *notes])))
    if delivery := next((each for each in stop.requests if isinstance(each, Delivery)), None):
        # What it said before its last reply was about the work in hand, and no answer.
        words = delivery.answer or last_words([entry for entry in entries if isinstance(entry, Reply)][-1:])
    words = without_proposals(words)  # each gets a comment of its own
    if not words and task.fix.answer:
        return task.fix.answer
    name = Stored(stored=f"answer/{task.conversation_id}/{task.conversation.turn}")
    return ctx.store(name, clip(words, ANSWER_CHARACTERS) or ("" if delivery else ctx.word("comment.nothing_said")))


def may_edit(ctx: ActivityContext, reply: Reply) -> bool:
    agents = tuple(f"{name}/" for name, provider in ctx.settings.providers.items() if provider.external)
    return reply.route.startswith(agents) or any(call.name in EDITING_TOOLS for call in reply.calls)


async def _fingerprint(ctx: ActivityContext, replies: Sequence[Reply]) -> str | None:
    if any(may_edit(ctx, reply) for reply in replies):
        with suppress(Problem):  # a tree that git cannot read must not cost the turn its outcome
            return await ctx.workspace.fingerprint()
    return None


class Turn:
    def __init__(self, ctx: ActivityContext, transcript: Transcript, toolbox: Toolbox) -> None:
        self.ctx = ctx
        self.transcript = transcript
        self.calls = Calls(ctx, transcript, toolbox)
        self.told = {entry.id for entry in transcript.entries if isinstance(entry, Message)}

    async def run(self, inputs: Sequence[Message]) -> None:
        """Runs the model's steps, and records in the journal why they stopped."""
        try:
            async with aclosing(Model(self.ctx, self.transcript)) as model, aclosing(self.ctx.servers):
                stop = await self._take_steps(model, [message for message in inputs if message.id not in self.told])
        except Problem as problem:
            stop = Stop(cause="failed", failure=Failure.of(problem))
        if not self.transcript.stop:
            self.transcript.end_turn(stop)

    async def _take_steps(self, model: Model, unread: list[Message]) -> Stop:
        while True:
            await self.calls.answer()
            if stop := self.transcript.stop or self._finished() or self._interruption(model):
                return stop
            offer = offer_for(self.ctx, self.transcript.entries, model.route, self.calls.toolbox)
            bare = offer.phase == "bootstrap" and not model.route.provider.external
            due = await self._due(bare=bare)
            try:
                await model.ask([*due, *self._nudge(unread), *unread], offer.tools, lambda: self._interruption(model))
            except ContextOverflow:
                return self._overflowed(model, unread)
            except GivenUp:
                return Stop(cause="yielded")
            unread = []

    async def _due(self, *, bare: bool) -> list[Message]:
        """Returns a2d2's own messages for the next request. A `bare` one is the first of a two-phase start."""
        ctx, entries, due = self.ctx, self.transcript.entries, list[Message]()
        if not self.transcript.last_reply and CHANGE not in self.told:
            due += await word_change(ctx)
        if not bare and INSTRUCTIONS not in self.told:
            self.told.add(INSTRUCTIONS)  # also if there are none, so that a turn looks only once
            due += await word_instruction_files(ctx)
        return [*issue_edit(ctx, entries), *due, *([] if bare else stage_guidance(ctx, entries))]

    def _finished(self) -> Stop | None:
        match self.transcript.entries[self.transcript.turn_start :][-1:]:
            case [Reply(truncated=True) as reply]:
                raise Fault(self.ctx.word("cause.truncated_reply", route=reply.route))
            case [Reply(empty=True) as reply]:
                raise Fault(self.ctx.word("cause.empty_reply", route=reply.route))
            case [Reply()]:
                return Stop(cause="finished")
        return None

    def _interruption(self, model: Model) -> Stop | None:
        if self.transcript.asked_to_yield():
            return Stop(cause="yielded")
        if activity.is_worker_shutdown():
            raise asyncio.CancelledError  # between the model's steps, so the next worker resumes cleanly
        if self.ctx.task.conversation.side:
            return None  # a side conversation never hands off, so it may use its whole window
        chosen = self.ctx.task.choices.rotate_tokens
        target = rotation_target(chosen, self.ctx.settings.runtime.rotate_tokens, model.route.context_window)
        last = self.transcript.last_reply
        if target is None or last is None or last.context_tokens < target:
            return None
        opening = next(entry for entry in self.transcript.entries if isinstance(entry, Reply)).usage.input_tokens
        if opening >= target:
            raise Problem(self.ctx.word("cause.opening_past_target", tokens=opening, target=target))
        return Stop(cause="context")

    def _overflowed(self, model: Model, unread: list[Message]) -> Stop:
        if self.transcript.last_reply:
            return Stop(cause="overflow")
        texts = [self.transcript.system_prompt, *(entry.text for entry in (*self.transcript.entries, *unread))]
        tokens, window = sum(map(len, texts)) // CHARACTERS_PER_TOKEN, model.route.context_window or "unknown"
        raise Problem(self.ctx.word("cause.opening_overflows", tokens=tokens, route=model.route.name, window=window))

    def _nudge(self, unread: list[Message]) -> list[Message]:
        """Returns a message to add if the history ends with a reply, which must not be sent again as it is."""
        match self.transcript.entries[-1]:
            case Reply(truncated=True):
                key = "model.after_truncated"
            case Reply() as reply if not unread:
                key = "model.after_empty" if reply.empty else "model.go_on"
            case _:
                return []
        return [Message(id=f"nudge-{len(self.transcript.entries)}", text=self.ctx.word(key))]
