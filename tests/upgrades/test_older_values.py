"""A value that 0.1.0 stored gets the fields that it lacks as it is loaded."""

import json

import pytest

from a2d2.domain.task.state import Ending, Input, Task, Wait
from tests.support.tasks import NEW_TASK

TASK = NEW_TASK.model_dump(mode="json", exclude={"paused_by_person"})


@pytest.mark.parametrize(
    ("kind", "stored", "text", "field", "by_key"),
    [
        (Input, {"id": "1"}, "phrase", "topic", {"model.stage": "stage", "model.switched_by": None}),
        (Input, {"id": "1"}, "phrase", "topic", {"model.switched": "switched", "model.pull_changed": "pull_changed"}),
        (Wait, {"on": "human"}, "reason", "for_fixes", {"reason.fix_limit": True, "reason.fix_unchanged": True}),
        (Wait, {"on": "human"}, "reason", "for_fixes", {"reason.dismissed": False}),
        (Ending, {"state": "ended"}, "reason", "by_person", {"reason.ended": True, "reason.ended_by_model": False}),
        (Task, TASK, "pause", "paused_by_person", {"reason.paused": True, "reason.paused_by_model": False}),
    ],
)
def test_a_missing_field_is_derived_from_the_wording_key(kind, stored, text, field, by_key):
    for key, expected in by_key.items():
        assert getattr(kind.model_validate_json(json.dumps(stored | {text: {"key": key}})), field) == expected
