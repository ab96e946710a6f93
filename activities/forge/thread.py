"""Reads an issue and its comments: as text for the model, and as commands for the task.

Anyone may comment on a public issue, so only comments by its author, by writers and by members count.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.images import line_with_images, with_images
from a2d2.activities.forge.lessons import handle_if_missed, handle_lesson_command
from a2d2.adapters.forges.forge import Forge
from a2d2.config.wording import Wording
from a2d2.domain.forge.addressing import Addressing
from a2d2.domain.forge.comment_commands import NewComment, command_line
from a2d2.domain.forge.issues import Comment, Issue, Standing
from a2d2.domain.forge.refs import Repository
from a2d2.domain.images import without_tags
from a2d2.domain.task.commands import DeferredCommand
from a2d2.domain.task.rules.thread import is_still_to_come
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.text.sanitize_input import fence, split_fenced, strip_hidden
from a2d2.domain.value import Value

THREAD = Stored(stored="thread")


class Thread(Value):
    """An issue and its comments, worded for the model."""

    issue: str
    comments: dict[int, str]

    def latest(self, number: int, limit: int, word: Wording) -> str:
        """Returns the issue and as many of the latest comments as fit in `limit` characters, and counts the rest."""
        comments = list(self.comments.values())
        left_out = sum(total > limit for total in accumulate(map(len, reversed(comments))))
        note = [word("model.comments_left_out", count=left_out, total=len(comments), number=number)] if left_out else []
        return "\n\n".join([self.issue, *note, *comments[left_out:]])

    def pages(self, limit: int) -> list[str]:
        """Returns all of it, oldest first, in pages of about `limit` characters. Only a longer text is cut."""
        pages: list[str] = []
        for text in self.issue, *self.comments.values():
            for part in split_fenced(text, limit):
                if pages and len(pages[-1]) + len(part) <= limit:
                    pages[-1] += f"\n\n{part}"
                else:
                    pages.append(part)
        return pages


def received(comment: Comment) -> Stored:
    """Names the mark of a handled command. It is kept under the workflow ID that its thread would give a task."""
    return Stored(stored=f"received/{comment.id}")


async def addressing_in(forge: Forge, repository: Repository, comments: Iterable[Comment]) -> Addressing:
    addressing = Addressing(login=(await forge.account()).login, owner=repository.owner)
    return addressing.knowing(comment.body for comment in comments if comment.own)


async def read_thread(ctx: ActivityContext, forge: Forge, issue: Issue, comments: Sequence[Comment]) -> Thread:
    word = ctx.word
    body = (await with_images(ctx, forge, issue.body, issue.origin, issue.attached)).strip() or word("model.no_body")
    text = word("model.issue_text", title=without_tags(strip_hidden(issue.title)), body=body)
    for_model = [comment for comment in comments if comment.by_person and _is_for_model(comment)]
    standings = {comment.id: await forge.standing(comment) for comment in for_model}
    return Thread(
        issue=fence(text, word("model.adopted.by" if issue.is_pull else "model.issue_by", author=issue.author)),
        comments={
            comment.id: await word_comment(ctx, forge, comment, standings[comment.id])
            for comment in for_model
            if comment.is_heard(issue, standings[comment.id])
        },
    )


def _is_for_model(comment: Comment) -> bool:
    """Whether the model is shown a comment. A command needs text of its own; a deferred one's is shown when it runs."""
    if (line := command_line(comment.body)) is None:
        return True
    if line.is_about_lessons:
        return False
    command = line.command()
    return not isinstance(command, DeferredCommand) and bool(command.text if command else line.text)


async def save_thread(ctx: ActivityContext, forge: Forge, issue: Issue, comments: Sequence[Comment]) -> None:
    ctx.store(THREAD, (await read_thread(ctx, forge, issue, comments)).model_dump_json())


def saved_thread(ctx: ActivityContext) -> Thread:
    return Thread.model_validate_json(ctx.read(THREAD))


def thread_so_far(ctx: ActivityContext, told_apart: Collection[int]) -> Thread:
    """Returns the thread without the comments that reach the model in another way, unless they were edited since."""

    def is_shown(id: int, text: str) -> bool:
        return ctx.find(_as_first_read(id)) != text if id in told_apart else not is_still_to_come(ctx.task, id)

    thread = saved_thread(ctx)
    return thread.but(comments={id: text for id, text in thread.comments.items() if is_shown(id, text)})


def _as_first_read(comment: int) -> Stored:
    return Stored(stored=f"comment/{comment}")


async def word_comment(ctx: ActivityContext, forge: Forge, comment: Comment, standing: Standing) -> str:
    body = await with_images(ctx, forge, comment.body, comment.origin, comment.attached)
    who = ctx.word("model.issue_author" if standing == "outsider" else f"model.{standing}")
    source = ctx.word("model.comment_by", author=comment.author, standing=who)
    return fence(body, source, "untrusted" if standing == "outsider" else "maintainer")


async def read_new_comments(
    ctx: ActivityContext,
    forge: Forge,
    issue: Issue,
    threads: Mapping[int, Sequence[Comment]],
    addressing: Addressing,
    limit: int,
) -> tuple[tuple[NewComment, ...], dict[int, int], bool]:
    """Returns the new comments, how far each thread has now been read, and whether there are more."""
    read_up_to, new_comments = dict(ctx.task.read_up_to), list[NewComment]()
    everything = [(comment, thread) for thread, comments in threads.items() for comment in comments]
    above: dict[str, str] = {}  # the name of the task's latest notification of each kind
    for comment, thread in sorted(everything, key=lambda each: each[0].id):
        match (comment.key or "").split("/"):
            case [ctx.assignment.id, kind, name] if comment.own:
                above[kind] = name
        if comment.id <= read_up_to.get(thread, 0):
            if comment.by_person:
                await handle_if_missed(ctx, forge, ctx.assignment.ref.but(number=thread), comment)
            continue
        if len(new_comments) == limit:
            return tuple(new_comments), read_up_to, True
        read_up_to[thread] = comment.id
        if comment.by_person and (new_comment := await _new_comment(ctx, forge, issue, comment, thread, addressing)):
            new_comments.append(new_comment.but(review=above.get("review"), question=above.get("question")))
    return tuple(new_comments), read_up_to, False


async def _new_comment(
    ctx: ActivityContext, forge: Forge, issue: Issue, comment: Comment, thread: int, addressing: Addressing
) -> NewComment | None:
    standing, line = await forge.standing(comment), command_line(comment.body)
    writer, member = standing == "writer", standing == "member"
    if writer and line and line.is_about_lessons:
        await handle_lesson_command(ctx, forge, ctx.assignment.ref.but(number=thread), comment, line)
        return None
    intent = addressing.intent(comment.body)
    if thread == issue.number:
        counts = comment.is_heard(issue, standing) and (writer or member or not line)
    else:  # a plain comment on the pull request is PR feedback, which `find_pr_feedback` collects
        counts = (writer or member) and (line is not None or intent != "plain")
    if not counts:
        return None
    if thread != issue.number:  # or the watch would answer it again, once the task has left the pull request
        ctx.journal.store(ctx.assignment.ref.but(number=thread).workflow_id, received(comment), intent)
    text = ctx.store(_as_first_read(comment.id), await word_comment(ctx, forge, comment, standing))
    line = line and await line_with_images(ctx, forge, line, comment)
    return NewComment(
        id=comment.id,
        thread=thread,
        by=comment.author,
        writer=writer,
        member=member,
        text=text,
        line=line,
        intent=intent,
    )
