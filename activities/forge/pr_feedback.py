"""What needs work on the task's own pull request: failed CI, a writer's feedback, or a conflict."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from a2d2.activities.context import Desk
from a2d2.activities.forge.thread import by_person, word_comment
from a2d2.adapters.forges.forge import Forge
from a2d2.domain.forge.comment_commands import command_line
from a2d2.domain.forge.issues import Comment
from a2d2.domain.forge.pulls import Feedback, Pull
from a2d2.domain.task.followed_pulls import Grievance
from a2d2.domain.text.lazy_text import Stored, code_block, phrase
from a2d2.domain.text.sanitize_input import fence, strip_hidden

LOG_CHARACTERS = 6000
LOGS_READ = 5


async def find_grievances(desk: Desk, forge: Forge, pull: Pull, comments: Sequence[Comment]) -> list[Grievance]:
    """Those that the task has not heeded yet."""
    heeded, head, now = desk.task.fix.heeded, pull.head_sha, datetime.now(UTC)
    found: list[Grievance] = []
    if head and head == desk.task.pushed and pull.checks == "failure" and f"ci/{head}" not in heeded:
        logs = desk.store(Stored(stored=f"failures/{head}"), await _failures(desk, forge, head))
        found.append(
            Grievance(id=f"ci/{head}", kind="ci", head=head, due=now, text=phrase("model.ci_failed", logs=logs))
        )
    if head and pull.mergeable is False and f"conflict/{head}" not in heeded and await _conflicts(desk, forge):
        text = phrase("model.base_conflicts", base=desk.assignment.base)
        found.append(Grievance(id=f"conflict/{head}", kind="conflict", head=head, due=now, text=text))
    due = now + timedelta(seconds=desk.settings.watch.batch_seconds)
    for id, said in (await _feedback(desk, forge, pull, comments)).items():
        text = phrase("model.comment", text=desk.store(Stored(stored=f"feedback/{id}"), said))
        found.append(Grievance(id=id, kind="review", due=due, text=text))
    return found


async def _failures(desk: Desk, forge: Forge, head: str) -> str:
    parts = []
    for index, check in enumerate(check for check in await forge.checks(head) if check.result == "failure"):
        log = await forge.log_tail(check, LOG_CHARACTERS) if index < LOGS_READ else None
        text = "\n".join(filter(None, [check.summary, check.url, log]))
        parts.append(fence(desk.redact(text), desk.word("model.check_by", name=check.name)))
    return "\n\n".join(parts)


async def _conflicts(desk: Desk, forge: Forge) -> bool:
    """A forge also calls a pull request unmergeable while it is working that out, so git has the last word."""
    base, branch = await desk.fetch(forge)
    return bool(branch and await desk.bare.conflicts(branch, base))


async def _feedback(desk: Desk, forge: Forge, pull: Pull, comments: Sequence[Comment]) -> dict[str, str]:
    heeded, said = desk.task.fix.heeded, {}
    for comment in filter(by_person, comments):
        id = f"comment-{comment.id}"
        if id not in heeded and not command_line(comment.body) and await forge.can_write(comment.author):
            said[id] = word_comment(comment, True, desk.word)
    for item in await forge.feedback(pull.number):
        needs_work = item.verdict == "changes_requested" or (item.verdict is None and item.body.strip())
        by_a_person = not item.by_bot and item.key is None
        if item.id not in heeded and needs_work and by_a_person and await forge.can_write(item.author):
            said[item.id] = _word_feedback(desk, item)
    return said


def _word_feedback(desk: Desk, item: Feedback) -> str:
    body = strip_hidden(item.body)
    if item.comment_id is None:
        key = "model.changes_requested_by" if item.verdict else "model.review_by"
        return fence(body, desk.word(key, author=item.author))
    place = f"{item.path}:{item.line}" if item.line else item.path or ""
    source = desk.word("model.inline_by", author=item.author, place=place, comment=item.comment_id)
    return fence(f"{code_block(item.hunk, 'diff')}\n\n{body}" if item.hunk else body, source)
