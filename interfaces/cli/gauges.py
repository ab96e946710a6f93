"""The live lines below the transcript of a followed task: its status, and the message being typed."""

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from a2d2.domain.task.status import Status
from a2d2.domain.text.escapes import plain
from a2d2.interfaces.cli import views
from a2d2.interfaces.cli.draft import Draft
from a2d2.interfaces.cli.terminal import err, in_background

ONE_LINE = str.maketrans({"\n": "↵", "\t": " "})


class Gauges:
    def __init__(self, draft: Draft | None) -> None:
        self._draft = draft
        self._spinner = Spinner("dots", style="cyan")
        self._status: Status | None = None
        self._live: Live | None = None

    def show(self, status: Status, activity: str) -> None:
        if not err.is_interactive or in_background():
            return
        line = Text(plain(activity))
        line.truncate(err.width - 3, overflow="ellipsis")
        self._spinner.update(text=line)
        self._status = status
        if self._live is None:
            self._live = Live(console=err, transient=True, refresh_per_second=8, redirect_stdout=False)
            self._live.start()
        self.redraw()

    def redraw(self) -> None:
        if self._live and self._status:
            typed = [_message_line(self._draft, self._status)] if self._draft else []
            self._live.update(Group(views.gauges(self._status, self._spinner), *typed), refresh=True)

    def hide(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def _message_line(draft: Draft, status: Status) -> Text:
    """Shows only the text around the cursor: a live display taller than the screen cannot be erased."""
    if not draft.text:
        return Text("> Type a message for the model, and press Enter", "dim")
    before, after = draft.before.translate(ONE_LINE), draft.after.translate(ONE_LINE)
    room = err.width
    line = Text("> " + ("…" if len(before) > room else "") + before[-room:], overflow="fold")
    line.append(after[:1] or " ", "reverse")
    line.append(after[1:room] + ("…" if len(after) > room else ""))
    if status.review or status.question:
        line.append(
            "\nThis is only a message. End it with Enter, or clear it with Ctrl-U, and you are asked.", "yellow"
        )
    return line
