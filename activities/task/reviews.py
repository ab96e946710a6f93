"""What becomes of the text under review, which a person may have edited."""

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.activities.task.acceptance import read_acceptance, save_acceptance
from a2d2.domain.task.requests import Switch, Withdrawal
from a2d2.domain.task.rules.switches import approved_text
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored


@activity.defn(name="accept_draft")
async def accept_draft(task: Task) -> bool:
    """Stores the approved text as it stands now. False if its file is empty or missing."""
    desk, switch = Desk(task), task.errand(Switch)
    if switch.draft is None:
        text = desk.read(switch.text) if switch.text else ""
    elif not (text := (desk.documents.read(switch.draft) or "").strip()):
        return False
    desk.store(approved_text(switch.stage.name), text)
    acceptance = read_acceptance(desk)
    save_acceptance(desk, acceptance.but(approved=acceptance.charter))
    return True


@activity.defn(name="withdraw_draft")
async def withdraw_draft(task: Task) -> Stored | None:
    """Returns the draft as edited, if it was."""
    desk, withdrawal = Desk(task), task.errand(Withdrawal)
    edited = Stored(stored=f"{withdrawal.text.stored}/edited")
    text = (desk.documents.read(withdrawal.draft) or "").strip()
    if text and text.splitlines() != desk.read(withdrawal.text).splitlines():
        desk.store(edited, text)
    desk.documents.remove(withdrawal.draft)
    return edited if desk.find(edited) else None
