"""Single-purpose file tools that a conversation can unlock. Their arguments are named as the editor tool's are."""

import shlex
from typing import Annotated

from pydantic import Field

from a2d2.activities.agent.tools.base import Mark, WorkTool
from a2d2.activities.agent.tools.work import StrReplaceEditor
from a2d2.activities.context import ActivityContext
from a2d2.adapters.sandbox.output import describe_output

SEARCH_SECONDS = 60
NO_MATCH = 1
GIT = ("git", "--no-pager", "-c", "core.quotePath=false")

Pattern = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]


class Read(WorkTool):
    name = "read"
    path: str
    view_range: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        return await StrReplaceEditor(command="view", **dict(self)).run(ctx, mark)


class Write(WorkTool):
    name = "write"
    path: str
    file_text: str

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        return await StrReplaceEditor(command="create", **dict(self)).run(ctx, mark)


class Edit(WorkTool):
    name = "edit"
    path: str
    old_str: str
    new_str: str

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        return await StrReplaceEditor(command="str_replace", **dict(self)).run(ctx, mark)


class Grep(WorkTool):
    name = "grep"
    pattern: Pattern
    path: Pattern = "."
    ignore_case: bool = False

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        options = ("--untracked", "--no-color", "-nIEi" if self.ignore_case else "-nIE")
        return await _search(ctx, shlex.join((*GIT, "grep", *options, "-e", self.pattern, "--", self.path)))


class Glob(WorkTool):
    name = "glob"
    pattern: Pattern

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        listing = shlex.join((*GIT, "ls-files", "-zco", "--exclude-standard", "--", f":(glob){self.pattern}"))
        # The index still lists a file that has been deleted.
        present = """while IFS= read -rd '' file; do [ ! -e "$file" ] || printf '%s\\n' "$file"; done"""
        return await _search(ctx, f"set -o pipefail; {listing} | {present} | sort -u")


async def _search(ctx: ActivityContext, command: str) -> str:
    """Runs a search command in the sandbox, since git obeys the clone's own configuration."""
    output = await ctx.workspace.shell.run(command, timeout_seconds=SEARCH_SECONDS)
    if not output.text and output.exit_code in (0, NO_MATCH):
        return ctx.word("result.no_match")
    return describe_output(output, SEARCH_SECONDS, ctx.word)


FILE_TOOLS = (Read, Write, Edit, Grep, Glob)
