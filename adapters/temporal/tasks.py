"""The client API for tasks: starting one, reading it and sending it commands. Nothing here prints."""

import asyncio
import getpass
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from uuid import uuid4

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.images import BadImage
from a2d2.adapters.journal.reporting import Total, read_replaced_usd, read_total
from a2d2.adapters.temporal.approvals import require_approvable
from a2d2.adapters.temporal.receipts import POLL_SECONDS, Progress, wait_for_effect
from a2d2.adapters.temporal.runs import Runs
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.machine import machine_name
from a2d2.config.projects import project_folder
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.config.wording import load_wording
from a2d2.domain.environment.setup_log import SETUP_LOG, SetupLog
from a2d2.domain.errors import NotFound, Problem, Unavailable, Unconfirmed
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.watches import CommandWatch
from a2d2.domain.task.advice import Advice, Suggestion, every_move, suggestion
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.budgets import midnights
from a2d2.domain.task.commands import (
    TEXT_LIMIT,
    Approve,
    Command,
    Dismiss,
    Recover,
    Reject,
    Resume,
    Rotate,
    Say,
    SwitchStage,
)
from a2d2.domain.task.effects import has_taken_effect, is_stuck, was_in_vain
from a2d2.domain.task.rules import side_conversations
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import PreflightResult, ReceiptStatus, ReviewStatus, Status
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.transcript import Entry
from a2d2.domain.value import Value

if TYPE_CHECKING:
    from a2d2.adapters.journal.journal import Journal

OUTAGE_POLL_SECONDS = 1
CLOSING_SECONDS = 30


class Start(Value):
    status: Status
    created: bool
    """False if the task was there already."""
    warnings: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """The environment variables that hold the credentials it will use."""


class Sent(Value):
    id: str
    progress: Progress | Literal["unconfirmed"]
    """Unconfirmed if Temporal did not answer in time. The command may take effect all the same."""
    note: str
    status: Status
    side: str | None = None
    """The ID of the side conversation that answers the command, if one does."""
    kept: bool = False
    """Whether the main conversation gets the message too, whatever becomes of the side conversation."""


class Refused(Problem):
    """The command was refused, by the task or before it was sent."""


