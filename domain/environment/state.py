"""What a task knows of its environment. The environment itself is in its machine's cache."""

from datetime import datetime

from a2d2.domain.environment.recipe import Recipe, digest
from a2d2.domain.text.lazy_text import LazyText, Stored
from a2d2.domain.value import Value


class BaseResult(Value):
    """The check's result on the untouched base."""

    check_id: str
    passed: bool
    report: Stored | LazyText
    """The result in words for the model, with the end of the output."""
    needs_repair: bool = False
    """It shows that the recipe may be wrong, and a model has yet to look at that."""


class Environment(Value):
    recipe: Recipe
    key: str
    """The name of its build in the cache."""
    commit: str
    """The base that it was made for."""
    settings: str
    """A digest of the settings that it was made from."""
    found: str | None = None
    """A digest of the recipe that the rules found. None if the settings give the recipe."""
    by_model: bool = False
    base: BaseResult | None = None
    """The latest, which may be of an earlier base or recipe."""
    wait_until: datetime | None = None
    """Until then the first turn waits for the result on the base."""

    @property
    def check_id(self) -> str:
        return digest(self.key, self.recipe.digest, self.commit)

    @property
    def current_base(self) -> BaseResult | None:
        return self.base if self.base and self.base.check_id == self.check_id else None

    @property
    def base_unchecked(self) -> bool:
        return bool(self.recipe.check) and self.current_base is None
