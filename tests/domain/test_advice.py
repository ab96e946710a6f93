import json

import pytest

from a2d2.domain.task.advice import every_move, parse_opinion
from a2d2.domain.task.stages import Stage
from a2d2.domain.text.yaml_io import Invalid

PLAN, SPEC = (Stage(name=name, instruction="Think.") for name in ("plan", "spec"))
BUILD = Stage(name="build", instruction="Build.", role="engineer")
STAGES = (PLAN, SPEC, BUILD)


def opinion(*suggestions):
    fixed = {"position": "road", "summary": "Fine.", "stage_finished": False, "next_stage": None}
    return json.dumps(fixed | {"suggestions": [*suggestions, {"move": "clear"}]})


def test_an_opinion_is_read_through_its_fence_and_its_message_is_one_plain_line():
    text = opinion({"move": "continue", "stage": "spec", "message": "Go\n on\x1b\u202e."})

    assert parse_opinion(f"Here:\n```json\n{text}\n```", PLAN, STAGES).suggestions[0].message == "Go on."


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Carry on.", "Invalid JSON"),
        (opinion(), "at least 2"),
        (opinion(*[{"move": "compact"}] * 4), "at most 4"),
        (opinion({"move": "merge"}), "suggestions.0.move"),
        (opinion({"move": "continue", "stage": "build"}), "takes a `handoff`"),
        (opinion({"move": "handoff"}), "needs a `stage`"),
        (opinion({"move": "handoff", "stage": "ship"}), "'ship' is not a stage"),
        (opinion({"move": "subagent"}), "needs its job"),
    ],
)
def test_an_opinion_that_cannot_be_followed_is_refused(text, fault):
    with pytest.raises(Invalid, match=fault):
        parse_opinion(text, PLAN, STAGES)


def test_every_move_is_on_offer_without_a_consult():
    *others, handoff = every_move(SPEC, STAGES)

    assert [each.move for each in others] == ["continue", "clear", "subagent", "compact"]
    assert (handoff.move, handoff.stage) == ("handoff", "build")
