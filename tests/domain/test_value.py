"""`Value.but` checks the types of what it changes, and nothing else."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

import pytest
from pydantic import AwareDatetime, Field, PastDate

from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.value import Value


class Sample(Value):
    name: Annotated[str, Field(max_length=3)] = ""
    step: Literal["keep", "push"] = "keep"
    texts: tuple[Stored, ...] = ()
    pair: tuple[int, str] = (0, "")
    read: dict[int, str] = {}
    usd: float = 0
    at: AwareDatetime | None = None
    day: PastDate | None = None
    anything: Any = None


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", None),
        ("step", "run"),
        ("texts", [Stored(stored="a")]),
        ("texts", ({"stored": "a"},)),
        ("pair", (1,)),
        ("pair", ("a", 1)),
        ("read", {"1": "a"}),
        ("read", {1: 1}),
        ("usd", "1"),
        ("at", "2026-01-01T00:00:00Z"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(field, value):
    with pytest.raises(TypeError, match=f"Sample.{field} takes"):
        Sample().but(**{field: value})


def test_a_field_that_does_not_exist_is_refused():
    with pytest.raises(AttributeError, match="Sample has no field title"):
        Sample().but(title="")


def test_values_of_the_right_type_are_kept_as_they_are_whatever_their_limits():
    changes = {
        "name": "past the limit",
        "step": "push",
        "texts": (Stored(stored="a"),),
        "pair": (1, "a"),
        "read": {1: "a"},
        "usd": 1,
        "at": datetime.now(UTC),
        "day": date(2020, 1, 1),
        "anything": object(),
    }

    changed = Sample().but(**changes)

    assert all(getattr(changed, name) is value for name, value in changes.items())
