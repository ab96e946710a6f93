"""What "done" means for a task: a charter of criteria, and a report with a verdict on each."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt, StringConstraints

from a2d2.domain.value import Value

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Paragraph = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
Progress = Literal["planned", "in-progress", "review", "blocked", "done"]

CRITERIA_LIMIT = 20


class Charter(Value):
    version: int
    goal: str
    spec: str
    criteria: tuple[str, ...]


class Verdict(Value):
    criterion: PositiveInt
    passed: bool
    evidence: Paragraph = ""


class Block(Value):
    """One requirement, which may be a subtask's to meet."""

    id: Annotated[str, Field(min_length=1, max_length=40)]
    title: Line
    description: Paragraph = ""
    status: Progress = "planned"
    evidence: Paragraph = ""
    subtask: PositiveInt | None = None


class Criterion(Value):
    number: int
    text: str
    passed: bool | None = None
    evidence: str = ""

    @property
    def met(self) -> bool:
        return bool(self.passed and self.evidence)


class Acceptance(Value):
    """The charter and the verdicts that the model has recorded."""

    charter: Charter | None = None
    approved: Charter | None = None
    """The last charter that was part of an approved review."""
    verdicts: tuple[Verdict, ...] = ()
    """The verdicts on the current charter only."""
    status: Progress = "planned"
    summary: str = ""
    next_step: str = ""
    blockers: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()

    @property
    def criteria(self) -> list[Criterion]:
        verdicts = {each.criterion: each.model_dump(exclude={"criterion"}) for each in self.verdicts}
        texts = self.charter.criteria if self.charter else ()
        return [Criterion(number=n, text=text, **verdicts.get(n, {})) for n, text in enumerate(texts, start=1)]

    def organized(self, goal: str, spec: str, criteria: tuple[str, ...]) -> "Acceptance":
        """Sets the charter. A changed one is a new version, with no verdicts yet."""
        charter = Charter(version=self.charter.version if self.charter else 0, goal=goal, spec=spec, criteria=criteria)
        return (
            self if charter == self.charter else self.but(charter=charter.but(version=charter.version + 1), verdicts=())
        )

    def judged(self, verdicts: tuple[Verdict, ...], blocks: tuple[Block, ...]) -> "Acceptance":
        """Records verdicts and blocks. Each replaces the earlier one for the same item, and the others are kept."""
        return self.but(
            verdicts=tuple({each.criterion: each for each in (*self.verdicts, *verdicts)}.values()),
            blocks=tuple({each.id: each for each in (*self.blocks, *blocks)}.values()),
        )
