"""The panel's routes for steering a task. Each command is the signal of the same name."""

import asyncio
import json
from typing import Annotated, Any, get_args

from fastapi import Header
from pydantic import ConfigDict, create_model

from a2d2.adapters.temporal.tasks import Refused, Sent, Tasks
from a2d2.domain.errors import Problem, Unconfirmed
from a2d2.domain.task.advice import Advice
from a2d2.domain.task.commands import COMMANDS, Command, parse_command
from a2d2.domain.value import Value
from a2d2.interfaces.formatting import acknowledgement
from a2d2.interfaces.panel.hints import with_buttons
from a2d2.interfaces.panel.rendering import task_url
from a2d2.interfaces.panel.routing import Emptied, Notice, Router
from a2d2.interfaces.panel.submissions import SUBMISSION_HEADER
from a2d2.interfaces.panel.task.address import TASK, Address, Addressed
from a2d2.interfaces.panel.task.editing import Draft, is_edited, read_draft, restore_draft, save_draft
from a2d2.interfaces.panel.task.focus import focus_stacks

router = Router()


def _option_fields() -> dict[str, Any]:
    """Returns a form field for each option of any command. Limits are left to `parse_command`; `by` is not offered."""
    fields = {name: field for kind in COMMANDS.values() for name, field in kind.model_fields.items()}
    del fields["command"], fields["by"]
    return {name: (_bare_type(field.annotation) | None, None) for name, field in fields.items()}


def _bare_type(annotation: Any) -> Any:
    """Strips `| None` and `Annotated` from a type."""
    return _bare_type(get_args(annotation)[0]) if get_args(annotation) else annotation


Options = create_model("Options", __base__=Value, **_option_fields())


class Request(Options):
    """A command with its options, as for its signal. A decision may bring an edit of the file under review."""

    model_config = ConfigDict(extra="forbid")

    command: str
    document: str | None = None
    revision: str | None = None
    """The revision of the draft from which `document` was edited."""

    def signal(self, emptied: list[str], id: str) -> Command:
        """The command to send. An empty review or question says that the page showed none."""
        fields = self.model_dump(exclude={"command", "document", "revision"}, exclude_none=True)
        empty = {name: "" for name in emptied if name in ("review", "question", "text")}
        signal = parse_command(self.command, [json.dumps({"id": id} | empty | fields).encode()])
        if self.command == "approve" and self.revision and not (self.document or "").strip():
            raise Refused("The document is empty. Write it, or discard your edits.")
        edited = self.revision and is_edited(self.document or "", self.revision)
        if self.command == "reject" and "text" in signal.model_fields_set and not (signal.text.strip() or edited):
            raise Refused("Write what to change first. To refuse it without feedback, choose Dismiss.")
        return signal


class SideReply(Value):
    question: str
    text: str
    path: str
    """The page that shows its conversation."""


class Outcome(Notice):
    reply: SideReply | None = None


class Consult(Value):
    advice: Advice
    commands: str
    """Where to post a suggestion's signal."""
    run: int
    review: str
    question: str
    """This, `run` and `review` go with the signal, which then counts only for what the advice was given on."""


class Conclusion(Value):
    text: str


@router.page(f"{TASK}/draft", "task/draft.html")
async def draft(address: Addressed, review: str) -> Draft:
    """Returns the file under that review, for editing."""
    return await asyncio.to_thread(read_draft, await address.status(), review)


@router.action(f"{TASK}/commands", "task/outcome.html")
async def command(
    address: Addressed, form: Request, emptied: Emptied, key: Annotated[str, Header(alias=SUBMISSION_HEADER)] = ""
) -> Outcome:
    """Sends a command. Returns once it has taken effect, or says how far it got."""
    signal = form.signal(emptied, id=key)
    sent = await _send(address, signal, form)
    if key and sent.progress == "unconfirmed":  # only after an error does the browser keep the text and the key
        raise Unconfirmed("Temporal did not answer in time. You can safely send the same again: it counts once.")
    outcome = await _outcome(address.tasks, sent, signal)
    return outcome.but(text=with_buttons(outcome.text, on_task_page=True))


async def _send(address: Address, signal: Command, form: Request) -> Sent:
    tasks, status, document = address.tasks, await address.status(), form.document or ""
    if not form.revision:
        return await tasks.send(status, signal)
    tasks.require_here(status, "The file under review")
    before = await asyncio.to_thread(save_draft, status, signal.review, document, form.revision)
    try:
        return await tasks.send(status, signal)
    except Refused:
        await asyncio.to_thread(restore_draft, await address.status(), signal.review, document, before)
        raise


async def _outcome(tasks: Tasks, sent: Sent, signal: Command) -> Outcome:
    noteworthy = any(receipt.noteworthy for receipt in sent.status.receipts if receipt.id == sent.id)
    outcome = Outcome(text=acknowledgement(sent), progress=sent.progress, lasting=noteworthy)
    if not sent.side:
        return outcome
    try:
        answer = await tasks.answer(sent.status, sent.side)
    except Problem as problem:
        if not sent.kept:
            raise
        return Outcome(text=f"{outcome.text}\n{problem}", progress="saved")
    path = f"{task_url(sent.status)}?conversation={sent.side}"
    return outcome.but(reply=SideReply(question=signal.text, text=answer, path=path))


@router.action(f"{TASK}/consult", "task/advice.html")
async def consult(address: Addressed) -> Consult:
    """Asks a model what to do next. Nothing is carried out."""
    status = await address.status()
    return Consult(
        advice=await address.tasks.consult(status),
        commands=f"{task_url(status)}/commands",
        run=status.assignment.run,
        review=status.review.id if status.review else "",
        question=status.question_id or "",
    )


@router.action(f"{TASK}/focus")
async def complete_goal(address: Addressed, form: Conclusion) -> Notice:
    """Completes the goal on top of the focus stack."""
    status = await address.status()
    address.tasks.require_here(status, "The focus stack")
    await asyncio.to_thread(focus_stacks(address.tasks.home, status).complete, status.conversation.id, form.text)
    return Notice(text="The model sees it when it next reads the stack.")
