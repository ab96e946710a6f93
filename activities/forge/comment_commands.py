"""Handles comment commands on an issue with no running task. `start` begins one, and `say` asks one that is over."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from a2d2.activities.context import RepositoryContext
from a2d2.activities.forge.thread import by_person, received
from a2d2.activities.registry import register
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.temporal.tasks import Refused, Tasks
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.forge.comment_commands import CommandLine, command_line
from a2d2.domain.forge.issues import Comment
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.forge.watches import IssueToRead
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.commands import Say
from a2d2.domain.task.status import Status
from a2d2.domain.text.lazy_text import LazyText, code_block, lazy_text
from a2d2.domain.text.sanitize_input import strip_hidden

CLOCK_SKEW = timedelta(seconds=30)


@register("receive")
async def handle_comment_commands(request: IssueToRead) -> None:
    ctx, ref = RepositoryContext(request.repository), IssueRef(repository=request.repository, number=request.number)
    journal, tasks = ctx.journal, ctx.tasks
    async with ctx.forge() as forge:
        commands = _commands(await forge.comments(request.number), since=request.command_watch.since - CLOCK_SKEW)
        issue = await asyncio.to_thread(_issue_of, journal, ref) if commands else ref
        for comment, line in commands:
            task, mark = journal.last_task(issue.workflow_id), received(comment)
            read_by_task = task and comment.id <= task.read_up_to.get(request.number, 0)
            if read_by_task or journal.find(ref.workflow_id, mark) or not await forge.can_write(comment.author):
                if line.verb == "start" and task and task.assignment.comment == comment.id:
                    await forge.react(comment.id, "+1")  # an earlier attempt started it, and may have died
                continue
            if (status := await tasks.find(issue)) and not status.state.over:
                return  # it has a task by now, which handles the rest
            if status:
                refusal = await _ask(tasks, status, line, comment, request.number)
            else:
                refusal = await _start(tasks, ref, line, comment.id, request.command_watch.path)
            await forge.react(comment.id, "confused" if refusal else "+1")
            if refusal:
                text = ctx.redact(ctx.wording(ref).fill(refusal))
                await forge.post(request.number, f"received/{comment.id}", text)
            journal.store(ref.workflow_id, mark, line.verb)


def _commands(comments: Sequence[Comment], *, since: datetime) -> list[tuple[Comment, CommandLine]]:
    recent = (comment for comment in comments if by_person(comment) and comment.created_at >= since)
    return [(comment, line) for comment in recent if (line := command_line(comment.body))]


def _issue_of(journal: Journal, thread: IssueRef) -> IssueRef:
    """Returns the task's issue if the thread is a task's pull request, and otherwise the thread itself."""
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
        await tasks.start(StartRequest(ref=ref, path=path, stage=line.words[0] or None, comment=comment))
    except Unavailable:
        raise
    except Problem as problem:
        return lazy_text("comment.not_started", cause=code_block(str(problem), "text"))
    return None
