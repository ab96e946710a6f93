"""Writes the pull request's text, with a2d2's findings apart from the model's account, and reads it back."""

from collections.abc import Iterator

from a2d2.activities.context import ActivityContext
from a2d2.activities.forge.images import with_images
from a2d2.activities.task.acceptance import read_acceptance, word_verdicts
from a2d2.domain.environment.evidence import Evidence
from a2d2.domain.forge.issues import Origin
from a2d2.domain.forge.pulls import Draft
from a2d2.domain.task.requests import Delivery
from a2d2.domain.text.lazy_text import LazyText, Stored, clip, lazy_text
from a2d2.domain.text.sanitize_input import fence
from a2d2.domain.text.sanitize_output import code_span, sanitize_comment, sanitize_description, sanitize_plain

NAMES_SHOWN = 5
TEXT_CHARACTERS = 20_000
ACCOUNT = "\0"
"""Stands in the template for the model's account. What follows it is a2d2's own part."""


def draft_for(ctx: ActivityContext, delivery: Delivery, base: str) -> Draft:
    assignment, settings, known = ctx.assignment, ctx.settings.pull_request, ctx.task.pull
    check = _list_findings(ctx, delivery)
    text = ctx.word("pull.body", body=ACCOUNT, number=assignment.ref.number, check=check, spend=ctx.bill())
    preface, marked, findings = text.rpartition(ACCOUNT)
    account = sanitize_description(f"{ctx.read(delivery.body)}\n\n{word_verdicts(ctx, read_acceptance(ctx))}".strip())
    return Draft(
        branch=assignment.branch,
        fork=assignment.fork,
        base=base,
        title=sanitize_plain(delivery.title),
        body=(preface + marked).replace(ACCOUNT, account),
        findings=findings.strip(),
        draft=settings.draft,
        labels=settings.labels,
        reviewers=settings.reviewers,
        key=assignment.id,
        updates=known.number if known and known.state == "open" else None,
        replaces=known.number if known and known.state != "open" else None,
    )


def word_findings(ctx: ActivityContext, delivery: Delivery) -> str:
    """Returns the comment that stands in for a2d2's part of the description, on an adopted pull request."""
    return ctx.word("pull.findings", check=_list_findings(ctx, delivery))


def _list_findings(ctx: ActivityContext, delivery: Delivery) -> str:
    return "\n".join(f"- {line}" for line in (_word_check(ctx, delivery), *word_evidence(ctx, delivery.evidence)))


def _word_check(ctx: ActivityContext, delivery: Delivery) -> str:
    command = ctx.redact(" ".join((delivery.check or "").split())).replace("`", "'")
    facts = {"command": command, "commit": ctx.task.kept[:10]}
    if delivery.check_failed:
        why = sanitize_comment(ctx.redact(ctx.word.fill(delivery.check_failed)))
        return ctx.word("pull.check_failed", **facts, why=why)
    return ctx.word("pull.checked" if command else "pull.unchecked", **facts)


def word_evidence(ctx: ActivityContext, evidence: Evidence | None) -> Iterator[str]:
    """Yields a line of Markdown for each finding."""
    if evidence is None:
        return
    tests = _names(ctx, evidence.test_files, evidence.test_file_count)
    if evidence.fails_without_change:
        yield ctx.word("evidence.fails", tests=_names(ctx, evidence.failing, evidence.failing_count) or tests)
    elif evidence.fails_without_change is False:
        yield ctx.word("evidence.passes", tests=tests)
    elif evidence.unknown not in (None, "no_check"):
        yield ctx.word(f"evidence.unknown.{evidence.unknown}")
    if evidence.deleted_tests:
        yield ctx.word("evidence.deleted", tests=_names(ctx, evidence.deleted_tests, evidence.deleted_count))
    if evidence.skipped_tests:
        yield ctx.word("evidence.skipped", tests=_names(ctx, evidence.skipped_tests, evidence.skipped_count))


def _names(ctx: ActivityContext, names: tuple[str, ...], count: int) -> str | LazyText:
    """Lists the first of `count` names, which the model chose."""
    shown = ", ".join(sanitize_description(code_span(ctx.redact(name))) for name in names[:NAMES_SHOWN])
    return shown if count <= NAMES_SHOWN else lazy_text("more", shown=shown, count=count - NAMES_SHOWN)


async def word_pull_text(ctx: ActivityContext) -> LazyText | None:
    """Reads the open pull request's title and description, with people's edits, for the model."""
    if (pull := ctx.task.open_pull) is None or not ctx.repository.traits.has_threads:
        return None
    if ctx.assignment.adopted:  # a conversation has that text in an issue's place, and is told of edits to it
        return None
    async with ctx.forge() as forge:
        present = await forge.pull_text(pull.number)
        body = await with_images(ctx, forge, present.body, Origin(kind="issue", id=pull.number))
    text = ctx.word("model.issue_text", title=present.title, body=clip(body, TEXT_CHARACTERS))
    fenced = fence(text, ctx.word("model.pull_draft" if present.draft else "model.pull_ready", number=pull.number))
    return lazy_text("model.pull_text", text=ctx.store(Stored(stored=f"pull/{ctx.task.inputs_made}"), fenced))
