"""When the first turn waits for the check of the base, and when the model hears of its result."""

from datetime import timedelta

from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.environment.state import BaseResult, Environment
from a2d2.domain.task.next_step import Step, next_step
from a2d2.domain.task.rules import environments, turns
from a2d2.domain.text.lazy_text import Stored
from tests.support.tasks import NEW_TASK, NOON

ENVIRONMENT = Environment(recipe=Recipe(check="make test"), key="key", commit="base", settings="")
PASSED = BaseResult(check_id=ENVIRONMENT.check_id, passed=True, report=Stored(stored="report"))
CHECKING = environments.prepared(NEW_TASK, environments.Prepared(environment=ENVIRONMENT), NOON)


def test_a_quick_check_comes_before_the_first_turn_and_is_no_news():
    checked = environments.base_checked(CHECKING, PASSED)

    assert (next_step(CHECKING), next_step(checked)) == (Step.AWAIT_BASE_CHECK, Step.SET_UP)
    assert not checked.inbox
    assert not environments.needs_base_check(checked)


def test_after_30_seconds_the_first_turn_starts_and_hears_the_result_when_it_comes():
    early, late = (environments.stop_waiting(CHECKING, NOON + timedelta(seconds=each)) for each in (29, 30))
    checked = environments.base_checked(turns.begin(late.but(set_up=True)), PASSED)

    assert (next_step(early), next_step(late)) == (Step.AWAIT_BASE_CHECK, Step.SET_UP)
    assert environments.needs_base_check(late)
    assert [item.lazy_text.key for item in checked.inbox] == ["model.base_checked"]
    assert checked.working.yielding


def test_a_result_that_casts_doubt_on_the_recipe_or_a_moved_base_has_the_environment_made_again():
    doubted = environments.base_checked(CHECKING, PASSED.but(passed=False, needs_repair=True))
    moved = environments.base_checked(CHECKING, PASSED).but(base_commit="later", set_up=True)

    assert next_step(doubted) == next_step(moved) == Step.PREPARE_ENVIRONMENT


def test_the_result_on_an_earlier_base_is_dropped():
    assert environments.base_checked(CHECKING, PASSED.but(check_id="earlier")) == CHECKING
