"""A stage: one named phase of a task, with who works in it and what they may do."""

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
