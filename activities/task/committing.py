"""Makes all unpushed work into one commit, as git would for a person: with the project's hooks, and signed."""

from functools import partial

from a2d2.activities.context import ActivityContext
from a2d2.adapters.git.hooks import HookRun, run_commit_hooks
from a2d2.adapters.git.outgoing import Concern, inspect_outgoing
from a2d2.adapters.sandbox.output import describe_output
from a2d2.domain.task.requests import Concerns
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text, listing
from a2d2.domain.text.sanitize_output import code_span, sanitize_plain

HOOK_RUNS = 2
"""A formatter fails the first run to say that it has changed files, and a person would just commit again."""


async def make_commit(ctx: ActivityContext, refreshed: Refreshed, title: str) -> tuple[Refreshed, LazyText | None]:
    """Returns the clone's state with the commit as `kept`, and the refusal of the project's hooks if they failed."""
    workspace, signer = ctx.workspace, await ctx.signer()
    own = await workspace.commit_message(refreshed.kept, pushed=refreshed.pushed or ctx.task.merged)
    squash = partial(
        workspace.squash,
        pushed=refreshed.pushed,
        base_commit=refreshed.base_commit,
        is_models=own is not None,
        signoff=ctx.settings.workspace.signoff,
        sign=partial(signer.sign, ctx.bare) if signer else None,
    )
    commit = first = await squash(refreshed.kept, message=_publishable(ctx, own or title))
    hooks = None
    for _ in range(HOOK_RUNS if commit != refreshed.pushed else 0):
        if (hooks := await _run_hooks(ctx, commit)) is None:
            break
        await workspace.leave_out_new_files(except_for=hooks.added)
        kept = await workspace.keep(commit, hooks.message, signoff=False)
        rewrote_files, commit = kept != commit, await squash(kept, message=_publishable(ctx, hooks.message))
        if hooks.passed or not rewrote_files:
            break
    refreshed = refreshed.but(kept=commit)
    if commit != first and (files := await ctx.bare.changed_files(first, commit)):
        news = (*refreshed.news, lazy_text("model.hooks_changed", files=listing(files)))
        refreshed = refreshed.but(news=news, tree=await workspace.fingerprint())
    if hooks is None or hooks.passed:
        return refreshed, None
    output = describe_output(hooks.output, ctx.settings.runtime.command_timeout_seconds, ctx.word)
    return refreshed, lazy_text("model.hooks_failed", output=ctx.store(Stored(stored=f"hooks/{commit}"), output))


def _publishable(ctx: ActivityContext, message: str) -> str:
    return sanitize_plain(ctx.redact(message))


async def _run_hooks(ctx: ActivityContext, commit: str) -> HookRun | None:
    facts = await ctx.bare.git("rev-list", "--no-walk", "--no-commit-header", "--format=%P%n%B", commit)
    parents, _, message = facts.text.partition("\n")
    seconds = ctx.settings.runtime.command_timeout_seconds
    return await run_commit_hooks(
        ctx.sandbox, parents=parents.split(), message=message, timeout_seconds=seconds, commit=commit
    )


async def find_concerns(ctx: ActivityContext, commit: str) -> Concerns | None:
    """Finds what the commit should not take out unasked, apart from what a person has approved."""
    found = await inspect_outgoing(ctx.bare, commit, secrets=ctx.held_secrets())
    if not (new := [each for each in found if each.id not in ctx.task.approved_concerns]):
        return None
    lines = (
        *(_word_concern(ctx, each) for each in new),
        *([ctx.word("concern.more")] if any(each.has_more for each in new) else []),
    )
    text = ctx.store(Stored(stored=f"concerns/{commit}"), "\n".join(lines))
    return Concerns(ids=tuple(each.id for each in new), text=text)


def _word_concern(ctx: ActivityContext, concern: Concern) -> str:
    amount = f"{concern.amount / 1e6:,.1f}" if concern.kind == "large_file" else f"{concern.amount:,}"
    path = code_span(ctx.redact(concern.path or "."))
    return ctx.word(f"concern.{concern.kind}", path=path, amount=amount, what=concern.what)
