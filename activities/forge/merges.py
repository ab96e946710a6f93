"""Hands a task's merge to the watch, checks it for a revert or a reopened issue, and tells people of either, once."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from a2d2.activities.context import ActivityContext, RepositoryContext
from a2d2.activities.forge.notifications import push_once
from a2d2.activities.registry import register
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.git.reverts import Landing, find_landing, find_revert, has_commit
from a2d2.adapters.journal.setbacks import record_setback
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.merges import Merge, Setback, SetbackSearch
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.revert_messages import reverts_pull
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text
from a2d2.domain.text.sanitize_output import code_span
from a2d2.domain.value import Value

logger = logging.getLogger(__name__)


class MergeFacts(Value):
    """What the journal keeps of a merge. The issue's last task may soon be another run's."""

    title: str
    stage: str
    url: str
    merged_at: datetime
    start: str
    """The last commit of the base that the task had taken in."""
    head: str
    pushed: str
    adopted: bool
    landing: Landing | None = None


class MergesToCheck(Value):
    repository: Repository
    merges: tuple[Merge, ...]


def _facts_of(pull: int) -> Stored:
    return Stored(stored=f"merge/{pull}")


def merge_to_watch(task: Task) -> Merge | None:
    """Returns the task's merge, if it has one and merges are watched, and stores what checking it will take."""
    if not ((pull := task.pull) and pull.state == "merged" and pull.merged_at):
        return None
    ctx, assignment, pushed = ActivityContext(task), task.assignment, task.pushed or task.merged or task.kept
    if not (days := ctx.settings.watch.after_merge_days):
        return None
    if ctx.find(_facts_of(pull.number)) is None:
        about = {"title": task.title, "stage": task.stage.name, "url": assignment.url, "adopted": assignment.adopted}
        commits = {"start": task.base_commit, "head": pull.head_sha or pushed, "pushed": pushed}
        facts = MergeFacts.model_validate({**about, **commits, "merged_at": pull.merged_at})
        ctx.store(_facts_of(pull.number), facts.model_dump_json())
    has_issue = ctx.repository.traits.has_threads and not assignment.adopted
    return Merge(
        run=assignment.id,
        issue=assignment.ref.number,
        pull=pull.number,
        base=pull.base or assignment.base,
        until=pull.merged_at + timedelta(days=days),
        sought=("reverted", "reopened") if has_issue else ("reverted",),
    )


@register("check_merges")
async def check_merges(request: MergesToCheck) -> tuple[SetbackSearch, ...]:
    ctx = RepositoryContext(request.repository)
    async with ctx.forge() as forge:
        finder = SetbackFinder(ctx, forge)
        return tuple([await finder.check(merge) for merge in request.merges])


class SetbackFinder:
    def __init__(self, ctx: RepositoryContext, forge: Forge) -> None:
        self.ctx, self.forge = ctx, forge
        self.tips: dict[str, str | None] = {}
        self.renamed: dict[str, str] = {}

    async def check(self, merge: Merge) -> SetbackSearch:
        """One check's failure holds up no other."""
        found, failed = list[Setback](), False
        for setback in merge.due:
            try:
                facts = MergeFacts.model_validate_json(self.ctx.journal.text(merge.run, _facts_of(merge.pull)))
                find = self._revert if setback == "reverted" else self._reopening
                if news := await find(merge, facts):
                    await self._tell(merge, facts, setback, news)
                    found.append(setback)
            except Problem as problem:
                logger.warning("Checking the merge of %s failed: %s", self._ref(merge), self.ctx.redact(str(problem)))
                failed = True
        return SetbackSearch(found=tuple(found), failed=failed, renamed_base=self.renamed.get(merge.base))

    def _ref(self, merge: Merge) -> IssueRef:
        return IssueRef(repository=self.ctx.repository, number=merge.issue)

    async def _reopening(self, merge: Merge, facts: MergeFacts) -> LazyText | None:
        with suppress(NotFound):  # the issue was deleted
            if (await self.forge.issue_history(merge.issue)).was_reopened_after(facts.merged_at):
                return lazy_text("setback.reopened", number=merge.pull)
        return None

    async def _revert(self, merge: Merge, facts: MergeFacts) -> LazyText | None:
        bare, repository, landing = self.ctx.bare, self.ctx.repository, facts.landing
        if (tip := await self._tip(merge.base)) is None:
            return None
        pull = None if repository.traits.is_checkout else merge.pull
        if landing is None or not await has_commit(bare, landing.searched):  # as on another machine
            landing = await find_landing(bare, tip, head=await self._head(facts), start=facts.start, pull=pull)
        revert = await find_revert(
            bare, tip, landing, lambda message: pull is not None and reverts_pull(message, str(repository), pull)
        )
        if revert:
            base = code_span(self.renamed.get(merge.base, merge.base))
            return lazy_text("setback.reverted", commit=revert[:10], base=base)
        searched = facts.but(landing=landing.but(searched=tip))
        self.ctx.journal.store(merge.run, _facts_of(merge.pull), searched.model_dump_json())
        return None

    async def _tip(self, base: str) -> str | None:
        """Fetches a base once for all its merges."""
        if base not in self.tips:
            remote = await self.forge.remote()
            tip = await self.ctx.bare.fetch(remote, base)
            if tip is None and (name := await self.forge.renamed_branch(base)):
                self.renamed[base], tip = name, await self.ctx.bare.fetch(remote, name)
            self.tips[base] = tip
        return self.tips[base]

    async def _head(self, facts: MergeFacts) -> str:
        """The merged commit. A checkout may have rebased it and fast-forwarded, which hides where it began."""
        bare = self.ctx.bare
        if not await has_commit(bare, facts.head):
            await bare.fetch_commit(await self.forge.remote(), facts.head)
        was_rebased = await has_commit(bare, facts.pushed) and not await bare.contains(facts.head, facts.pushed)
        return facts.pushed if was_rebased and self.ctx.repository.traits.is_checkout else facts.head

    async def _tell(self, merge: Merge, facts: MergeFacts, setback: Setback, news: LazyText) -> None:
        """Each step is safe to repeat."""
        ctx, ref = self.ctx, self._ref(merge)
        record_setback(ctx.journal.database, merge.run, ref.workflow_id, setback, datetime.now(UTC))
        word, last = ctx.wording(ref), ctx.journal.last_status(ref.workflow_id)
        can_run_again = last and last.assignment.id == merge.run and last.state.over and not facts.adopted
        text = word("setback.again", news=news) if can_run_again else word.fill(news)
        heading, name = word(f"notification.{setback}", number=merge.issue), f"{setback}/{merge.pull}"
        body = word("notification.body", title=facts.title, stage=facts.stage, url=facts.url, text=text)
        await push_once(ctx, merge.run, name, heading, body, urgent=False)
        await self.forge.post(merge.issue, f"{merge.run}/{name}", text)
