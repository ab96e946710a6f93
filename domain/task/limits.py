"""Apart from the task's state, so that reading the settings does not import all of that."""

from a2d2.domain.value import Value


class Limits(Value):
    """The settings that the rules need. Each turn brings the current ones."""

    max_failures: int
    max_auto_turns: int
    max_fix_rounds: int