class Tasks:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home = home
        self.settings = settings
        self._runs = Runs(home, settings)

    @cached_property
    def _journal(self) -> "Journal":
        from a2d2.adapters.journal.journal import Journal  # slow to import, so `statuses` has Temporal list meanwhile

        return Journal.open(self.home, self.settings)

    @cached_property
    def _machine(self) -> str:
        return machine_name(self.home, self.settings)

    async def start(self, start_request: StartRequest) -> Start:
        """Runs the task's preflight, then starts it. A task that exists is left as it is, unless `again` is set."""
        ref = start_request.ref
        if earlier := await self.find(ref):
            if not start_request.again:
                return Start(status=earlier, created=False)
            await self._wait_until_closed(earlier)
        preflight_result = await self.preflight(start_request)
        created = await self._runs.begin(preflight_result, again=start_request.again)
        status = await self.status(ref)
        return Start(
            status=status, created=created, warnings=preflight_result.warnings, variables=preflight_result.variables
        )

    async def preflight(self, start_request: StartRequest) -> PreflightResult:
        """Has a worker check that the task can start, and raises if it cannot."""
        if start_request.ref.repository.traits.is_checkout:
            start_request = start_request.but(machine=self._machine)
        preflight_result = await self._runs.preflight(start_request)
        if preflight_result.refusal:
            raise preflight_result.refusal.error()
        return preflight_result

    async def watch(self, repository: Repository, path: str | None) -> None:
        """Enables comment commands on the repository's issues, for tasks that get this PATH. None disables them."""
        if path is not None:
            async with open_forge(repository, self.settings, Secrets(self.home)) as forge:
                await forge.facts()  # a wrong name or token should fail now, not silently later
        command_watch = None if path is None else CommandWatch(since=datetime.now(UTC), path=path)
        await self._runs.watch_commands(repository, command_watch)

    async def find(self, ref: IssueRef) -> Status | None:
        return await self.find_by_id(ref.workflow_id)

    async def find_by_id(self, workflow_id: str) -> Status | None:
        status = await self._runs.status(workflow_id)
        status = status or await asyncio.to_thread(self._journal.last_status, workflow_id)
        return (await asyncio.to_thread(self._refreshed, [status]))[0] if status else None

    async def status(self, ref: IssueRef) -> Status:
        if status := await self.find(ref):
            return status
        raise NotFound(f"There is no task for {ref}. List the tasks with `a2d2 status`, or start it: a2d2 start {ref}")

    async def status_through_outages(self, ref: IssueRef) -> Status:
        """Reads the status, retrying while Temporal is unavailable, so that a wait survives a restart."""
        while True:
            with suppress(Unavailable):
                return await self.status(ref)
            await asyncio.sleep(OUTAGE_POLL_SECONDS)

    async def statuses(self) -> list[Status]:
        """Lists all tasks: those that need a person first, those that are over last, otherwise the newest first."""
        current, saved = await asyncio.gather(
            self._runs.statuses(), asyncio.to_thread(lambda: self._journal.last_statuses())
        )
        statuses = list({status.workflow_id: status for status in (*saved, *current)}.values())
        statuses.sort(key=lambda status: status.assignment.started_at, reverse=True)
        statuses.sort(key=lambda status: (not status.state.needs_person, status.state.over))
        return await asyncio.to_thread(self._refreshed, statuses)

    def total_spend(self) -> tuple[Total, float]:
        """The spend of all runs, and the dollars of those that `start --again` has replaced."""
        return read_total(self._journal.database), read_replaced_usd(self._journal.database)

    async def usd_today(self) -> float:
        return await asyncio.to_thread(self._journal.usd_since, midnights(datetime.now(UTC))[0])

    async def wait(self, status: Status, condition: Callable[[Status], object], seconds: float | None = None) -> Status:
        """Reads the task anew until the condition holds, the task is over, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (condition(status) or status.state.over):
                    await asyncio.sleep(POLL_SECONDS)
                    status = await self.status_through_outages(status.assignment.ref)
        return status

    async def entries(self, status: Status, conversation: int | str, after: int = 0) -> list[Entry]:
        """Reads the transcript of the main conversation with that number, or of the subagent with that ID."""
        conversation_id = status.assignment.conversation_id(conversation)
        return await asyncio.to_thread(self._journal.entries, conversation_id, after)

    async def text(self, status: Status, stored: Stored) -> str:
        return await asyncio.to_thread(self._journal.text, status.assignment.id, stored)

    async def setup_log(self, status: Status) -> SetupLog:
        stored = await asyncio.to_thread(self._journal.find, status.assignment.id, SETUP_LOG)
        return SetupLog.model_validate_json(stored or "{}")

    def is_here(self, status: Status) -> bool:
        """Whether this machine has the task's clone and documents."""
        return not status.assignment.movable or status.assignment.machine == self._machine

    def require_here(self, status: Status, what: str) -> None:
        if not self.is_here(status):
            raise Refused(f"{what} is on the machine {status.assignment.machine}. Do this there.")

    async def under_review(self, status: Status, review: ReviewStatus) -> str:
        """Reads the text under review, with a person's edits. On another machine it is as of the last checkpoint."""
        if review.document and self.is_here(status):
            with suppress(FileNotFoundError):
                return Path(review.document).read_text(encoding="utf-8-sig", errors="replace")
        elif review.document:
            from a2d2.adapters.journal.checkpoints import Checkpoints

            checkpoint = await asyncio.to_thread(Checkpoints(self._journal, status.assignment.id).latest)
            relative = Path(review.document).relative_to(Path(status.document).parents[1]).as_posix()
            if checkpoint and relative in checkpoint.documents:
                return checkpoint.documents[relative]
        return await self.text(status, review.text) if review.text else ""

    def attach(self, data: bytes, name: str) -> str:
        """Stores an image, and returns the tag that shows it in a command's text."""
        from a2d2.adapters.journal.images import store_image

        try:
            return store_image(self._journal, data, name)
        except BadImage as fault:
            raise Problem(f"{name or 'The file'} cannot be attached: {fault}.") from None

    async def send(self, seen: Status, command: Command) -> Sent:
        """Signals the task and waits a while for the effect.

        The command counts only for the run, review and question in `seen`, unless it names its own.
        """
        command = _prepared(seen, command)
        if seen.state.over:
            return await self.ask_afterwards(seen, command)
        if seen.review and _approves(command, seen.review) and self.is_here(seen):
            await self._require_approvable(seen, seen.review)
        try:
            await self._runs.signal(seen.workflow_id, command)
        except Unconfirmed:
            return Sent(id=command.id, progress="unconfirmed", note="", status=seen)
        except NotFound:
            raise _over(await self.status(seen.assignment.ref)) from None
        status = seen

        async def read_progress() -> Progress:
            nonlocal status
            status = await self.status_through_outages(seen.assignment.ref)
            return "done" if status.state.over else _progress(command, seen, status)

        await wait_for_effect(read_progress)
        return _outcome(command, seen, status)

    async def _require_approvable(self, status: Status, review: ReviewStatus) -> None:
        proposed = await self.text(status, review.text) if review.text else None
        try:
            await asyncio.to_thread(require_approvable, status, review, proposed)
        except Problem as problem:
            raise Refused(f"Nothing was approved, and the review is still open. {problem}") from None

    async def side_reply(self, sent: Sent) -> str:
        """Waits for the reply to a message. If there is none but the message is kept, says so instead of raising."""
        assert sent.side, "only a message that has a side conversation gets a reply"
        try:
            return await self.answer(sent.status, sent.side)
        except Problem as problem:
            if not sent.kept:
                raise
            return f"{problem}\nYour message is kept all the same, and the model reads it when the task goes on."

    async def answer(self, status: Status, side: str) -> str:
        """Waits for the model's answer in a side conversation."""
        answer = await self._runs.answer(status.assignment.side_workflow_id(side))
        if answer.text is None:
            raise Problem(f"The model could not answer. {answer.failure}")
        return await self.text(status, answer.text)

    def _refreshed(self, statuses: list[Status]) -> list[Status]:
        """Updates the statuses' live figures and their paths: the home may have moved since they were published."""
        folder_of = cache(partial(project_folder, self.home))
        moved = (
            status.moved(self.home.workspaces, folder_of(status.assignment.ref.repository))
            for status in self._journal.live(statuses)
        )
        return [status if self.is_here(status) else status.but(workspace=None) for status in moved]

    async def consult(self, status: Status) -> Advice:
        """Asks a model what to do next. The task is charged for the call, and is otherwise unchanged."""
        task = await self._running_task(status)
        side = side_conversations.consult_on(task, f"consult-{uuid4().hex[:8]}")
        await self._runs.begin_side_conversation(side_conversations.task_of(task, side))
        return Advice.model_validate_json(await self.answer(status, side.id))

    async def moves(self, status: Status) -> list[Suggestion]:
        """Every move that a consult could suggest, with no model call."""
        task = await self._running_task(status)
        project = project_folder(self.home, status.assignment.ref.repository)
        settings, _ = current_settings(self.home, project)
        word = load_wording(self.home, project, settings.language, ref=status.ref)
        return [suggestion(task, move, settings.stages, word.fill) for move in every_move(task.stage, settings.stages)]

    async def _running_task(self, status: Status) -> Task:
        if status.state.over:
            raise _over(status)
        task = await asyncio.to_thread(self._journal.last_task, status.workflow_id)
        if not (task and task.set_up and task.assignment.id == status.assignment.id):
            raise Refused(f"The task has no conversation yet. See where it stands: a2d2 status {status.ref}")
        return task

    async def ask_afterwards(
        self, seen: Status, command: Command, *, comment: int | None = None, thread: int | None = None
    ) -> Sent:
        """Answers a message to a finished task in a side conversation, since no workflow is left to signal.

        A comment is answered on its thread, and only once.
        """
        task = await asyncio.to_thread(self._journal.last_task, seen.workflow_id)
        if not (isinstance(command, Say) and command.text.strip() and task and task.set_up):
            raise _over(seen)
        if (command.conversation or 0) > task.conversation.number:
            raise Refused(f"There is no conversation {command.conversation}. The latest is {task.conversation.number}.")
        side = side_conversations.reply_to(task, command, f"reply-to-{comment or uuid4().hex[:8]}").but(thread=thread)
        await self._runs.begin_side_conversation(side_conversations.task_of(task, side))
        note = f"The task is over ({seen.state}), so the model answers on the side."
        return Sent(id=command.id, progress="done", note=note, status=seen, side=side.id)

    async def _wait_until_closed(self, earlier: Status) -> None:
        """Waits for the last run's workflow to close. A task reports that it is over before it has cleaned up."""
        if not earlier.state.over:
            raise Refused(
                f"{earlier.ref} is not over, so it cannot be run again. Follow it with `a2d2 start {earlier.ref}`, "
                f"or end it first: a2d2 end {earlier.ref}"
            )
        deadline = time.monotonic() + CLOSING_SECONDS
        while await self._runs.is_open(earlier.workflow_id):
            if time.monotonic() >= deadline:
                raise Refused(f"The last run of {earlier.ref} is still tidying up. Try again in a minute.")
            await asyncio.sleep(POLL_SECONDS)


