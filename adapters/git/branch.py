"""The branch that a clone is on."""

from typing import Self

from a2d2.adapters.git.identity import Identity
from a2d2.domain.task.assignment import Assignment
from a2d2.domain.value import Value


class Branch(Value):
    name: str
    base: str
    author: Identity

    @classmethod
    def of(cls, assignment: Assignment) -> Self:
        author = Identity(name=assignment.author_name, email=assignment.author_email)
        return cls(name=assignment.branch, base=assignment.base, author=author)
