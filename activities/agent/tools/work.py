"""The tools with which the model works in its clone."""

import asyncio
from functools import partial
from typing import Annotated, Literal, TypeVar

from pydantic import Field, PositiveFloat, PositiveInt

from a2d2.activities.agent.said import limit_characters
from a2d2.activities.agent.tools.base import CallRefused, Mark, WorkTool, refusing
from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.thread import read_thread
from a2d2.activities.task.network import store_refusal
from a2d2.adapters.editor import Editor
from a2d2.adapters.journal.images import store_image
from a2d2.adapters.sandbox.background import NoBackground
from a2d2.adapters.sandbox.output import describe_output
from a2d2.adapters.sandbox.standing import OnServiceFailure, OnStart, ServiceFailed, StandingSandbox
from a2d2.config.wording import Wording
from a2d2.domain.text.lazy_text import clip

Given = TypeVar("Given")

PAGE_CHARACTERS = 30_000
QUOTED_CHARACTERS = 200
COMMAND_LIMIT_BYTES = 120_000
"""Linux takes no argument above 128 KiB."""


class Bash(WorkTool):
    name = "bash"
    outlasts_attempt = True
    command: str = Field(min_length=1)
    timeout_seconds: PositiveFloat | None = None
    background: bool = False

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        if "\0" in self.command or len(self.command.encode()) > COMMAND_LIMIT_BYTES:
            raise CallRefused(ctx.word("result.bad_command", limit=COMMAND_LIMIT_BYTES))
        standing, failures = StandingSandbox(ctx.sandbox), list[ServiceFailed]()
        run = self._start_in_background if self.background else self._run_to_end
        said = await run(ctx, standing, partial(mark, self.command), failures.append)
        notes = [ctx.word("result.service_failed", cause=str(failure)) for failure in failures]
        return "\n".join([*notes, said])

    def take_notes(self, ctx: ActivityContext) -> list[str]:
        ended = [clip(command, QUOTED_CHARACTERS) for command in StandingSandbox(ctx.sandbox).take_ended_commands()]
        return [ctx.word("result.background_ended", commands="; ".join(ended))] if ended else []

    async def _run_to_end(
        self, ctx: ActivityContext, standing: StandingSandbox, on_start: OnStart, on_failure: OnServiceFailure
    ) -> str:
        limit = ctx.settings.runtime.command_timeout_seconds
        seconds = min(self.timeout_seconds or limit, limit)
        output = await standing.run(
            self.command, timeout_seconds=seconds, on_start=on_start, on_service_failure=on_failure
        )
        store_refusal(ctx, output.refused_hosts)
        said = describe_output(output, seconds, ctx.word)
        can_ask = ctx.settings.sandbox.network == "ask" and not ctx.task.conversation.side
        return f"{said}\n{ctx.word('result.ask_for_network')}" if output.refused_hosts and can_ask else said

    async def _start_in_background(
        self, ctx: ActivityContext, standing: StandingSandbox, on_start: OnStart, on_failure: OnServiceFailure
    ) -> str:
        try:
            started = await standing.run_in_background(self.command, on_start=on_start, on_service_failure=on_failure)
        except NoBackground as refusal:
            raise CallRefused(str(refusal)) from refusal
        return ctx.word("result.background_started", log=started.log, pid=started.pid)


class StrReplaceEditor(WorkTool):
    name = "str_replace_editor"
    command: Literal["view", "create", "str_replace", "insert"]
    path: str
    file_text: str | None = None
    old_str: str | None = None
    new_str: str | None = None
    insert_line: int | None = None
    view_range: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        if self.command != "view":
            mark(f"{self.command} {self.path}", None)
        with refusing():
            editor = Editor(ctx.sandbox.clone, ctx.sandbox.clone_inside, partial(store_image, ctx.journal))
            return await asyncio.to_thread(self._apply, editor, ctx.word)

    def _apply(self, editor: Editor, word: Wording) -> str:
        def needed(value: Given | None, argument: str) -> Given:
            if value is None:
                raise CallRefused(word("result.needs", command=self.command, argument=argument))
            return value

        match self.command:
            case "view":
                return editor.view(self.path, (self.view_range[0], self.view_range[1]) if self.view_range else None)
            case "create":
                return editor.create(self.path, needed(self.file_text, "file_text"))
            case "str_replace":
                return editor.replace(self.path, needed(self.old_str, "old_str"), self.new_str or "")
            case "insert":
                text = needed(self.file_text if self.new_str is None else self.new_str, "new_str")
                return editor.insert(self.path, needed(self.insert_line, "insert_line"), text)


class ReadIssue(WorkTool):
    name = "read_issue"
    number: PositiveInt
    page: PositiveInt = 1

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        with refusing():
            async with ctx.forge() as forge:
                issue = await forge.issue(self.number, or_pull=ctx.assignment.adopted)
                thread = await read_thread(ctx, forge, issue, await forge.comments(self.number))
        pages = thread.pages(min(PAGE_CHARACTERS, limit_characters(ctx)))
        if self.page > len(pages):
            raise CallRefused(ctx.word("result.no_such_page", number=self.number, pages=len(pages)))
        state = ctx.word("result.issue_open" if issue.is_open else "result.issue_closed", number=self.number)
        where = "result.more_pages" if self.page < len(pages) else "result.last_page"
        note = [ctx.word(where, page=self.page, pages=len(pages), next=self.page + 1)] if len(pages) > 1 else []
        return "\n\n".join([state, pages[self.page - 1], *note])
