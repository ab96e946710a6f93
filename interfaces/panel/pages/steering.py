"""The panel's routes for steering a task. Each command is the signal of the same name."""

import asyncio
import json
from hashlib import sha256
from pathlib import Path
from typing import Any, get_args

from pydantic import ConfigDict, create_model

from a2d2.adapters.temporal.tasks import Refused
from a2d2.config.files import locked, read_if_present, write_text
from a2d2.domain.task.advice import Advice
from a2d2.domain.task.commands import COMMANDS, parse_command
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value
from a2d2.interfaces.formatting import acknowledgement
from a2d2.interfaces.panel.rendering import task_url
from a2d2.interfaces.panel.routing import Notice, Router
from a2d2.interfaces.panel.task.address import TASK, Addressed
from a2d2.interfaces.panel.task.focus import focus_stacks

router = Router()


class Draft(Value):
    """The file under review."""

    document: str
    revision: str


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


class Consult(Value):
    advice: Advice
    commands: str
    """Where to post a suggestion's signal."""


class Conclusion(Value):
    text: str


@router.page(f"{TASK}/draft", "task/draft.html")
async def draft(address: Addressed, review: str) -> Draft:
    """Returns the file under that review, for editing."""
    text = read_if_present(_file_of(await address.status(), review)) or ""
    return Draft(document=text, revision=_revision(text))


@router.action(f"{TASK}/commands")
async def command(address: Addressed, form: Request) -> Notice:
    """Sends a command. Returns once it has taken effect, or says how far it got."""
    fields = form.model_dump(exclude={"command", "document", "revision"}, exclude_none=True)
    signal = parse_command(form.command, [json.dumps(fields).encode()])
    status = await address.status()
    if form.revision:
        edit = Draft(document=(form.document or "").replace("\r\n", "\n"), revision=form.revision)
        address.tasks.require_here(status, "The file under review")
        await asyncio.to_thread(_save, _file_of(status, signal.review), edit)
    sent = await address.tasks.send(status, signal)
    if sent.side:
        answer = await address.tasks.answer(sent.status, sent.side)
        return Notice(text=answer, location=f"{task_url(status)}?conversation={sent.side}")
    return Notice(text=acknowledgement(sent), progress=sent.progress)


@router.action(f"{TASK}/consult", "task/advice.html")
async def consult(address: Addressed) -> Consult:
    """Asks a model what to do next. Nothing is carried out."""
    status = await address.status()
    return Consult(advice=await address.tasks.consult(status), commands=f"{task_url(status)}/commands")


@router.action(f"{TASK}/focus")
async def complete_goal(address: Addressed, form: Conclusion) -> Notice:
    """Completes the goal on top of the focus stack."""
    status = await address.status()
    address.tasks.require_here(status, "The focus stack")
    await asyncio.to_thread(focus_stacks(address.tasks.home, status).complete, status.conversation.id, form.text)
    return Notice(text="The model sees it when it next reads the stack.")


def _file_of(status: Status, review: str | None) -> Path:
    if not status.review or status.review.id != review:
        raise Refused("That review is no longer open, so nothing was changed.")
    if not status.review.document:
        raise Refused("This review has no file to edit. Say what to change instead.")
    return Path(status.review.document)


def _save(file: Path, edit: Draft) -> None:
    with locked(file):
        if _revision(read_if_present(file) or "") not in (edit.revision, _revision(edit.document)):
            raise Refused("The file has changed since you opened it. Copy your edits, discard them, and edit anew.")
        write_text(file, edit.document)


def _revision(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