def _prepared(seen: Status, command: Command) -> Command:
    if seen.state.over and not isinstance(command, Say):
        raise _over(seen)
    if len(command.text) > TEXT_LIMIT:
        raise Refused(f"That text has {len(command.text):,} characters, and the limit is {TEXT_LIMIT:,}. Shorten it.")
    command = _bound(seen, command)
    if command.run != seen.assignment.run:
        raise Refused(f"That was meant for another run of the task. See where this one stands: a2d2 status {seen.ref}")
    if isinstance(command, Approve | Reject | Dismiss) and not command.review:
        cause = "That names no review" if seen.review else "No review is open"
        raise Refused(f"{cause}. See where the task stands: a2d2 status {seen.ref}")
    by = command.by if "by" in command.model_fields_set else getpass.getuser()
    text = command.text.encode(errors="replace").decode()  # an argument in another encoding has lone surrogates
    return command.but(id=command.id or uuid4().hex, by=by, text=text)


def _bound(seen: Status, command: Command) -> Command:
    """Fills in what the sender saw. Left open, it would be whatever is there when a worker gets to the command."""
    if command.review is None:
        command = command.but(review=seen.review.id if seen.review else "")
    # A status that 0.1.0 published has a question without an ID.
    if command.question is None and (seen.question_id or not seen.question):
        command = command.but(question=seen.question_id or "")
    return command.but(run=command.run or seen.assignment.run)


