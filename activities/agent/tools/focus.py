"""Tools for the focus stack, on which the model tracks its nested goals.

A change is marked as started, so a kill between the file's write and the result never pushes or pops twice.
"""

from a2d2.activities.agent.tools.base import Mark, WorkTool, refusing
from a2d2.activities.context import ActivityContext
from a2d2.adapters.focus import Reading, word_focus


class FocusTask(WorkTool):
    name = "focus_task"
    description: str

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        description = ctx.redact(self.description)
        mark(description, None)
        with refusing():
            return _word_top(ctx, ctx.focus.push(ctx.task.conversation_id, description))


class FocusComplete(WorkTool):
    name = "focus_complete"
    conclusion: str

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        conclusion = ctx.redact(self.conclusion)
        mark(conclusion, None)
        with refusing():
            return _word_top(ctx, ctx.focus.complete(ctx.task.conversation_id, conclusion))


class ReadFocus(WorkTool):
    name = "read_focus"

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        with refusing():
            reading = ctx.focus.read(ctx.task.conversation_id)
        return _with_warning(word_focus(reading.focus, ctx.word), reading)


def _word_top(ctx: ActivityContext, reading: Reading) -> str:
    if not (stack := reading.focus.stack):
        return _with_warning(ctx.word("result.focus_empty"), reading)
    return _with_warning(ctx.word("result.focus_top", goal=stack[-1].description, depth=len(stack)), reading)


def _with_warning(text: str, reading: Reading) -> str:
    return f"{reading.warning}\n\n{text}" if reading.warning else text
