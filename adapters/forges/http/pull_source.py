"""The part of a pull request's reply that says where its commits come from."""

from pydantic import AliasChoices, Field

from a2d2.adapters.forges.http import schemas
from a2d2.domain.value import Value


class Holder(Value):
    id: int
    name: str
    owner: schemas.User


class End(Value):
    ref: str
    repo: Holder | None
    """None once a fork is deleted."""


class Ends(Value):
    head: End
    base: End
    takes_edits: bool = Field(False, validation_alias=AliasChoices("maintainer_can_modify", "allow_maintainer_edit"))
    """Whether its author lets the base's writers push to the branch in the fork."""
