"""The tools with which the model keeps its place through detours.

A change is marked as started, so a kill between the file's write and the result never pushes or pops twice.
"""

from a2d2.activities.agent.tools.base import Mark, WorkTool, refusing
from a2d2.activities.context import Desk
from a2d2.adapters.focus import Reading, word_focus


class FocusTask(WorkTool):
    name = "focus_task"
    description: str

    async def run(self, desk: Desk, mark: Mark) -> str:
        description = desk.redact(self.description)
        mark(description, None)
        with refusing():
            return _word_top(desk, desk.focus.push(desk.task.conversation_id, description))


class FocusComplete(WorkTool):
    name = "focus_complete"
    conclusion: str

    async def run(self, desk: Desk, mark: Mark) -> str:
        conclusion = desk.redact(self.conclusion)
        mark(conclusion, None)
        with refusing():
            return _word_top(desk, desk.focus.complete(desk.task.conversation_id, conclusion))


class ReadFocus(WorkTool):
    name = "read_focus"

    async def run(self, desk: Desk, mark: Mark) -> str:
        with refusing():
            reading = desk.focus.read(desk.task.conversation_id)
        return _with_warning(word_focus(reading.focus, desk.word), reading)


def _word_top(desk: Desk, reading: Reading) -> str:
    if not (stack := reading.focus.stack):
        return _with_warning(desk.word("result.focus_empty"), reading)
    return _with_warning(desk.word("result.focus_top", goal=stack[-1].description, depth=len(stack)), reading)


def _with_warning(text: str, reading: Reading) -> str:
    return f"{reading.warning}\n\n{text}" if reading.warning else text
