"""The tools with which the model says what "done" means, how far it has got, and that it is there."""

from typing import Annotated

from pydantic import Field

from a2d2.activities.agent.tools.base import ControlTool, Mark, Refused, WorkTool
from a2d2.activities.agent.tools.control import Document, Text, keep
from a2d2.activities.context import Desk
from a2d2.activities.task.acceptance import read_acceptance, save_acceptance
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.task.acceptance import CRITERIA_LIMIT, Block, Line, Progress, Remark, Verdict
from a2d2.domain.task.requests import Completion
from a2d2.domain.transcript import Call

BLOCKS_LIMIT = 50


class WorkOrganize(WorkTool):
    name = "work_organize"
    goal: Line
    spec: Text
    criteria: Annotated[tuple[Line, ...], Field(min_length=1, max_length=CRITERIA_LIMIT)]

    async def run(self, desk: Desk, mark: Mark) -> str:
        _refuse_on_the_side(desk)
        criteria = tuple(map(desk.redact, self.criteria))
        acceptance = read_acceptance(desk).organized(desk.redact(self.goal), desk.redact(self.spec), criteria)
        save_acceptance(desk, acceptance)
        assert acceptance.charter
        return desk.word("result.organized", version=acceptance.charter.version, count=len(criteria))


class WorkReport(WorkTool):
    name = "work_report"
    summary: Remark
    status: Progress | None = None
    next_step: Remark | None = None
    blockers: Annotated[tuple[Line, ...], Field(max_length=10)] | None = None
    verdicts: tuple[Verdict, ...] = ()
    blocks: tuple[Block, ...] = ()

    async def run(self, desk: Desk, mark: Mark) -> str:
        _refuse_on_the_side(desk)
        acceptance = read_acceptance(desk)
        count = len(acceptance.criteria)
        if any(verdict.criterion > count for verdict in self.verdicts):
            raise Refused(desk.word("result.no_such_criterion", count=count))
        clean = self.redacted(desk)
        said = clean.model_dump(include={"summary", "status", "next_step", "blockers"}, exclude_none=True)
        acceptance = acceptance.but(**said).judged(clean.verdicts, clean.blocks)
        if len(acceptance.blocks) > BLOCKS_LIMIT:
            raise Refused(desk.word("result.too_many_blocks", limit=BLOCKS_LIMIT))
        save_acceptance(desk, acceptance)
        unmet = ", ".join(str(each.number) for each in acceptance.criteria if not each.met)
        return desk.word("result.reported_open" if unmet else "result.reported", unmet=unmet)

    def redacted(self, desk: Desk) -> "WorkReport":
        hide = desk.redact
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

    def request(self, desk: Desk, transcript: Transcript, call: Call) -> Completion:
        return Completion(summary=keep(desk, transcript, call, desk.redact(self.summary)))


def _refuse_on_the_side(desk: Desk) -> None:
    if desk.task.conversation.aside:
        raise Refused(desk.word("result.not_on_the_side"))
