"""All that can happen to a task, as strategies. The likeliest choice comes first, and more than once.

A new activity needs one row in RESULTS: a function of the task that it was given and a unique name, which returns a
strategy for its result.
"""

from datetime import timedelta
from typing import get_args

from hypothesis import strategies as st

from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.environment.state import Environment
from a2d2.domain.failures import MESSAGE_LIMIT, Failure
from a2d2.domain.task.children import SideConversation
from a2d2.domain.task.commands import COMMANDS, TEXT_LIMIT
from a2d2.domain.task.followed_pulls import MergeResult
from a2d2.domain.task.requests import (
    Completion,
    Concerns,
    Delivery,
    Dispatch,
    NetworkCommand,
    Question,
    ReviewReply,
    RuntimeAction,
    RuntimeReport,
    Switch,
)
from a2d2.domain.task.rules.adoption import Installed
from a2d2.domain.task.rules.deliveries import Checked, Compared, PushRefused, Readied
from a2d2.domain.task.rules.environments import Prepared
from a2d2.domain.task.rules.fixes import Refreshed, Replied, needs_answer
from a2d2.domain.task.rules.forge_sync import ForgeSnapshot
from a2d2.domain.task.rules.merge_checks import MergeChecked, SeenBase
from a2d2.domain.task.rules.switches import Settled
from a2d2.domain.task.rules.turns import Outcome, Stop
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.support.tasks import LIMITS, PULL, STAGES

LONGEST = "🐛" * (TEXT_LIMIT - 10)
"""The longest text that leaves room for a mark, such as <12>, by which the witness follows it."""

FAILURES = [
    Failure(kind=kind, message=message, retry_after_seconds=seconds)
    for kind in get_args(Failure.model_fields["kind"].annotation)
    for message, seconds in (("It broke.", None), (LONGEST[:MESSAGE_LIMIT], 30))
]


def one_of(*choices):
    return st.sampled_from(choices)


OPTIONS = {
    "say": [
        {},
        {},
        {},
        {"conversation": 1},
        {"conversation": 2},
        {"aside": True},
        {"review": "", "question": ""},
        {"review": "", "question": "q1"},
    ],
    "resume": [{}, {}, {"budget_calls": 9}, {"question": ""}],
    "stage": [{"name": stage.name} for stage in STAGES],
    "rotate": [{}, {"hold": True}],
    "set": [{"model": "other/model"}, {"rotate_tokens": 9000}],
}
SIGNALS = one_of(*(name for name in COMMANDS if name != "end"))
PADDINGS = one_of("", "", None, LONGEST)
"""What follows a text's mark. None is no text."""

SNAPSHOTS = st.builds(
    ForgeSnapshot,
    title=st.just("Totals are wrong"),
    issue_open=one_of(True, True, True, False),
    pull=st.builds(
        PULL.but,
        state=one_of("open", "open", "open", "closed", "merged", "not_found"),
        draft=st.booleans(),
        head_sha=one_of("kept", "base", None),
        checks=one_of("pending", "failure", "success", "none"),
        review=one_of(None, "approved", "changes_requested", "review_required"),
    ),
    base=one_of(*(SeenBase(tip=tip, period=timedelta(minutes=1)) for tip in ("base", "moved")), None),
)


def _decisive_requests(task: Task, name):
    text = Stored(stored=name)
    for stage in (stage for stage in STAGES if stage != task.stage):
        yield Switch(stage=stage, full=True, text=text, draft=f"{name}.md")
        if stage.role == task.stage.role:
            yield Switch(stage=stage, full=False, text=text)
    if task.stage.can_deliver(task.pull is not None):
        yield from [Delivery(title="Mend it", body=text)] * 6
    yield Completion(summary=text)
    for edits in {False, task.stage.edits}:
        prompt = lazy_text("model.subagent_reads", prompt=text)
        yield Dispatch(side=SideConversation(id=name, kind="subagent", prompt=prompt, stage=task.stage, edits=edits))
    yield from (Question(text="Why?"), Question(text=LONGEST))
    yield from (RuntimeReport(action=action) for action in get_args(RuntimeAction) if action != "end")


@st.composite
def outcomes(draw, task, name):
    cause = draw(one_of(*["requested"] * 6, "finished", *get_args(Stop.model_fields["cause"].annotation)))
    requests = ()
    if cause == "requested":
        network = [NetworkCommand(command="true", text=Stored(stored=f"{name}/{each}")) for each in range(2)]
        decisive = draw(one_of(*_decisive_requests(task, name)))
        others = [(network[0],), tuple(network), (ReviewReply(comment=1, text=Stored(stored=name)), network[0])]
        requests = draw(one_of(*[(decisive,)] * 5, (network[0],), *((*each, decisive) for each in others)))
    stop = Stop(cause=cause, requests=requests, failure=draw(one_of(*FAILURES)) if cause == "failed" else None)
    answered = cause in ("requested", "finished") or draw(st.booleans())
    learnt, tree = draw(one_of((True, name), (False, None), (False, task.tree))) if answered else (False, None)
    read = tuple(item.id for item in task.inbox) if answered else ()
    after = draw(one_of({}, {}, {}, {"sandbox_up": True}, {"environment_stale": True}))
    after = after | {"words": Stored(stored=name) if needs_answer(task) else None}
    return Outcome(stop=stop, limits=LIMITS, read=read, answered=answered, learnt=learnt, tree=tree, **after)


