"""Tools with which the model sets acceptance criteria, reports on them and completes the task."""

from typing import Annotated

from pydantic import Field

from a2d2.activities.agent.tools.base import CallRefused, ControlTool, Mark, WorkTool
from a2d2.activities.agent.tools.control import Document, Text, keep
from a2d2.activities.context import ActivityContext
from a2d2.activities.task.acceptance import read_acceptance, save_acceptance
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.task.acceptance import CRITERIA_LIMIT, Block, Line, Paragraph, Progress, Verdict
from a2d2.domain.task.requests import Completion
from a2d2.domain.transcript import Call

BLOCKS_LIMIT = 50


class WorkOrganize(WorkTool):
    name = "work_organize"
    goal: Line
    criteria: Annotated[tuple[Line, ...], Field(min_length=1, max_length=CRITERIA_LIMIT)]
    spec: Text | None = None

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        _refuse_on_the_side(ctx)
        criteria = tuple(map(ctx.redact, self.criteria))
        acceptance = read_acceptance(ctx)
        spec = ctx.redact(self.spec) if self.spec else acceptance.charter.spec if acceptance.charter else ""
        acceptance = acceptance.organized(ctx.redact(self.goal), spec, criteria)
        save_acceptance(ctx, acceptance)
        assert acceptance.charter
        return ctx.word("result.organized", version=acceptance.charter.version, count=len(criteria))


class WorkReport(WorkTool):
    name = "work_report"
    summary: Paragraph
    status: Progress | None = None
    next_step: Paragraph | None = None
    blockers: Annotated[tuple[Line, ...], Field(max_length=10)] | None = None
    verdicts: tuple[Verdict, ...] = ()
    blocks: tuple[Block, ...] = ()

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        _refuse_on_the_side(ctx)
        acceptance = read_acceptance(ctx)
        count = len(acceptance.criteria)
        if any(verdict.criterion > count for verdict in self.verdicts):
            raise CallRefused(ctx.word("result.no_such_criterion", count=count))
        clean = self.redacted(ctx)
        said = clean.model_dump(include={"summary", "status", "next_step", "blockers"}, exclude_none=True)
        acceptance = acceptance.but(**said).judged(clean.verdicts, clean.blocks)
        if len(acceptance.blocks) > BLOCKS_LIMIT:
            raise CallRefused(ctx.word("result.too_many_blocks", limit=BLOCKS_LIMIT))
        save_acceptance(ctx, acceptance)
        unmet = ", ".join(str(each.number) for each in acceptance.criteria if not each.met)
        return ctx.word("result.reported_open" if unmet else "result.reported", unmet=unmet)

    def redacted(self, ctx: ActivityContext) -> "WorkReport":
        hide = ctx.redact
        return self.but(
            summary=hide(self.summary)[:1000],
            next_step=self.next_step and hide(self.next_step),
            blockers=self.blockers and tuple(map(hide, self.blockers)),
            verdicts=tuple(each.but(evidence=hide(each.evidence)[:1000]) for each in self.verdicts),
            blocks=tuple(
                each.but(
                    title=hide(each.title)[:500],
                    description=hide(each.description)[:1000],
                    evidence=hide(each.evidence)[:1000],
                )
                for each in self.blocks
            ),
        )


class CompleteTask(ControlTool):
    name = "complete_task"
    summary: Document

    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> Completion:
        return Completion(summary=keep(ctx, transcript, call, ctx.redact(self.summary)))


def _refuse_on_the_side(ctx: ActivityContext) -> None:
    if ctx.task.conversation.side:
        raise CallRefused(ctx.word("result.not_on_the_side"))
