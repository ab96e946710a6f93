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
        """Whether its recipe should replace the other's. It must show that tests pass, and not by running fewer."""
        runs_tests = self.holds or self._passes > 0
        return runs_tests and self._passes >= SHARE_OF_TESTS_KEPT * other._passes and self._rank > other._rank

    @property
    def _passes(self) -> int:
        return self.result.passes if self.result else 0

    @property
    def _rank(self) -> tuple[bool, int, int]:
        return self.holds, self._passes, -len(self.result.failed) if self.result else 0
