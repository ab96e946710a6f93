"""A task's children: its side conversations, and the subtasks that work on its sub-issues."""

from typing import Literal

from a2d2.domain.task.stages import Stage
from a2d2.domain.text.lazy_text import LazyText
from a2d2.domain.value import Value

ChildSignal = Literal["launch", "pause", "resume", "end"]

SUBAGENT_PREFIX = "sub-"
"""The start of a subagent's ID. The number of the conversation that dispatched it follows, then a dash."""


class SideConversation(Value):
    """A conversation beside the main one."""

    id: str
    kind: Literal["reply", "subagent", "consult"]
    prompt: LazyText
    fork_of: int | None = None
    """The conversation whose history a reply or a consult starts from."""
    thread: int | None = None
    """Where a reply is posted, if it was asked for in a comment."""
    stage: Stage | None = None
    """A subagent's stage, which gives it its role."""
    edits: bool = False
    """Whether it has the task's clone to itself, rather than a throwaway copy."""
    issue: int | None = None
    """The issue that it reads, if not the task's."""
    continues: str | None = None
    """The earlier subagent whose conversation it goes on with."""
    told: ChildSignal | None = None
    """The last signal that was sent to its workflow."""
    holdup: LazyText | None = None
    """The rate limit or the outage that it waits out."""

    @property
    def name(self) -> str:
        """The name of its conversation."""
        return self.continues or self.id


class Subtask(Value):
    number: int
    title: str = ""
    state: Literal["open", "done", "ended"] = "open"
    summary: str = ""
    absorbed: bool = False
    """Whether the parent has fetched the base since this subtask finished, and its model has been told."""
