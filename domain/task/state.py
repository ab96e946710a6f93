"""A task workflow's whole state, as one value. `rules` changes it; `states` and `next_step` read it."""

from datetime import datetime, timedelta
from typing import Any, Literal, Self, TypeVar

from pydantic import Field

from a2d2.domain.environment.evidence import Evidence
from a2d2.domain.environment.state import Environment
from a2d2.domain.errors import BudgetLimit
from a2d2.domain.forge.pulls import Pull
from a2d2.domain.queue.slots import Slot
from a2d2.domain.task import older_values
from a2d2.domain.task.assignment import Assignment, Choices
from a2d2.domain.task.budgets import Totals
from a2d2.domain.task.children import SideConversation, Subtask
from a2d2.domain.task.commands import DeferredCommand
from a2d2.domain.task.followed_pulls import Fix, Followed, MergeCheck, Watched
from a2d2.domain.task.limits import Limits
from a2d2.domain.task.notifications import Kind, Notification
from a2d2.domain.task.older_values import Topic
from a2d2.domain.task.requests import Delivery, PendingAction
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.tally import Tally
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text
from a2d2.domain.value import Value

RULES_VERSION = 1
"""Rises when a rule changes which activities a history records, and no new field in its input shows that."""

RESPONSES_KEPT = 50
BOOKKEEPING = ("sync_at", "read_up_to", "outbox", "notifications_made", "resends", "closes_comments", "remind_after")

AnAction = TypeVar("AnAction", bound=Value)


class Input(Value):
    """A message for the model. It leaves the inbox only once a recorded reply has followed it."""

    id: str
    lazy_text: LazyText = Field(alias="phrase")
    by: str | None = None
    wakes: bool = True
    """Whether it starts a turn. An input that needs no work waits for the next turn, which saves a model call."""
    comment: int | None = None
    """The comment that it comes from."""
    topic: Topic | None = Field(default_factory=older_values.input_topic)
    """Set on inputs that a later one can replace, on a writer's words with no `by`, and on a refusal's reasons."""


class Conversation(Value):
    number: int = 1
    side: SideConversation | None = Field(default=None, alias="aside")
    """Set only in the copy of the task that a side conversation works on."""
    turn: int = 0
    """Rises with every activity that writes to the conversation, so a later one fences off an earlier one."""
    idle: bool = False
    """Its last turn ended with nothing asked, so a turn with no input would be an automatic one."""
    automatic_turns: int = 0
    progressed: bool = False


class Working(Value):
    """The turn under way."""

    automatic: bool
    yielding: bool = False


class Review(Value):
    id: str
    subject: Literal["switch", "rotation", "network", "ci", "setup", "check", "content", "duplicate"]
    to: str | None = None
    text: Stored | None = None
    document: str | None = None
    reopened: bool = False


Verdict = Literal["approved", "refused", "dismissed", "answered"]


class Decision(Value):
    """How a person closed a review or a question."""

    id: str
    verdict: Verdict
    by: str


class Wait(Value):
    on: Literal["human", "event"]
    reason: LazyText
    for_fixes: bool = Field(default_factory=older_values.wait_for_fixes)
    """Whether a fix round began the wait."""
    for_ci: bool = False
    """Whether that round had only failed CI to deal with, so that green CI ends the wait."""


class Delay(Value):
    """A rate limit or an outage. It holds back the workflow steps that need the outside world."""

    until: datetime
    cause: str
    total: bool = False
    """Whether it holds back every workflow step, because it stopped one that is normally exempt from delays."""
    own: bool = False
    """Whether the cause is the user's own daily budget, which they may raise and then resume."""


HandoffStep = Literal["prepare", "write", "review", "create", "take", "deliver"]
Cause = Literal["switch", "context", "overflow", "turns", "model", "person", "recovery", "fix", "clear", "import"]


class Handoff(Value):
    """A fresh conversation taking over from the main one."""

    cause: Cause
    steps: tuple[HandoffStep, ...]
    """The handoff's remaining steps."""
    source: int
    stage: Stage
    focus: str = ""
    text: Stored | None = None
    """The handoff, once it is final."""
    document: str | None = None

    @property
    def successor(self) -> int:
        return self.source + 1

    @property
    def asks_model(self) -> bool:
        return self.cause not in ("overflow", "recovery", "fix")


class Counters(Value):
    """Counts of consecutive failures, outages and stalls."""

    failures: int = 0
    outages: int = 0
    stalled_turns: int = 0
    stalled_rotations: int = 0


class Receipt(Value):
    id: str
    command: str
    outcome: Literal["accepted", "done", "refused"]
    note: LazyText
    side: str | None = Field(default=None, alias="aside")
    """The ID of the side conversation that answers the command."""
    noteworthy: bool = False
    """Whether its sender must read the note, because a bare "done" would mislead."""


class Ending(Value):
    state: Literal["done", "ended"]
    reason: LazyText
    summary: Stored | None = None
    by_person: bool = Field(default_factory=older_values.ended_by_person)


