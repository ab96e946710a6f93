"""Handles comment commands on an issue with no running task. `start` begins one, and `say` asks one that is over."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from a2d2.activities.context import ActivityContext, RepositoryContext
from a2d2.activities.forge.images import line_with_images
from a2d2.activities.forge.lessons import handle_lesson_command
from a2d2.activities.forge.thread import addressing_in, received
from a2d2.activities.registry import register
from a2d2.adapters.forges.forge import Forge, Reaction
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.temporal.tasks import Refused, Tasks
from a2d2.domain.errors import Forbidden, Problem, Unavailable
from a2d2.domain.forge.comment_commands import CommandLine, command_line
from a2d2.domain.forge.issues import Comment
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.forge.watches import IssueToRead, ReadAgain
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.commands import Say
from a2d2.domain.task.status import Status
from a2d2.domain.text.lazy_text import LazyText, code_block, lazy_text
from a2d2.domain.text.sanitize_input import strip_hidden

CLOCK_SKEW = timedelta(seconds=30)
DELAYED = "received/delayed"
"""The key of the one comment in a thread that says why its commands wait."""

logger = logging.getLogger(__name__)


@register("receive")
async def handle_comment_commands(request: IssueToRead) -> ReadAgain | None:
    ctx = RepositoryContext(request.repository)
    async with ctx.forge() as forge:
        reader = CommandReader(ctx, forge, request)
        try:
            await reader.run()
        except Forbidden as forbidden:
            logger.warning("The commands on %s will be read again: %s", reader.ref, ctx.redact(str(forbidden)))
            return ReadAgain(first_wait=timedelta(seconds=ctx.settings.watch.poll_seconds))
    return None


class CommandReader:
    def __init__(self, ctx: RepositoryContext, forge: Forge, request: IssueToRead) -> None:
        self.ctx, self.forge, self.command_watch = ctx, forge, request.command_watch
        self.ref = IssueRef(repository=request.repository, number=request.number)

    async def run(self) -> None:
        """Handles each new command. One that meets a 403 holds up no other, and raises at the end."""
        comments, forbidden = await self.forge.comments(self.ref.number), None
        commands = await self._commands(comments)
        issue = await asyncio.to_thread(_issue_of, self.ctx.journal, self.ref) if commands else self.ref
        for comment in commands:
            try:
                if not await self._is_to_handle(issue, comment):
                    continue
                if (status := await self.ctx.tasks.find(issue)) and not status.state.over:
                    break  # it has a task by now, which handles the rest
                await self._handle(comment, status)
            except Forbidden as error:
                forbidden = error
        if forbidden:
            with suppress(Forbidden):
                await self._post(DELAYED, lazy_text("comment.delayed", cause=code_block(str(forbidden), "text")))
            raise forbidden
        if any(comment.own and comment.key == DELAYED for comment in comments):
            await self._post(DELAYED, lazy_text("comment.closed.delayed"))

    async def _commands(self, comments: Sequence[Comment]) -> list[Comment]:
        """Picks the recent commands, and the misplaced ones that no proper one has followed."""
        since, picked = self.command_watch.since - CLOCK_SKEW, list[Comment]()
        recent = [comment for comment in comments if comment.by_person and comment.created_at >= since]
        if not any("a2d2" in comment.body.lower() for comment in recent):
            return []
        addressing = await addressing_in(self.forge, self.ref.repository, comments)
        for comment in recent:
            if command_line(comment.body):
                picked = [*(it for it in picked if command_line(it.body) or it.author != comment.author), comment]
            elif addressing.intent(comment.body) == "misplaced_command":
                picked.append(comment)
        return picked

    async def _is_to_handle(self, issue: IssueRef, comment: Comment) -> bool:
        task, line = self.ctx.journal.last_task(issue.workflow_id), command_line(comment.body)
        if task and task.assignment.comment == comment.id:
            await self._react(comment, "+1")  # an earlier attempt started it, and may have died
        read_by_task = task and comment.id <= task.read_up_to.get(self.ref.number, 0)
        if read_by_task or self.ctx.journal.find(self.ref.workflow_id, received(comment)):
            return False
        starts = task is None and line is not None and line.verb == "start"
        is_writer = await self.forge.can_write(comment.author, must_know=starts)
        return is_writer or await self.forge.standing(comment) == "member"

    async def _handle(self, comment: Comment, over: Status | None) -> None:
        refusal: LazyText | None
        line = command_line(comment.body)
        if not await self.forge.can_write(comment.author):
            refusal = lazy_text("comment.member_cannot_command")
        elif line is None:
            refusal = lazy_text("comment.misplaced_without_task")
        elif line.is_about_lessons:
            await handle_lesson_command(self.ctx, self.forge, self.ref, comment, line)
            self.ctx.journal.store(self.ref.workflow_id, received(comment), line.verb)
            return
        elif over and not (line.verb == "start" and over.assignment.ref.number != self.ref.number):
            refusal = await _ask(
                self.ctx.tasks, over, await self._as_shown(over, line, comment), comment, self.ref.number
            )
        else:
            refusal = await _start(self.ctx.tasks, self.ref, line, comment.id, self.command_watch.path)
        await self._react(comment, "confused" if refusal else "+1")
        if refusal:
            logger.info("Comment %s on %s is refused: %s", comment.id, self.ref, self._word(refusal))
            await self._post(f"received/{comment.id}", refusal)
        self.ctx.journal.store(self.ref.workflow_id, received(comment), line.verb if line else "hint")

    async def _as_shown(self, over: Status, line: CommandLine, comment: Comment) -> CommandLine:
        if line.verb != "say" or (task := self.ctx.journal.last_task(over.workflow_id)) is None:
            return line
        return await line_with_images(ActivityContext(task), self.forge, line, comment)

    async def _react(self, comment: Comment, reaction: Reaction) -> None:
        try:
            await self.forge.react(comment.id, reaction)
        except Forbidden as forbidden:  # the command has been handled, and its reply matters more
            logger.warning("Comment %s on %s gets no reaction: %s", comment.id, self.ref, forbidden)

    async def _post(self, key: str, text: LazyText) -> None:
        await self.forge.post(self.ref.number, key, self._word(text))

    def _word(self, text: LazyText) -> str:
        return self.ctx.redact(self.ctx.wording(self.ref).fill(text))


def _issue_of(journal: Journal, thread: IssueRef) -> IssueRef:
    """Returns the task's issue if the thread is a task's pull request, and otherwise the thread itself."""
    if journal.last_status(thread.workflow_id):  # even if it was another task's before it was adopted
        return thread
    for status in journal.last_statuses():
        ref, pull = status.assignment.ref, status.pull_request
        if pull and ref.but(number=pull.number).workflow_id == thread.workflow_id:
            return ref
    return thread


async def _ask(tasks: Tasks, status: Status, line: CommandLine, comment: Comment, thread: int) -> LazyText | None:
    """Passes a question to a task that is over. Returns the reason if it is refused."""
    if line.verb == "say":
        with suppress(Refused):
            say = Say(by=comment.author, text=strip_hidden(line.text))
            await tasks.ask_afterwards(status, say, comment=comment.id, thread=thread)
            return None
    return lazy_text("thread.refused.over")


async def _start(tasks: Tasks, ref: IssueRef, line: CommandLine, comment: int, path: str) -> LazyText | None:
    """Starts a task. Returns the reason if it is refused."""
    if line.verb != "start":
        return lazy_text("comment.no_task")
    try:
        await tasks.start(StartRequest(ref=ref, path=path, first_word=line.first_word, comment=comment))
    except (Unavailable, Forbidden):
        raise
    except Problem as problem:
        return lazy_text("comment.not_started", cause=code_block(str(problem), "text"))
    return None
