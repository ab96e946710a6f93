"""Text formatting that the CLI and the panel share. Every command imports it, so it imports nothing slow."""

import json
from typing import TYPE_CHECKING

from a2d2.domain.text.escapes import plain

if TYPE_CHECKING:
    from a2d2.adapters.temporal.tasks import Sent
    from a2d2.domain.task.status import Status
    from a2d2.domain.transcript import Call

CHECKS = {"success": "checks passed", "failure": "checks failed", "pending": "checks pending", "none": "no checks"}


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def readable(output: str) -> str:
    """The output without control characters, and with only the last state of a line that a progress bar redrew."""
    redrawn = (map(plain, reversed(line.split("\r"))) for line in output.split("\n"))
    return "\n".join(next(filter(None, states), "") for states in redrawn)


def tokens(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1_000_000:.1f}M"
    return f"{count / 1000:.0f}K" if count >= 1000 else str(count)


def local_delivery(status: "Status") -> str | None:
    """What has become of the branch of a task with no forge, which people see in place of a pull request."""
    if not (status.pull_request and status.assignment.ref.repository.traits.is_checkout):
        return None
    states = {"open": f"ready to merge into {status.assignment.base}", "merged": "merged"}
    return states.get(status.pull_request.state, "deleted")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(amount: float | None, unpriced_calls: int = 0) -> str:
    """Formats a sum. A plus marks one that lacks some calls, whose price is unknown."""
    if amount is None:
        return "unknown"
    return ("<$0.01" if 0 < amount < 0.01 else f"${amount:,.2f}") + ("+" if unpriced_calls else "")


def acknowledgement(sent: "Sent") -> str:
    check = f"Check with: a2d2 status {sent.status.ref}"
    if sent.progress == "unconfirmed":
        return f"Temporal did not confirm it, but it may still take effect, so do not send it again yet. {check}"
    if sent.progress == "saved":
        return "Saved, and waiting for a worker. The task will act on it as soon as one runs; check with: a2d2 up"
    if sent.progress == "accepted":
        return f"{sent.note or 'Saved, and waiting for the current step to finish.'} {check}"
    return sent.note


def arguments_of(call: "Call") -> dict[str, object]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"arguments": call.arguments}


def gist_of(call: "Call") -> str:
    arguments = arguments_of(call)
    return " ".join(str(arguments[key]) for key in ("command", "path", "stage", "action", "title") if key in arguments)