class Task(Value):
    assignment: Assignment
    title: str
    limits: Limits
    choices: Choices = Choices()
    totals_to_share: Totals | None = None
    """Set from a `resume` until the other tasks that share the budget have been told of it."""
    rules_version: int = 0
    """Below `RULES_VERSION` only while an older release's part of its history is replayed."""

    stage: Stage
    editing: Stage | None = None
    """The last editing stage that the task left. A fix round goes back there."""
    passed: tuple[str, ...] = ()
    approved: tuple[str, ...] = ()
    """The stages that a person has let it enter, the latest last."""
    conversation: Conversation = Conversation()
    working: Working | None = None
    handoff: Handoff | None = Field(default=None, alias="succession")
    predecessor: str | None = None
    """The imported conversation whose handoff the task's first conversation took."""

    inbox: tuple[Input, ...] = ()
    pending_actions: tuple[PendingAction, ...] = Field(default=(), alias="errands")
    deferred_commands: tuple[DeferredCommand, ...] = Field(default=(), alias="orders")
    side_conversations: tuple[SideConversation, ...] = Field(default=(), alias="asides")
    """The side conversations that have yet to answer."""
    subtasks: tuple[Subtask, ...] = ()

    review: Review | None = None
    duplicates: Stored | None = None
    """The open pull requests that addressed its issue when it started, until a person lets it go on anyway."""
    question: str | None = None
    decision: Decision | None = None
    """The latest."""
    wait: Wait | None = None
    delay: Delay | None = None
    pause: LazyText | None = None
    paused_by_person: bool = Field(default_factory=older_values.paused_by_person)
    block: LazyText | None = None
    spent_limit: BudgetLimit | None = Field(default_factory=older_values.spent_limit)
    """The limit that caused the block, if one did."""
    ending: Ending | None = None
    slot: Slot | None = None
    """None unless a queue limits it."""

    environment: Environment | None = None
    environment_stale: bool = False
    """Whether the environment has yet to be built, or something that it was built from has changed."""
    sandbox_up: bool = False
    """Whether the last turn left the sandbox running, which must stop when the task waits."""
    set_up: bool = False
    base_commit: str
    kept: str
    """The only commit that is ever checked or pushed."""
    settled: bool = False
    """Whether the work tree is known to be as `kept` has it."""
    pushed: str | None = None
    merged: str | None = None
    """What a pull request held when it merged and left the task with more to do."""
    tree: str | None = None
    """A fingerprint of the work tree as the last turn left it."""
    evidence: Evidence | None = None
    """What a2d2 found out about the tests of the last push."""
    cautions: tuple[str, ...] = ()
    """The IDs of what a delivery was refused for once, and is not refused for again."""
    approved_concerns: tuple[str, ...] = ()
    clone_kept: bool = False
    """Whether the task is done and still has its clone, which holds work that was never pushed."""

    watched: Watched | None = None
    followed: tuple[Followed, ...] = ()
    fix: Fix = Fix()
    merge_check: MergeCheck | None = None
    remind_after: timedelta | None = None
    """How long a green pull request waits before its reviewers are reminded. Each forge sync brings the setting."""
    reminded_of: int | None = None
    """The pull request whose reviewers have had their reminder."""
    issue_open: bool = True
    read_up_to: dict[int, int] = {}
    """The ID of the last comment handled, by the number of its issue or pull request."""
    sync_at: datetime | None = Field(default=None, alias="look_at")
    """When to read the forge next. None waits for a wake-up from the repository's watch."""
    outbox: tuple[Notification, ...] = ()
    invitations: dict[Kind, str] = {}
    """The IDs of the notifications that still ask people for something."""
    closes_comments: bool = False
    """Set by the first result of sending notifications. 0.1.0 closed no comment, and its histories must replay."""
    forge_error: str | None = None
    post_error: str | None = None
    relay_error: str | None = None

    counters: Counters = Counters()
    tally: Tally | None = None
    """None for a task that 0.1.0 began."""
    last_error: str | None = None
    receipts: tuple[Receipt, ...] = ()
    seen: tuple[str, ...] = ()
    """IDs of recent commands. Temporal's own deduplication does not survive continue-as-new."""
    inputs_made: int = 0
    reviews_made: int = 0
    questions_made: int = 0
    """This and `reviews_made` count over all the issue's runs, so that no ID is used twice."""
    reviews_before: int = 0
    """How many of the reviews belong to earlier runs."""
    notifications_made: int = Field(default=0, alias="notices_made")
    side_conversations_made: int = Field(default=0, alias="asides_made")
    commands_received: int = Field(default=0, alias="commands_heard")
    times_settled: int = Field(default=0, alias="stages_left")
    """How often its work tree has been kept or stashed, at the end of a stage or at a delivery."""
    resends: int = 0
    """How often its machine did not answer, so that its activities had to be sent anew."""

    @property
    def conversation_id(self) -> str:
        side = self.conversation.side
        return self.assignment.conversation_id(side.name if side else self.conversation.number)

    @property
    def side(self) -> SideConversation:
        assert self.conversation.side, "only a side conversation's copy of the task has one"
        return self.conversation.side

    @property
    def on_a_copy(self) -> bool:
        """Whether it works in a throwaway copy of the clone."""
        return self.conversation.side is not None and not self.conversation.side.edits

    @property
    def pull(self) -> Pull | None:
        return self.watched.pull if self.watched else None

    @property
    def open_pull(self) -> Pull | None:
        return self.pull if self.pull and self.pull.state == "open" else None

    @property
    def pushing(self) -> bool:
        return any(isinstance(action, Delivery) and action.step == "push" for action in self.pending_actions)

    @property
    def outstanding(self) -> bool:
        """Whether an event is still expected, from a pull request, a subagent or a subtask."""
        return self.open_pull is not None or any(each.is_open for each in self.followed) or self.helped

    @property
    def helped(self) -> bool:
        """Whether the result of a subagent or a subtask is still to come."""
        return any(each.kind == "subagent" for each in self.side_conversations) or not all(
            each.absorbed for each in self.subtasks
        )

    @property
    def question_id(self) -> str | None:
        return f"q{self.questions_made}" if self.question else None

    @property
    def budget_stop(self) -> BudgetLimit | None:
        """The limit on spending that has stopped the task, if one has."""
        if self.block:
            return self.spent_limit
        return "daily" if self.delay and self.delay.own else None

    @property
    def human_wait(self) -> Wait | None:
        return self.wait if self.wait and self.wait.on == "human" else None

    @property
    def editing_subagent(self) -> SideConversation | None:
        """The subagent that has the clone to itself. Others that edit wait their turn."""
        return next((side for side in self.side_conversations if side.edits), None)

    @property
    def lacks_slot(self) -> bool:
        return self.slot is not None and not self.slot.granted

    @property
    def unread(self) -> bool:
        """Whether a person has said something that the model has not seen."""
        return any(item.by for item in self.inbox)

    @property
    def woken(self) -> bool:
        """Whether the inbox holds something that is worth a turn."""
        return any(item.wakes for item in self.inbox)

    def looks_like(self, other: "Task") -> bool:
        """Whether two tasks differ only in the reconcilers' bookkeeping, which is never published."""
        return self.but(**{name: getattr(other, name) for name in BOOKKEEPING}) == other

    def tell(
        self, lazy_text: LazyText, *, by: str | None = None, wakes: bool = True, topic: Topic | None = None
    ) -> Self:
        """Puts an input in the inbox. One that wakes the model ends a wait for events."""
        kind = self.conversation.side.id if self.conversation.side else "input"  # a fork has its source's IDs too
        item = Input(id=f"{kind}-{self.inputs_made + 1}", lazy_text=lazy_text, by=by, wakes=wakes, topic=topic)
        wait = None if wakes and self.wait and self.wait.on == "event" else self.wait
        return self.but(inbox=(*self.inbox, item), inputs_made=self.inputs_made + 1, wait=wait)

    def queue_notification(self, notification: Notification) -> Self:
        """Puts a notification in the outbox. During an outage only the newest responses and closings are kept."""
        others = [each for each in self.outbox if each.id != notification.id]
        stale = [each for each in others if each.kind in ("response", "closed")][:-RESPONSES_KEPT]
        outbox = (*(each for each in others if each not in stale), notification)
        return self.but(outbox=outbox, notifications_made=self.notifications_made + 1)

    def following(self, earlier: "Task") -> Self:
        """Numbers its reviews and questions on from those of the issue's last run."""
        reviews = earlier.reviews_made
        return self.but(reviews_made=reviews, reviews_before=reviews, questions_made=earlier.questions_made)

    def with_base(self, branch: str) -> Self:
        return self.but(assignment=self.assignment.but(base=branch))

    def with_pause(self, reason: LazyText | None, *, by_person: bool = False) -> Self:
        return self.but(pause=reason, paused_by_person=by_person)

    def interrupted(self) -> Self:
        """Asks the turn under way, if any, to stop before its next model request."""
        return self.but(working=self.working.but(yielding=True)) if self.working else self

    def awaiting_events(self) -> Self:
        pull = self.open_pull
        reason = lazy_text("reason.wait_pull", number=pull.number) if pull else lazy_text("reason.wait_others")
        return self.but(wait=Wait(on="event", reason=reason))

    def action(self, kind: type[AnAction]) -> AnAction:
        """Returns the current pending action, for a workflow step that runs only when it is of this kind."""
        action = self.pending_actions[0]
        assert isinstance(action, kind)
        return action

    def with_action(self, action: PendingAction) -> Self:
        """Replaces the current pending action, usually with its next step."""
        return self.but(pending_actions=(action, *self.pending_actions[1:]))

    def without_action(self) -> Self:
        return self.but(pending_actions=self.pending_actions[1:])

    def with_side(self, id: str | None, **changes: Any) -> Self:
        """Updates a side conversation, unless it has already answered."""
        return self.but(
            side_conversations=tuple(each.but(**changes) if each.id == id else each for each in self.side_conversations)
        )

    def with_review(self, review: Review) -> Self:
        """Opens a review under an ID that no earlier one had."""
        return self.but(review=review.but(id=f"r{self.reviews_made + 1}"), reviews_made=self.reviews_made + 1)
