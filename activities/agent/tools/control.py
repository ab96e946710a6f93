"""Control tools, with which the model makes a request of the workflow. Invalid requests are refused here."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import PositiveInt, StringConstraints

from a2d2.activities.agent.brief import record_notes
from a2d2.activities.agent.tools.base import CallRefused, ControlTool, names
from a2d2.activities.context import ActivityContext
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.task.commands import TEXT_LIMIT
from a2d2.domain.task.requests import (
    Delivery,
    NetworkCommand,
    Question,
    Request,
    ReviewReply,
    RuntimeAction,
    RuntimeReport,
    Switch,
    WatchRequest,
)
from a2d2.domain.task.rules import switches
from a2d2.domain.text.lazy_text import Stored, clip, code_block
from a2d2.domain.transcript import Call, last_words

NOTE_LIMIT = 1000
FOLLOWED_LIMIT = 20
LAST_TITLE, LAST_BODY = Stored(stored="pull/title"), Stored(stored="pull/body")

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=TEXT_LIMIT)]
Document = Annotated[str, StringConstraints(strip_whitespace=True, max_length=50_000)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


def keep(ctx: ActivityContext, transcript: Transcript, call: Call, text: str) -> Stored:
    """Stores a request's text in the journal. It is named by the call's position, so a retry reuses the name."""
    place = f"{transcript.conversation}/{len(transcript.entries)}/{transcript.open_calls.index(call)}"
    return ctx.store(Stored(stored=f"request/{place}"), text)


class GotoStage(ControlTool):
    name = "goto_stage"
    stage: str
    handoff: Document | None = None
    notes: Note | None = None

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> Switch:
        current, reply = ctx.task.stage, transcript.last_reply
        targets = [stage for stage in ctx.settings.stages if stage.name != current.name]
        target = next((stage for stage in targets if stage.name == self.stage), None)
        if target is None:
            raise CallRefused(ctx.word("result.bad_stage", stage=self.stage, stages=names(targets)))
        if self.notes and not ctx.task.conversation.side:
            record_notes(ctx, ctx.redact(self.notes))
        context_tokens = reply.context_tokens if reply else 0
        if not switches.is_full(current, target, context_tokens, ctx.settings.min_handoff_tokens):
            shown = ctx.redact("\n\n".join(filter(None, [last_words(transcript.entries), self.handoff])))
            editable = shown.strip() and switches.needs_review(ctx.task, target)  # an empty file cannot be approved
            draft = ctx.documents.write_draft(transcript.conversation, target.name, shown) if editable else None
            return Switch(stage=target, full=False, text=keep(ctx, transcript, call, shown), draft=draft)
        if not self.handoff:
            raise CallRefused(ctx.word("result.needs_handoff", stage=target.name))
        handoff = ctx.redact(self.handoff)
        draft = ctx.documents.write_draft(transcript.conversation, target.name, handoff)
        return Switch(stage=target, full=True, text=keep(ctx, transcript, call, handoff), draft=draft)


class AskUserQuestion(ControlTool):
    name = "ask_user_question"
    question: Text

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> Question:
        return Question(text=ctx.redact(self.question))


class TaskRuntime(ControlTool):
    name = "task_runtime"
    action: RuntimeAction
    note: str | None = None

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> RuntimeReport:
        dispatching = any(other.name in ("dispatch_subagent", "open_subtask") for other in transcript.open_calls)
        if self.action == "wait-event" and not (ctx.task.outstanding or dispatching):
            raise CallRefused(ctx.word("result.nothing_to_wait_for"))
        return RuntimeReport(action=self.action, note=clip(ctx.redact(self.note or ""), NOTE_LIMIT))

    def receipt(self, ctx: ActivityContext, request: Request) -> str:
        return ctx.word("result.noted")


class OpenPullRequest(ControlTool):
    name = "open_pull_request"
    title: Title | None = None
    body: Document | None = None
    answer: Note | None = None

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> Delivery:
        stage, has_pull = ctx.task.stage, ctx.task.pull is not None
        if not stage.can_deliver(has_pull):
            able = (other for other in ctx.settings.stages if other.can_deliver(has_pull))
            raise CallRefused(ctx.word("result.cannot_deliver", stage=stage.name, stages=names(able)))
        if waiting := ", ".join(f"#{each.number}" for each in ctx.task.subtasks if not each.absorbed):
            raise CallRefused(ctx.word("result.subtasks_open", subtasks=waiting))
        title = ctx.find(LAST_TITLE) if self.title is None else " ".join(ctx.redact(self.title).split())
        body = ctx.find(LAST_BODY) if self.body is None else ctx.redact(self.body)
        follows_merge = ctx.task.pull is not None and ctx.task.pull.state == "merged"
        if title is None or body is None or (follows_merge and None in (self.title, self.body)):
            raise CallRefused(ctx.word("result.needs_title_and_body"))
        ctx.store(LAST_TITLE, title)
        ctx.store(LAST_BODY, body)
        pull, answer = ctx.task.open_pull, ctx.redact(self.answer or "")
        stored = keep(ctx, transcript, call, body)
        return Delivery(title=title, body=stored, pull=pull.number if pull else None, answer=answer)


class RunWithNetwork(ControlTool):
    name = "run_with_network"
    decisive = False
    command: Annotated[str, StringConstraints(min_length=1, max_length=2000)]
    reason: Annotated[str, StringConstraints(min_length=1, max_length=NOTE_LIMIT)]

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> NetworkCommand:
        # What the person reads must be what runs, so nothing may need redacting or be invisible.
        if ctx.redact(self.command) != self.command or not self.command.replace("\n", "").isprintable():
            raise CallRefused(ctx.word("result.unreviewable"))
        reason = " ".join(ctx.redact(self.reason).split())
        text = ctx.word("review.network", command=code_block(self.command, "sh"), reason=reason)
        return NetworkCommand(command=self.command, text=keep(ctx, transcript, call, text))


class GithubWatch(ControlTool):
    name = "github_watch"
    decisive = False
    pr: PositiveInt
    repo: Annotated[str, StringConstraints(pattern=r"^[\w-][\w.-]*/\.?[\w-][\w.-]*$", max_length=200)] | None = None

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> WatchRequest:
        repository = ctx.repository
        if len(ctx.task.followed) >= FOLLOWED_LIMIT:
            raise CallRefused(ctx.word("result.too_many_watches", limit=FOLLOWED_LIMIT))
        if self.repo and self.repo.lower() != str(repository).lower():
            owner, _, name = self.repo.partition("/")
            repository = repository.but(owner=owner, name=name)
        return WatchRequest(repository=repository, number=self.pr)


class ReplyToReview(ControlTool):
    name = "reply_to_review"
    decisive = False
    comment: PositiveInt
    body: Text

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> ReviewReply:
        if ctx.task.pull is None:
            raise CallRefused(ctx.word("result.no_pull"))
        return ReviewReply(comment=self.comment, text=keep(ctx, transcript, call, ctx.redact(self.body)))


CORE_TOOLS = (GotoStage, AskUserQuestion, TaskRuntime, OpenPullRequest)


def extra_tools(ctx: ActivityContext) -> Iterator[type[ControlTool]]:
    """The other control tools that this task can use, in the order of the offer. Add a new tool at the end."""
    if ctx.repository.traits.has_threads:
        yield from (GithubWatch, ReplyToReview)
    sandbox = ctx.settings.sandbox
    if sandbox.network == "ask" and sandbox.kind != "none":
        yield RunWithNetwork
