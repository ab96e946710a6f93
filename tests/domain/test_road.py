"""The stages behind a task, and those ahead."""

import pytest

from a2d2.domain.task.road import road
from a2d2.domain.task.state import Ending
from a2d2.domain.text.lazy_text import lazy_text
from tests.support.tasks import BUILD, CHECK, NEW_TASK, PLAN, STAGES

DEBUG = BUILD.but(name="debug", on_road=False)
ADOPTED = NEW_TASK.assignment.but(adopted=True)
DONE = Ending(state="done", reason=lazy_text("reason.merged", number=2))


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"stage": PLAN}, "plan current, build ahead, check ahead"),
        ({"stage": CHECK, "passed": ("plan",)}, "plan passed, build skipped, check current"),
        ({"stage": BUILD, "passed": ("plan", "build", "check")}, "plan passed, build current, check ahead"),
        ({"stage": DEBUG, "passed": ("plan",)}, "plan passed, debug current, build ahead, check ahead"),
        ({"stage": BUILD, "passed": ("plan",), "ending": DONE}, "plan passed, build passed, check skipped"),
        ({"stage": PLAN.but(name="old"), "passed": ("older",)}, "old current, plan ahead, build ahead, check ahead"),
        ({"stage": BUILD, "assignment": ADOPTED}, "build current"),
    ],
    ids=["new", "skipping", "sent back", "on a detour", "done early", "in a stage that the settings lost", "adopted"],
)
def test_the_road_of_a_task_that_is(changes, shown):
    milestones = road(NEW_TASK.but(**changes), (*STAGES, DEBUG))

    assert ", ".join(f"{each.stage} {each.mark}" for each in milestones) == shown
