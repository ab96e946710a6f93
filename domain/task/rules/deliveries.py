"""Rules for delivering a pull request: commit the work tree, take in what people pushed, check, review, push."""

from datetime import datetime

from a2d2.domain.environment.evidence import Evidence
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.task.followed_pulls import PrFeedback, Watched
from a2d2.domain.task.requests import Concerns, Delivery
from a2d2.domain.task.rules import fixes, turns
from a2d2.domain.task.rules.switches import Settled, settle
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text, listing
from a2d2.domain.value import Value

CI_PATHS = (
    *(".github/workflows/", ".github/actions/", ".gitea/workflows/", ".forgejo/workflows/"),
    *(".circleci/", ".buildkite/", ".woodpecker", ".drone.", ".travis.", ".cirrus.", ".semaphore/", ".teamcity/"),
    *(".tekton/", "jenkinsfile", "azure-pipelines", ".azure-pipelines", "appveyor.", ".appveyor.", "cloudbuild."),
    *("buildspec.", "bitrise.", "codemagic.", ".gitlab-ci.", ".gitlab/ci/"),
)
"""How the paths of CI systems' own files begin. They say which secrets a job gets, and a push runs them unread."""
CAUTIONS_KEPT = 200
WEAK_TESTS = "tests-pass-without-change"


class Readied(Value):
    settled: Settled | None = None
    refusal: LazyText | None = None


class Compared(Value):
    """The one commit that is to be pushed, on top of what people have pushed."""

    refreshed: fixes.Refreshed
    changed: bool
    ci_changes: Stored | None = None
    concerns: Concerns | None = None
    refusal: LazyText | None = None
    """Why no commit could be made."""


class Checked(Value):
    command: str | None
    refusal: LazyText | None = None
    failed: LazyText | None = None
    """What the pull request says of a check that fails on the base too."""
    review: Review | None = None
    """What a person must approve before the delivery goes on."""
    environment_stale: bool = False
    """True if nothing was checked, because the environment must be made first."""
    evidence: Evidence | None = None


class PushRefused(Value):
    """The forge refused the commit for its content, which the model can change."""

    cause: Stored


def readied(task: Task, result: Readied) -> Task:
    task = settle(task, result.settled) if result.settled else task
    return _go_on(task, task.action(Delivery).but(step="sync"), result.refusal)


def compared(task: Task, result: Compared, now: datetime) -> Task:
    task, concerns = fixes.refresh(task, result.refreshed), result.concerns
    if result.refreshed.conflicts:
        conflict = PrFeedback(
            id=f"diverged/{task.times_settled}", kind="conflict", due=now, text=lazy_text("model.diverged")
        )
        return fixes.collect_feedback(task.without_action(), [conflict], now)
    if concerns and not set(concerns.ids) <= set(task.cautions):
        return _refuse_once(task, concerns.ids, lazy_text("model.concerns", concerns=concerns.text))
    delivery = task.action(Delivery).but(step="check", ci_changes=result.ci_changes, concerns=concerns)
    return _go_on(task, delivery, result.refusal if result.changed else lazy_text("model.no_change"))


def checked(task: Task, result: Checked) -> Task:
    evidence = result.evidence
    delivery = task.action(Delivery).but(check=result.command, check_failed=result.failed, evidence=evidence)
    if result.environment_stale:
        return task.but(environment_stale=True)
    if evidence and evidence.fails_without_change is False and WEAK_TESTS not in task.cautions:
        caution = lazy_text("model.tests_pass_without_change", files=listing(evidence.test_files))
        return _refuse_once(task, (WEAK_TESTS,), caution)
    if result.review and not task.unread:
        return task.with_action(delivery).with_review(result.review)
    needs_review = delivery.concerns or delivery.ci_changes
    return _go_on(task, delivery.but(step="review" if needs_review else "push"), result.refusal)


def propose(task: Task) -> Task:
    """Opens the next review that the commit needs: of its concerns, then of its changes to CI files."""
    delivery = task.action(Delivery)
    if delivery.concerns:
        return task.with_review(Review(id="", subject="content", text=delivery.concerns.text))
    if delivery.ci_changes:
        return task.with_review(Review(id="", subject="ci", text=delivery.ci_changes))
    return task.with_action(delivery.but(step="push"))


def approve_concerns(task: Task) -> Task:
    delivery = task.action(Delivery)
    assert delivery.concerns, "their review is open"
    approved = (*task.approved_concerns, *delivery.concerns.ids)[-CAUTIONS_KEPT:]
    return task.but(approved_concerns=approved).with_action(delivery.but(concerns=None))


def is_ci_file(path: str) -> bool:
    return path.lower().startswith(CI_PATHS)


def _go_on(task: Task, delivery: Delivery, refusal: LazyText | None) -> Task:
    refusal = refusal or (lazy_text("model.overtaken") if task.unread else None)  # it may say not to push yet
    return task.without_action().tell(refusal) if refusal else task.with_action(delivery)


def _refuse_once(task: Task, ids: tuple[str, ...], caution: LazyText) -> Task:
    cautions = tuple(dict.fromkeys((*task.cautions, *ids)))[-CAUTIONS_KEPT:]
    return task.but(cautions=cautions).without_action().tell(caution)


def pushed(task: Task, pull: Pull | PushRefused | None, now: datetime) -> Task:
    """Records the result of a push, which ends the model's turn. `pull` is None if somebody else pushed first."""
    delivery = task.action(Delivery)
    if pull is None:
        return task.with_action(delivery.but(step="sync")).but(sync_at=now)
    if isinstance(pull, PushRefused):
        return task.without_action().tell(lazy_text("model.push_refused", cause=pull.cause))
    is_new = task.pull is None or task.pull.number != pull.number
    task = fixes.pushed(task)
    watched = _watched(task, pull, now).but(summary=delivery.body, warnings=pull.warnings)
    task = task.without_action().but(pushed=task.kept, watched=watched, evidence=delivery.evidence, sync_at=now)
    if pull.state == "closed":
        task = task.tell(lazy_text("model.pull_closed", number=pull.number))
        return task.with_pause(lazy_text("reason.pull_closed", number=pull.number))
    for warning in pull.warnings:
        task = task.tell(lazy_text("model.pull_warning", warning=warning), wakes=False)
    if task.fix.tree is not None:
        return task.tell(lazy_text("model.nothing_new"))
    news = lazy_text("model.pull_opened" if is_new else "model.pull_updated", number=pull.number, url=pull.url)
    if not task.rules_version:
        return task.tell(news)
    task = fixes.post_answer(task).tell(news, wakes=False, topic="delivered")
    return turns.wait_for_events(task.but(conversation=task.conversation.but(idle=True)))


def _watched(task: Task, pull: Pull, now: datetime) -> Watched:
    before = task.watched if task.watched and task.watched.pull.number == pull.number else None
    if before and before.pull.head_sha == task.kept and pull.state != "closed":
        return before
    # So soon after a push, the checks that the forge reports are still those of the previous commit.
    return Watched(
        pull=pull.but(head_sha=task.kept, checks="pending", warnings=()),
        summary=task.action(Delivery).body,
        head_since=now,
        superseded=before.pull.head_sha if before else None,
    )
