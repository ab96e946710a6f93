"""Runs the check on the merge of a waiting pull request with its base. It calls no model, and changes no clone."""

from datetime import timedelta

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.building import open_builder
from a2d2.activities.environment.manifests import manifests_between, may_set_up, void_approval_after_push
from a2d2.activities.forge.branches import fetch_branches
from a2d2.activities.registry import register
from a2d2.adapters.environment.builder import Build, Builder
from a2d2.adapters.environment.recipes import Recipes
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.git.branch_point import branch_point
from a2d2.domain.environment.checks import CheckResult, CheckVerdict, failures_only_in, judge, new_failures
from a2d2.domain.environment.recipe import digest
from a2d2.domain.errors import Problem
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.task.followed_pulls import MergeOutcome, MergeResult
from a2d2.domain.task.rules.merge_checks import MergeChecked, SeenBase, latest_result
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, lazy_text
from a2d2.domain.text.sanitize_input import fence

FAILURES_KEPT = 200


async def see_base(ctx: ActivityContext, forge: Forge, pull: Pull) -> SeenBase | None:
    seconds, environment = ctx.settings.watch.merge_check_seconds, ctx.task.environment
    if seconds is None or (environment and not environment.recipe.check):
        return None
    tip = await forge.tip(pull.base or ctx.assignment.base)
    return SeenBase(tip=tip, period=timedelta(seconds=seconds)) if tip else None


@register("check_merge", needs_clone=False, startup_seconds=2)
async def check_merge(task: Task) -> MergeChecked:
    ctx = ActivityContext(task)
    async with ctx.forge() as forge:
        name, base, head = await fetch_branches(ctx, forge)
    if head is None:
        raise Problem(f"The branch {ctx.assignment.branch} is gone.")
    void_approval_after_push(ctx, head)
    with open_builder(ctx) as builder:
        return await _MergeChecker(ctx, builder, name, base, head).run()


class _MergeChecker:
    def __init__(self, ctx: ActivityContext, builder: Builder, base_name: str, base: str, head: str) -> None:
        self.ctx, self.builder, self.base, self.head = ctx, builder, base, head
        self.about = {"base": base_name, "commit": base[:10]}
        earlier = latest_result(ctx.task)
        self.known = earlier.failures if earlier and earlier.head == head else ()

    async def run(self) -> MergeChecked:
        bare = self.ctx.bare
        merge = await bare.merge(self.head, self.base)
        if merge.conflicts:
            return self._ends("conflict")
        build = await self._build_of(self.base)
        if not build.recipe.check:
            return self._ends("unknown", "no_check")
        commit = await bare.commit(merge.tree, (self.head, self.base), "Merge the base\n", self.builder.branch.author)
        self.builder.say("setup_log.checking_merge", **self.about)
        if (result := await self._check(commit, build)) is None:
            return self._ends("unknown", "manifests")
        if result.passed:
            return self._ends("passed", failures=())
        if result.interrupted or (on_base := await self.builder.check_base(build)).interrupted:
            return self._ends("unknown", "interrupted")
        if judge(result, on_base) is not CheckVerdict.NEW_FAILURES:
            return self._ends("fails_on_base")
        return await self._judge(result, on_base)

    async def _judge(self, result: CheckResult, on_base: CheckResult) -> MergeChecked:
        """Wakes the model unless the pull request fails so by itself, or did at the last check of its merge."""
        start = await branch_point(self.ctx.bare, self.head, self.base) or self.base
        alone = await self._check(self.head, await self._build_of(start))
        others = [on_base, alone] if alone and not alone.interrupted else [on_base]
        failures = tuple(sorted(digest(name)[:8] for name in failures_only_in(result, others)))[:FAILURES_KEPT]
        checked = self._ends("failed", failures=failures)
        if set(failures) <= set(self.known):
            return checked
        output = fence(
            self.ctx.redact(result.for_model(new_failures(result, on_base))), self.ctx.word("model.merge_by")
        )
        stored = self.ctx.store(Stored(stored=f"failures/{self.head}/{self.base}"), output)
        return checked.but(news=lazy_text("model.merge_check_failed", **self.about, output=stored))

    async def _build_of(self, base: str) -> Build:
        return (await Recipes(self.builder, self.ctx.journal).choose(base)).build

    async def _check(self, commit: str, build: Build) -> CheckResult | None:
        """Checks a commit in its base's environment. None if it changes manifests that a person has yet to approve."""
        changes = await manifests_between(self.builder, build.recipe, build.commit, commit)
        if changes and may_set_up(self.ctx, changes):
            build = await self.builder.plan(build.recipe, commit, private=True)
        elif changes and self.ctx.settings.sandbox.network == "ask":
            return None
        return await self.builder.check(build, commit)

    def _ends(self, outcome: MergeOutcome, why: str = "", *, failures: tuple[str, ...] | None = None) -> MergeChecked:
        text = lazy_text(f"merge_check.{why or outcome}", **self.about)
        failures = self.known if failures is None else failures
        return MergeChecked(
            result=MergeResult(head=self.head, base=self.base, outcome=outcome, text=text, failures=failures)
        )
