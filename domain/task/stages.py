"""A stage: one named phase of a task, with who works in it and what they may do."""

from collections.abc import Iterable
from typing import Literal

from pydantic import ConfigDict, Field

from a2d2.domain.value import Value

Role = Literal["ceo", "engineer", "reviewer"]
ReviewRule = Literal["always", "once", "never"]


class Stage(Value):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=r"^[a-z][a-z0-9_-]*$")
    instruction: str = Field(min_length=1)
    summary: str = ""
    """One line that tells people and the model what the stage is for."""
    role: Role = "ceo"
    review: ReviewRule = "always"
    """When a person must approve a switch to it; `once` is until the first approval in a task."""
    edits: bool = True
    """Whether changes made in it are kept."""
    delivers: bool = True
    """Whether it may open the pull request."""
    on_road: bool = True
    """False for an optional stage, which a task's progress shows only once it is entered."""

    def can_deliver(self, has_pull: bool) -> bool:
        """Whether the stage may deliver. Once the pull request exists, any stage that edits may update it."""
        return self.delivers or (has_pull and self.edits)


def stages_to_offer(current: Stage, stages: Iterable[Stage]) -> list[Stage]:
    """The other stages that a model is told of: those on the road, and the detours of its own role."""
    return [each for each in stages if each.name != current.name and (each.on_road or each.role == current.role)]
