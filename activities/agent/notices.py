"""What the product tells a model unasked, between steps. The transcript shows what has been told already."""

import os
from collections.abc import Sequence

from a2d2.activities.desk import Desk
from a2d2.domain.transcript import Entry, Message, Reply

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
INSTRUCTIONS, GUIDANCE = "instruction-files", "guidance-"


def notices(desk: Desk, entries: Sequence[Entry]) -> list[Message]:
    return [*_instruction_files(desk, entries), *_guidance(desk, entries)]


def _instruction_files(desk: Desk, entries: Sequence[Entry]) -> list[Message]:
    if _told(entries, INSTRUCTIONS):
        return []
    # Unlike Path's, this test does not raise on a clone that the model has made unreadable.
    present = [name for name in INSTRUCTION_FILES if os.path.lexists(desk.workspace.clone / name)]
    if not present:
        return []
    return [Message(id=INSTRUCTIONS, text=desk.word("model.instruction_files", files=", ".join(present)))]


def _guidance(desk: Desk, entries: Sequence[Entry]) -> list[Message]:
    guidance, task = desk.settings.stage_guidance, desk.task
    tokens = next((entry.context_tokens for entry in reversed(entries) if isinstance(entry, Reply)), 0)
    large = guidance.after_tokens is not None and tokens >= guidance.after_tokens
    long = guidance.after_turns is not None and task.conversation.turn > guidance.after_turns
    if task.conversation.aside or not (large or long):
        return []
    targets = ", ".join(stage.name for stage in desk.settings.stages if stage.name != task.stage.name)
    text = guidance.text or desk.word("model.guidance", stage=task.stage.name, targets=targets)
    text = text.replace("{{stage_current}}", task.stage.name).replace("{{stage_targets}}", targets)
    return [] if _told(entries, GUIDANCE)[-1:] == [text] else [Message(id=f"{GUIDANCE}{len(entries)}", text=text)]


def _told(entries: Sequence[Entry], kind: str) -> list[str]:
    return [entry.text for entry in entries if isinstance(entry, Message) and entry.id.startswith(kind)]
