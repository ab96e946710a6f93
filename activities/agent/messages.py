"""The messages that the product gives a model: a conversation's opening, and the inbox in words."""

from a2d2.activities.acceptance import read_acceptance, word_charter, word_verdicts
from a2d2.activities.agent.skills import with_skill
from a2d2.activities.desk import Desk
from a2d2.activities.environment.describing import describe_environment
from a2d2.activities.thread import thread_so_far
from a2d2.domain.phrases import Stored
from a2d2.domain.rules.switches import approved_text
from a2d2.domain.task import Input
from a2d2.domain.transcript import Message


def word_input(desk: Desk, item: Input) -> Message:
    text = stage_message(desk) if item.phrase.key == "model.stage" else desk.word.fill(item.phrase)
    return Message(id=item.id, text=text, by=item.by)


def stage_message(desk: Desk) -> str:
    stage, word = desk.task.stage, desk.word
    others = (
        word("model.other_stage", stage=other.name, role=other.role, summary=other.summary).removesuffix(":")
        for other in desk.settings.stages
        if other.name != stage.name
    )
    rights = word("model.edits" if stage.edits else "model.no_edits")
    text = word("model.stage", stage=stage.name, instruction=stage.instruction, rights=rights, others="\n".join(others))
    return with_skill(desk, text, stage.name)


def background(desk: Desk, *, without: Stored | None = None) -> list[Message]:
    """What every conversation of the task starts from: the issue, and all that a person has approved."""
    word, acceptance = desk.word, read_acceptance(desk)
    texts = {"issue": word("model.issue", branch=desk.assignment.branch, thread=thread_so_far(desk))}
    if desk.task.environment and (described := describe_environment(desk, desk.task.environment)):
        texts["environment"] = described
    for name in desk.task.approved:
        if approved_text(name) != without and (text := desk.find(approved_text(name))):
            texts[f"approved-{name}"] = word("model.approved", stage=name, text=text)
    if acceptance.approved:
        texts["charter"] = word("model.charter_approved", charter=word_charter(desk, acceptance.approved))
    if acceptance.charter and acceptance.charter != acceptance.approved:
        texts["new-charter"] = word("model.charter_unapproved", charter=word_charter(desk, acceptance.charter))
    if acceptance.verdicts:
        texts["verdicts"] = word_verdicts(desk, acceptance)
    return [Message(id=name, text=text) for name, text in texts.items()]


def opening(desk: Desk, handoff: Stored | None = None) -> list[Message]:
    """All that a fresh main conversation knows."""
    word, stage, messages = desk.word, desk.task.stage.name, background(desk, without=handoff)
    if handoff:
        preface = word("model.took_over_approved" if handoff == approved_text(stage) else "model.took_over")
        text = word("model.handed_over", stage=stage, preface=preface, handoff=handoff)
        messages.append(Message(id="handoff", text=text))
    return [*messages, Message(id="stage", text=stage_message(desk))]