def _approves(command: Command, review: ReviewStatus) -> bool:
    names_its_stage = isinstance(command, SwitchStage) and command.name == review.to
    return command.review == review.id and (isinstance(command, Approve) or names_its_stage)


def _outcome(command: Command, seen: Status, status: Status) -> Sent:
    """Reports what became of a command, by the status after it. Raises if nothing did."""
    receipt, progress = _receipt(status, command), _progress(command, seen, status)
    if receipt and receipt.outcome == "refused":
        raise Refused(receipt.note)
    if status.state.over and progress != "done":
        raise _over(status)
    if receipt is None:
        return Sent(id=command.id, progress=progress, note="", status=status)
    if was_in_vain(command, seen, status):
        words = "\nYour message is kept until it goes on." if command.text.strip() else ""
        budget = f"{receipt.note}\n" if isinstance(command, Resume) and command.totals.given else ""
        raise Refused(f"{budget}The task tried again, and is still stopped. {status.reason}{words}")
    note = receipt.note
    if progress == "accepted":
        note = f"{note}\nIt is trying again, with no result yet." if isinstance(command, Resume) else ""
    elif is_stuck(status) and isinstance(command, Resume | SwitchStage | Rotate | Recover):
        note = f"{note}\nThe task is stopped. {status.reason}"
    kept = isinstance(command, Say) and not command.aside and command.conversation in (None, status.conversation.number)
    return Sent(id=command.id, progress=progress, note=note, status=status, side=receipt.side, kept=kept)


def _receipt(status: Status, command: Command) -> ReceiptStatus | None:
    return next((receipt for receipt in status.receipts if receipt.id == command.id), None)


def _progress(command: Command, seen: Status, status: Status) -> Progress:
    receipt = _receipt(status, command)
    if receipt is None or receipt.outcome == "accepted":
        return "accepted" if receipt else "saved"
    return "done" if receipt.outcome == "refused" or has_taken_effect(command, seen, status) else "accepted"


def _over(status: Status) -> Refused:
    return Refused(f"The task is over ({status.state}). To start it afresh: a2d2 start {status.ref} --again")
