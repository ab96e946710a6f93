"""What trying a recipe on the untouched base showed, and whether one recipe did better than another."""

from a2d2.domain.environment.checks import CheckResult
from a2d2.domain.value import Value

SHARE_OF_TESTS_KEPT = 0.9


class Proof(Value):
    setup_failure: str | None = None
    result: CheckResult | None = None
    """None if set-up failed, or the check has not run."""

    @property
    def holds(self) -> bool:
        return self.result is not None and self.result.proves_recipe

    def beats(self, other: "Proof") -> bool:
        """A check that passes only because it runs fewer tests is no improvement."""
        return not self._narrower_than(other) and self._rank > other._rank

    def _narrower_than(self, other: "Proof") -> bool:
        passes, others = (each.result.passes if each.result else 0 for each in (self, other))
        return passes < SHARE_OF_TESTS_KEPT * others

    @property
    def _rank(self) -> tuple[bool, bool, int, int]:
        result = self.result
        passes, failed = (result.passes, len(result.failed)) if result else (0, 0)
        return self.setup_failure is None, self.holds, passes, -failed if passes else 0
