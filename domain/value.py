"""The base of everything that crosses a boundary."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """A frozen model. Stored copies outlive the code that wrote them, so a new field needs a default."""

    # Most commands use few of these models; building their validators on first use keeps start-up short.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: object) -> Self:
        """A copy with some fields changed."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise AttributeError(f"{type(self).__name__} has no field {min(unknown)}")
        return self.model_copy(update=changes)
