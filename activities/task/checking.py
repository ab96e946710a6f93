"""The check of the commit that is about to be pushed, judged against the same check on the base, and the evidence."""

from contextlib import suppress
from functools import partial

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.building import base_build, open_builder
from a2d2.activities.environment.installing import install_own, is_stale
from a2d2.activities.environment.manifests import Changes, approve_manifests, changed_manifests, may_set_up
from a2d2.activities.forge.pull_text import word_evidence
from a2d2.activities.registry import register
from a2d2.adapters.environment.builder import SetupFailed
from a2d2.adapters.environment.evidence import gather_evidence
from a2d2.domain.environment.checks import CheckResult, CheckVerdict, judge, new_failures
from a2d2.domain.environment.state import Environment
from a2d2.domain.errors import Problem
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.rules.deliveries import Checked
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import Stored, clip, code_block, lazy_text, listing

PATCH_CHARACTERS = 20_000


@register("run_check", startup_seconds=2)
async def run_check(task: Task) -> Checked:
    ctx, environment = ActivityContext(task), task.environment
    if environment is None or is_stale(ctx):
        return Checked(command=None, environment_stale=True)
    with open_builder(ctx) as builder:
        gather = partial(
            gather_evidence, builder, base=base_build(environment), base_commit=task.base_commit, commit=task.kept
        )
        if not environment.recipe.check:
            return Checked(command=None, evidence=await gather(result=None))
        changes, build = await changed_manifests(ctx, builder, environment), base_build(environment)
        if task.action(Delivery).step == "set-up":
            approve_manifests(ctx, changes)
        if changes and may_set_up(ctx, changes):
            try:
                build = await install_own(ctx, builder, environment, ctx.workspace)
            except SetupFailed as failure:
                cause = ctx.store(Stored(stored=f"check/{task.times_settled}"), str(failure))
                return Checked(command=None, refusal=lazy_text("model.setup_failed", cause=cause))
        elif changes and ctx.settings.sandbox.network == "ask":
            return Checked(command=None, review=await review_of_manifests(ctx, environment, changes))
        builder.say("setup_log.checking_change", commit=task.kept[:10])
        result = await builder.check(build, task.kept)
        base = result if result.passed else await builder.check_base(base_build(environment))
        checked = _judge(ctx, "; ".join(environment.recipe.check), result, base)
        return checked if checked.refusal else checked.but(evidence=await gather(result=result))


async def word_early_check(ctx: ActivityContext) -> str:
    """Checks the kept commit for its reviewer. Results are cached by tree, so the delivery does not run it again."""
    task, environment = ctx.task, ctx.task.environment
    if environment is None or not environment.recipe.check:
        return ""
    with suppress(Problem), open_builder(ctx) as builder:  # the delivery will say what is wrong
        if await changed_manifests(ctx, builder, environment):  # their set-up may need a person's approval
            return ctx.word("model.brief.unchecked")
        build = base_build(environment)
        result = await builder.check(build, task.kept)
        base = result if result.passed else await builder.check_base(build)
        if judge(result, base) is CheckVerdict.NEW_FAILURES:
            return ctx.word("model.brief.check_failed", output=result.for_model(new_failures(result, base)))
        evidence = await gather_evidence(
            builder, base=build, base_commit=task.base_commit, commit=task.kept, result=result
        )
        same = [] if result.passed else [ctx.word("model.brief.base_fails_too")]
        findings = (ctx.word.fill(result.summary), *same, *word_evidence(ctx, evidence))
        return ctx.word("model.brief.checked", findings="\n".join(f"- {line}" for line in findings))
    return ctx.word("model.brief.unchecked")


async def review_of_manifests(ctx: ActivityContext, environment: Environment, changes: Changes) -> Review:
    # Lock files come last, since they are long and say little.
    paths = sorted(changes, key=lambda path: ("lock" in path, path))
    patches = [await ctx.bare.diff(environment.commit, ctx.task.kept, paths=[path]) for path in paths]
    text = ctx.word(
        "review.setup",
        files=listing(paths),
        command=code_block(environment.recipe.setup or "", "sh"),
        patch=code_block("".join(clip(patch, PATCH_CHARACTERS // len(patches) + 200) for patch in patches), "diff"),
    )
    return Review(id="", subject="setup", text=ctx.store(Stored(stored=f"setup/{ctx.task.kept}"), text))


def _judge(ctx: ActivityContext, command: str, result: CheckResult, base: CheckResult) -> Checked:
    name = Stored(stored=f"check/{ctx.task.times_settled}")
    match judge(result, base):
        case CheckVerdict.PASSED:
            return Checked(command=command)
        case CheckVerdict.KNOWN_FAILURES:
            tests = ", ".join(f"`{clip(test, 120)}`" for test in result.failures[:5]) + (
                ", …" if result.failures[5:] else ""
            )
            failed = lazy_text("pull.known_failures", count=len(result.failures), passes=result.passes, tests=tests)
            return Checked(command=command, failed=failed)
        case CheckVerdict.FAILS_ON_BASE:
            text = ctx.store(name, ctx.redact(ctx.word("review.check", change=result.report, base=base.report)))
            return Checked(
                command=command,
                failed=lazy_text("pull.fails_on_base"),
                review=Review(id="", subject="check", text=text),
            )
        case CheckVerdict.NEW_FAILURES:
            new = new_failures(result, base)
            first = [ctx.word("check.new_failures", tests=listing(new))] if new else []
            output = ctx.store(name, "\n\n".join([*first, result.for_model(new)]))
            failed_commands = "; ".join(each.command for each in result.failed)
            return Checked(
                command=command, refusal=lazy_text("model.check_failed", command=failed_commands, output=output)
            )
