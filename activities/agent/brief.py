"""The brief: what a conversation is told so that it spends no calls on finding it out again."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from a2d2.activities.agent.said import limit_characters
from a2d2.activities.context import ActivityContext
from a2d2.activities.task.checking import word_early_check
from a2d2.adapters.git.project_files import read_named
from a2d2.domain.task.rules.handoffs import current
from a2d2.domain.text.lazy_text import Stored, clip, code_block, listing
from a2d2.domain.text.sanitize_input import fence
from a2d2.domain.transcript import Entry, Message, Reply

INSTRUCTION_FILES = (
    *("AGENTS.md", "CLAUDE.md", "CONTEXT.md", ".github/copilot-instructions.md"),
    *("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "CONTRIBUTING.rst", "docs/CONTRIBUTING.md"),
)
TEMPLATES = tuple(f"{folder}pull_request_template.md" for folder in (".github/", ".gitea/", ".forgejo/", "", "docs/"))
INSTRUCTIONS, CHANGE = "instruction-files", "change"
"""The IDs of the two messages that come after the opening."""

INSTRUCTION_CHARACTERS = 16_000
DIFF_CHARACTERS = 40_000
TEMPLATE_CHARACTERS = 4_000
NOTES_CHARACTERS = 4_000
FILES_SHOWN = 40
COMMITS_SHOWN = 5

FILES_READ, NOTES, PLAN = Stored(stored="files-read"), Stored(stored="notes"), Stored(stored="plan")
PATH_ARGUMENTS = ("command", "path", "file_path", "filePath")
PATH = re.compile(r"[\w@+./-]+")


def record_notes(ctx: ActivityContext, notes: str) -> None:
    """Adds to the notes on the environment. The oldest give way."""
    if notes not in (earlier := ctx.find(NOTES) or ""):
        ctx.store(NOTES, f"{earlier}\n{notes}".strip()[-NOTES_CHARACTERS:])


def record_for_successors(ctx: ActivityContext, entries: Sequence[Entry]) -> None:
    """Records the files that the conversation which hands off has looked at, and a plan that nobody reviewed."""
    handoff = current(ctx.task)
    known = json.loads(ctx.find(FILES_READ) or "[]")
    ctx.store(FILES_READ, json.dumps(list(dict.fromkeys([*known, *_files_named(ctx, entries)]))[-FILES_SHOWN:]))
    begins_the_work = handoff.cause == "switch" and handoff.stage.edits and ctx.task.editing is None
    if handoff.text and begins_the_work and not ctx.task.stage.edits and handoff.stage.name not in ctx.task.approved:
        ctx.store(PLAN, ctx.read(handoff.text))


def _files_named(ctx: ActivityContext, entries: Sequence[Entry]) -> Iterator[str]:
    """The clone's files that the calls name. A command's words are tried as paths: most reading is in bash."""
    words: dict[str, None] = {}
    for call in (call for entry in entries if isinstance(entry, Reply) for call in entry.calls):
        with suppress(ValueError, AttributeError):  # a model may write anything
            arguments = json.loads(call.arguments)
            for text in (str(arguments.get(name, "")) for name in PATH_ARGUMENTS):
                words |= dict.fromkeys([text, *PATH.findall(text)])
    for path in (os.path.normpath(word.removeprefix(f"{ctx.sandbox.clone_inside}/")) for word in words):
        # Unlike Path's, this test does not raise on a name that is too long or a clone that cannot be read.
        if not path.startswith(("/", "../", ".git/")) and os.path.isfile(ctx.workspace.clone / path):  # noqa: PTH113
            yield path


async def word_work_so_far(ctx: ActivityContext) -> list[Message]:
    """Returns a successor's message on what the conversations before it read, changed and noted."""
    changed = await ctx.workspace.changed_files(ctx.task.base_commit)
    read = [path for path in json.loads(ctx.find(FILES_READ) or "[]") if path not in changed]
    parts = {
        "changed": ctx.word.fill(listing(changed, FILES_SHOWN)),
        "read": ctx.word.fill(listing(read, FILES_SHOWN)),
        "notes": ctx.find(NOTES),
        "commits": await _latest_commits(ctx),
    }
    text = "\n\n".join(ctx.word(f"model.brief.{name}", text=part) for name, part in parts.items() if part)
    return [Message(id="work-so-far", text=text)] if text else []


async def _latest_commits(ctx: ActivityContext) -> str:
    """Their subjects show the style of a commit's message and a pull request's title."""
    if not (ctx.task.stage.edits or ctx.task.stage.delivers):
        return ""
    subjects = await ctx.bare.git("log", "--no-merges", "--format=%s", f"-n{COMMITS_SHOWN}", ctx.task.base_commit)
    return code_block("\n".join(clip(line, 120) for line in subjects.text.split("\n")), "text")


async def word_instruction_files(ctx: ActivityContext) -> list[Message]:
    """Returns the base's instruction files. One that does not fit is only named."""
    room, parts = min(INSTRUCTION_CHARACTERS, limit_characters(ctx) // 2), []
    for name, text in (await read_named(ctx.bare, ctx.task.base_commit, INSTRUCTION_FILES)).items():
        if len(text) > room:
            parts.append(ctx.word("model.brief.long_instructions", file=name))
        else:
            parts.append(ctx.word("model.brief.instructions", file=name, text=code_block(text, "markdown")))
            room -= len(text)
    return [Message(id=INSTRUCTIONS, text="\n\n".join(parts))] if parts else []


async def word_change(ctx: ActivityContext) -> list[Message]:
    """Returns the diff, for a reviewer or a fix round. A reviewer also gets a2d2's findings and the template."""
    task, word, reviews = ctx.task, ctx.word, ctx.task.stage.role == "reviewer"
    if not (reviews or task.fix.tree) or task.conversation.side:
        return []
    if not (diff := await ctx.bare.diff(task.base_commit, task.kept)):
        return []
    room = min(DIFF_CHARACTERS, limit_characters(ctx))
    key = "model.brief.diff" if len(diff) <= room else "model.brief.long_diff"
    parts = [word(key, base=ctx.assignment.base, diff=fence(diff[:room], word("model.brief.diff_by")))]
    if reviews:
        parts += [await word_early_check(ctx)]
    if reviews and task.stage.delivers and not task.open_pull:
        templates = await read_named(ctx.bare, task.base_commit, TEMPLATES)
        template = clip(next(iter(templates.values()), ""), TEMPLATE_CHARACTERS)
        key = "model.brief.template" if template else "model.brief.no_template"
        parts += [word(key, text=code_block(template, "markdown"))]
    return [Message(id=CHANGE, text="\n\n".join(filter(None, parts)))]
