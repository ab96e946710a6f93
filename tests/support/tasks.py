"""Tasks as plain values, for tests of the rules."""

from datetime import UTC, datetime

from a2d2.domain.forge.pulls import Pull
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.task.assignment import Assignment
from a2d2.domain.task.limits import Limits
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import RULES_VERSION, Task

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
SHOP = Repository(kind="github", url="https://github.com", owner="acme", name="shop")
LIMITS = Limits(max_failures=3, max_auto_turns=2, max_fix_rounds=1)
PULL = Pull(number=2, url="https://github.com/acme/shop/pull/2", state="open", head_sha="kept")

PLAN = Stage(name="plan", instruction="Plan it.", review="never", edits=False, delivers=False)
BUILD = Stage(name="build", instruction="Build it.", role="engineer", review="always")
CHECK = Stage(name="check", instruction="Check it.", review="once", edits=False)
STAGES = (PLAN, BUILD, CHECK)

NEW_TASK = Task(
    assignment=Assignment(
        id="shop-1",
        ref=IssueRef(repository=SHOP, number=1),
        run=1,
        url="https://github.com/acme/shop/issues/1",
        branch="a2d2/issue-1",
        base="main",
        author_name="bot",
        author_email="bot@example.invalid",
        path="/usr/bin",
        machine="a2d2",
        started_at=NOON,
    ),
    title="Totals are wrong",
    limits=LIMITS,
    rules_version=RULES_VERSION,
    stage=PLAN,
    base_commit="base",
    kept="base",
)