def _settled(task, name):
    stashed = lazy_text("model.set_aside", stage=task.stage.name, git_ref="refs/aside/1", files="total.txt")
    return one_of(Settled(kept=name), Settled(kept=task.kept), Settled(kept=task.kept, stashed=stashed))


def _readied(task, name):
    settled = Settled(kept=name)
    return one_of(
        Readied(settled=settled),
        Readied(settled=Settled(kept=task.kept)),
        Readied(settled=settled, refusal=lazy_text("model.no_change")),
    )


def _refreshed(task, name):
    same = Refreshed(kept=task.kept, base_commit="base", pushed=task.pushed, tree=task.tree or name)
    merged = same.but(kept=name, tree=name, news=(lazy_text("model.commits_taken", commits="abc"),))
    return one_of(same, same, merged, same.but(conflicts=True))


def _compared(task, name):
    ci_changes = one_of(None, Stored(stored=name))
    concerns = one_of(None, None, Concerns(ids=("dump",), text=Stored(stored=f"{name}/concerns")))
    changed = one_of(True, True, False)
    return st.builds(
        Compared, refreshed=_refreshed(task, name), changed=changed, ci_changes=ci_changes, concerns=concerns
    )


def _pushed(task, name):
    return one_of(
        PULL, PULL, PULL.but(number=3), PULL.but(state="closed"), PushRefused(cause=Stored(stored=name)), None
    )


def _open(task, name):
    return one_of((), (lazy_text("acceptance.unmerged"),))


def _checked(task, name):
    refusal = lazy_text("model.check_failed", command="make", output=Stored(stored=name))
    passed = Checked(command="make")
    reviews = (passed.but(review=Review(id="", subject=each, text=Stored(stored=name))) for each in ("setup", "check"))
    return one_of(
        passed, Checked(command=None), passed.but(refusal=refusal), *reviews, passed.but(environment_stale=True)
    )


def _merge_checked(task, name):
    about = {"base": "main", "commit": name}
    result = MergeResult(head=task.kept, base=name, outcome="failed", text=lazy_text("merge_check.failed", **about))
    news = lazy_text("model.merge_check_failed", **about, output=Stored(stored=name))
    return one_of(MergeChecked(result=result), MergeChecked(result=result, news=news))


def _installed(task, name):
    review = Review(id="", subject="setup", text=Stored(stored=name))
    return one_of(
        Installed(), Installed(review=review), Installed(news=lazy_text("model.adopted.installed", files="a"))
    )


def _prepared(task, name):
    environment = Environment(recipe=Recipe(), key=name, commit=task.base_commit, settings="")
    return one_of(Prepared(environment=environment), Prepared(environment=environment.but(recipe=Recipe(check="make"))))


def _nothing(task, name):
    return st.none()


def _name(task, name):
    return st.just(name)


def _stored(task, name):
    return st.just(Stored(stored=name))


RESULTS = {
    "prepare_environment": _prepared,
    "stop_sandbox": _nothing,
    "set_up": _name,
    "run_turn": outcomes,
    "accept_draft": lambda task, name: one_of(True, Stored(stored=name), False),
    "withdraw_draft": lambda task, name: one_of(None, Stored(stored=name)),
    "settle_stage": _settled,
    "run_with_network": _stored,
    "reply_to_review": lambda task, name: st.just(Replied(comment=1)),
    "ready_delivery": _readied,
    "run_check": _checked,
    "check_merge": _merge_checked,
    "open_pull_request": _pushed,
    "compare": _compared,
    "install_manifests": _installed,
    "refresh_clone": _refreshed,
    "take_in_base": _refreshed,
    "find_open": _open,
    "find_open_after_merge": _open,
    "prepare_handoff": _name,
    "write_handoff": _name,
    "create_successor": _nothing,
    "take_handoff": _stored,
    "deliver_handoff": _nothing,
    "find_stage": lambda task, name: st.just(
        next(stage for stage in STAGES if stage.name == task.deferred_commands[0].name)
    ),
    "check_choices": _nothing,
}


def results(doing, name):
    assert doing.activity in RESULTS, f"Add a strategy for the result of {doing.activity} to RESULTS in {__file__}."
    return RESULTS[doing.activity](doing.given, name)
