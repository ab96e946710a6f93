"""Accepts or withdraws the text under review, which a person may have edited."""

from a2d2.activities.agent.said import record_approval
from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.activities.task.acceptance import read_acceptance, save_acceptance
from a2d2.domain.task.requests import Switch, Withdrawal
from a2d2.domain.task.rules.switches import approved_text
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored


@register("accept_draft")
async def accept_draft(task: Task) -> Stored | bool:
    """Stores the approved text as it stands now, and returns it if it was edited. False if its file has no text."""
    ctx, switch = ActivityContext(task), task.action(Switch)
    if switch.draft is None:
        text = ctx.read(switch.text) if switch.text else ""
    elif not (text := (ctx.documents.read(switch.draft) or "").strip()):
        return False
    approved = ctx.store(approved_text(switch.stage.name), text)
    if text:
        record_approval(ctx, switch.stage.name)
    acceptance = read_acceptance(ctx)
    save_acceptance(ctx, acceptance.but(approved=acceptance.charter))
    return approved if switch.draft and switch.text and _is_edited(text, ctx.read(switch.text)) else True


@register("withdraw_draft")
async def withdraw_draft(task: Task) -> Stored | None:
    """Returns the draft as edited, if it was."""
    ctx, withdrawal = ActivityContext(task), task.action(Withdrawal)
    edited = Stored(stored=f"{withdrawal.text.stored}/edited")
    text = (ctx.documents.read(withdrawal.draft) or "").strip()
    if text and _is_edited(text, ctx.read(withdrawal.text)):
        ctx.store(edited, text)
    ctx.documents.remove(withdrawal.draft)
    return edited if ctx.find(edited) else None


def _is_edited(text: str, original: str) -> bool:
    return text.splitlines() != original.strip().splitlines()
