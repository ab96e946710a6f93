"""The messages that a2d2 gives a model: a conversation's opening, the inbox, and reminders between steps."""

from collections.abc import Sequence
from hashlib import sha256

from a2d2.activities.agent.brief import PLAN, word_work_so_far
from a2d2.activities.agent.lessons import word_lessons
from a2d2.activities.agent.said import limit_characters, said_so_far, word_said
from a2d2.activities.agent.skills import with_skill
from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.describing import describe_environment
from a2d2.activities.forge.thread import saved_thread, thread_so_far
from a2d2.activities.task.acceptance import read_acceptance, word_charter, word_verdicts
from a2d2.domain.task.rules.switches import approved_text
from a2d2.domain.task.stages import stages_to_offer
from a2d2.domain.task.state import Input
from a2d2.domain.text.disguises import without_maintainer_tags
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.transcript import Entry, Message, Reply

ISSUE, OTHER_ISSUE = "issue", "other-issue"
"""The IDs of the messages that hold an issue with its comments."""


def word_input(ctx: ActivityContext, item: Input) -> Message:
    text = stage_message(ctx) if item.topic == "stage" else ctx.word.fill(item.lazy_text)
    return Message(id=item.id, text=text, by=item.by)


def stage_message(ctx: ActivityContext) -> str:
    stage, word = ctx.task.stage, ctx.word
    lines = "\n".join(
        word("model.other_stage", stage=other.name, role=other.role, summary=other.summary).removesuffix(":")
        for other in stages_to_offer(stage, ctx.settings.stages)
    )
    others = lines and word("model.other_stages", stages=lines)
    rights = word("model.edits" if stage.edits else "model.no_edits")
    text = word("model.stage", stage=stage.name, instruction=stage.instruction, rights=rights, others=others)
    return with_skill(ctx, text, stage.name)


def background(ctx: ActivityContext, *, without: Stored | None = None) -> list[Message]:
    """Returns the messages that every conversation starts with: the issue, and all that a person approved."""
    word, acceptance = ctx.word, read_acceptance(ctx)
    thread = thread_so_far(ctx, told_apart={each.comment for each in said_so_far(ctx).messages if each.comment})
    latest = thread.latest(ctx.assignment.ref.number, limit_characters(ctx), word)
    key = "model.adopted.opening" if ctx.assignment.adopted else "model.issue"
    texts = {ISSUE: word(key, branch=ctx.assignment.branch, base=ctx.assignment.base, thread=latest)}
    if ctx.task.environment and (described := describe_environment(ctx, ctx.task.environment)):
        texts["environment"] = described
    texts |= word_lessons(ctx)
    for name in ctx.task.approved:
        if approved_text(name) != without and (text := ctx.find(approved_text(name))):
            texts[f"approved-{name}"] = word("model.approved", stage=name, text=text)
    superseded = any(stage.edits and stage.name in ctx.task.approved for stage in ctx.settings.stages)
    if (plan := ctx.find(PLAN)) and not superseded and plan != (without and ctx.read(without)):
        texts["plan"] = word("model.brief.plan", text=plan)
    if acceptance.approved:
        texts["charter"] = word("model.charter_approved", charter=word_charter(ctx, acceptance.approved))
    if acceptance.charter and acceptance.charter != acceptance.approved:
        texts["new-charter"] = word("model.charter_unapproved", charter=word_charter(ctx, acceptance.charter))
    if acceptance.verdicts and ctx.task.stage.role != "reviewer":  # who judges each criterion afresh
        texts["verdicts"] = without_maintainer_tags(word_verdicts(ctx, acceptance))
    return [Message(id=name, text=text) for name, text in texts.items()]


async def opening(ctx: ActivityContext, handoff: Stored | None = None) -> list[Message]:
    """Returns the first messages of a new main conversation. A fix round's begin with what is asked for."""
    word, stage, messages = ctx.word, ctx.task.stage.name, background(ctx, without=handoff)
    if ctx.task.handoff and ctx.task.handoff.cause == "fix":
        # The round's instruction stays in the inbox: coming after the stage's, it overrides that.
        asked = sorted((item for item in ctx.task.inbox if item.topic != "fix_round"), key=lambda item: not item.wakes)
        messages[:0] = (word_input(ctx, item) for item in asked)
    if ctx.task.handoff and ctx.task.handoff.source:
        messages += await word_work_so_far(ctx)
    if handoff:
        preface = word("model.took_over_approved" if handoff == approved_text(stage) else "model.took_over")
        text = word("model.handed_over", stage=stage, preface=preface, handoff=handoff)
        messages.append(Message(id="handoff", text=text))
    return [*messages, *word_said(ctx), Message(id="stage", text=stage_message(ctx))]


ISSUE_EDIT = "issue-edit-"


def issue_edit(ctx: ActivityContext, entries: Sequence[Entry]) -> list[Message]:
    """Returns the issue as it now reads, if that is not how the conversation last saw it."""
    issue = saved_thread(ctx).issue
    digest = sha256(issue.encode(errors="replace")).hexdigest()[:12]
    told = [entry for entry in entries if isinstance(entry, Message) and entry.id.startswith("issue")]
    if not told or told[-1].id.endswith(digest) or issue in told[-1].text:
        return []
    return [Message(id=f"{ISSUE_EDIT}{len(entries)}-{digest}", text=ctx.word("model.issue_edited", issue=issue))]


GUIDANCE = "guidance-"


def stage_guidance(ctx: ActivityContext, entries: Sequence[Entry]) -> list[Message]:
    guidance, task = ctx.settings.stage_guidance, ctx.task
    tokens = next((entry.context_tokens for entry in reversed(entries) if isinstance(entry, Reply)), 0)
    large = guidance.after_tokens is not None and tokens >= guidance.after_tokens
    long = guidance.after_turns is not None and task.conversation.turn > guidance.after_turns
    if task.conversation.side or not (large or long):
        return []
    targets = ", ".join(stage.name for stage in stages_to_offer(task.stage, ctx.settings.stages))
    text = guidance.text or ctx.word("model.guidance", stage=task.stage.name, targets=targets)
    text = text.replace("{{stage_current}}", task.stage.name).replace("{{stage_targets}}", targets)
    return [] if _told(entries, GUIDANCE)[-1:] == [text] else [Message(id=f"{GUIDANCE}{len(entries)}", text=text)]


def _told(entries: Sequence[Entry], kind: str) -> list[str]:
    return [entry.text for entry in entries if isinstance(entry, Message) and entry.id.startswith(kind)]
