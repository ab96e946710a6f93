"""Reads the failed checks of the task's last push, and tells its own failures from those that the base has too."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from a2d2.activities.context import ActivityContext
from a2d2.adapters.forges.forge import Forge
from a2d2.domain.forge.pulls import Check, Pull, own_failures
from a2d2.domain.task.followed_pulls import BaseFailures, PrFeedback
from a2d2.domain.text.lazy_text import Stored, lazy_text, listing
from a2d2.domain.text.sanitize_input import fence

LOG_CHARACTERS = 6000
LOGS_READ = 5
QUEUED_POLL_PERIODS = 3
BACKOFF_SHARE = 0.1
"""Checks that are still pending are read again after this share of the time since the push."""


class CiFailures(NamedTuple):
    feedback: tuple[PrFeedback, ...] = ()
    on_base_too: BaseFailures | None = None
    read_again_at: datetime | None = None


async def find_ci_failures(ctx: ActivityContext, forge: Forge, pull: Pull) -> CiFailures:
    task, head, now = ctx.task, pull.head_sha, datetime.now(UTC)
    adopted = task.assignment.adopted  # whoever pushed it, as when a bot has rebased its update
    if not head or not (adopted or head == task.pushed):
        return CiFailures()
    if pull.checks != "failure" or f"ci/{head}" in task.fix.collected_ids:
        return CiFailures()
    checks = await forge.checks(head)
    failed = [check for check in checks if check.result == "failure"]
    if own := own_failures(failed, await _base_checks(ctx, forge, pull)):
        logs = ctx.store(Stored(stored=f"failures/{head}"), await _logs(ctx, forge, own))
        text = lazy_text("model.adopted.ci_failed" if adopted else "model.ci_failed", logs=logs)
        return CiFailures((PrFeedback(id=f"ci/{head}", kind="ci", head=head, due=now, text=text),))
    if any(check.result == "pending" for check in checks) and task.watched:
        # The verdict is red already, so one more failure would change nothing that the watch can see.
        wait = max((now - task.watched.head_since) * BACKOFF_SHARE, timedelta(seconds=ctx.settings.watch.poll_seconds))
        return CiFailures(read_again_at=now + wait)
    names = listing([check.name for check in failed])
    return CiFailures(on_base_too=BaseFailures(head=head, checks=names) if failed else None)


async def find_merge_queue_failures(ctx: ActivityContext, forge: Forge, pull: Pull) -> CiFailures:
    """Finds the failed checks for which the merge queue dropped the pull request."""
    queue, now = await forge.merge_queue(pull.number), datetime.now(UTC)
    if queue.is_queued:  # leaving the queue changes nothing that the watch compares
        return CiFailures(read_again_at=now + timedelta(seconds=ctx.settings.watch.poll_seconds * QUEUED_POLL_PERIODS))
    if not queue.rejected or (id := f"merge-queue/{queue.rejected}") in ctx.task.fix.collected_ids:
        return CiFailures()
    if not (own := own_failures(await forge.checks(queue.rejected), await _base_checks(ctx, forge, pull))):
        return CiFailures()
    logs = ctx.store(Stored(stored=f"failures/{queue.rejected}"), await _logs(ctx, forge, own))
    text = lazy_text("model.merge_queue_failed", base=pull.base, logs=logs)
    return CiFailures((PrFeedback(id=id, kind="merge_queue", head=pull.head_sha, due=now, text=text),))


async def _base_checks(ctx: ActivityContext, forge: Forge, pull: Pull) -> list[Check]:
    """The checks of the base's tip, or where that has no result yet, of the commit that the task branched from."""
    tip, start = await forge.tip(pull.base or ctx.assignment.base), ctx.task.base_commit
    latest = [check for check in await forge.checks(tip or start) if check.result in ("success", "failure")]
    earlier = await forge.checks(start) if tip not in (None, start) else []
    return [*latest, *(check for check in earlier if check.job not in {each.job for each in latest})]


async def _logs(ctx: ActivityContext, forge: Forge, failed: Sequence[Check]) -> str:
    parts = []
    for index, check in enumerate(failed):
        log = await forge.log_tail(check, LOG_CHARACTERS) if index < LOGS_READ else None
        text = "\n".join(filter(None, [check.summary, check.url, log]))
        parts.append(fence(ctx.redact(text), ctx.word("model.check_by", name=check.name)))
    return "\n\n".join(parts)
