"""The check of the commit that is about to be pushed, judged against the same check on the base."""

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.activities.environment.building import base_build, open_builder
from a2d2.activities.environment.installing import is_stale, replace_environment
from a2d2.activities.environment.manifests import Changes, approve_manifests, changed_manifests, may_set_up
from a2d2.adapters.environment.builder import Build, Builder, SetupFailed
from a2d2.domain.environment.checks import CheckResult, Verdict, judge, new_failures
from a2d2.domain.environment.state import Environment
from a2d2.domain.task.requests import Delivery
from a2d2.domain.task.rules.deliveries import Checked
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import Stored, clip, code_block, listing, phrase

PATCH_CHARACTERS = 20_000


@activity.defn(name="run_check")
async def run_check(task: Task) -> Checked:
    desk, environment = Desk(task), task.environment
    if environment is None or is_stale(desk):
        return Checked(command=None, environment_stale=True)
    if not environment.recipe.check:
        return Checked(command=None)
    with open_builder(desk) as builder:
        changes, build = await changed_manifests(desk, builder, environment), base_build(environment)
        if task.errand(Delivery).step == "set-up":
            approve_manifests(desk, changes)
        if changes and may_set_up(desk, changes):
            try:
                build = await _build_own(desk, builder, environment)
            except SetupFailed as failure:
                cause = desk.store(Stored(stored=f"check/{task.stages_left}"), str(failure))
                return Checked(command=None, refusal=phrase("model.setup_failed", cause=cause))
        elif changes and desk.settings.sandbox.network == "ask":
            return Checked(command=None, review=await _review_of_manifests(desk, environment, changes))
        builder.say("setup_log.checking_change", commit=task.kept[:10])
        result = await builder.check(build, task.kept)
        base = result if result.passed else await builder.check_base(base_build(environment))
    return _judge(desk, "; ".join(environment.recipe.check), result, base)


async def _build_own(desk: Desk, builder: Builder, environment: Environment) -> Build:
    """Builds the environment from the task's own manifests, and gives the clone a copy the first time."""
    build = await builder.plan(environment.recipe, desk.task.kept, private=True)
    if not builder.is_cached(build):
        await builder.build(build)
        await replace_environment(desk, builder, build, desk.workspace)
    return build


async def _review_of_manifests(desk: Desk, environment: Environment, changes: Changes) -> Review:
    # Lock files come last, since they are long and say little.
    paths = sorted(changes, key=lambda path: ("lock" in path, path))
    patches = [await desk.bare.diff(environment.commit, desk.task.kept, paths=[path]) for path in paths]
    text = desk.word(
        "review.setup",
        files=listing(paths),
        command=code_block(environment.recipe.setup or "", "sh"),
        patch=code_block("".join(clip(patch, PATCH_CHARACTERS // len(patches) + 200) for patch in patches), "diff"),
    )
    return Review(id="", subject="setup", text=desk.store(Stored(stored=f"setup/{desk.task.kept}"), text))


def _judge(desk: Desk, command: str, result: CheckResult, base: CheckResult) -> Checked:
    name = Stored(stored=f"check/{desk.task.stages_left}")
    match judge(result, base):
        case Verdict.PASSED:
            return Checked(command=command)
        case Verdict.KNOWN_FAILURES:
            tests = ", ".join(f"`{clip(test, 120)}`" for test in result.failures[:5]) + (
                ", …" if result.failures[5:] else ""
            )
            failed = phrase("pull.known_failures", count=len(result.failures), passes=result.passes, tests=tests)
            return Checked(command=command, failed=failed)
        case Verdict.FAILS_ON_BASE:
            text = desk.store(name, desk.redact(desk.word("review.check", change=result.report, base=base.report)))
            return Checked(
                command=command, failed=phrase("pull.fails_on_base"), review=Review(id="", subject="check", text=text)
            )
        case Verdict.NEW_FAILURES:
            new = new_failures(result, base)
            first = [desk.word("check.new_failures", tests=listing(new))] if new else []
            output = desk.store(name, "\n\n".join([*first, *(each.output for each in result.failed)]))
            failed_commands = "; ".join(each.command for each in result.failed)
            return Checked(
                command=command, refusal=phrase("model.check_failed", command=failed_commands, output=output)
            )
