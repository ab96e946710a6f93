"""The comments that a task posts. The model's text is redacted, and sanitized so that it pings and closes nothing."""

from contextlib import suppress
from dataclasses import replace

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.describing import recipe_for_review
from a2d2.activities.task.acceptance import word_for_review
from a2d2.activities.task.image_notices import image_notices
from a2d2.domain.errors import Problem
from a2d2.domain.task.notifications import Closing, Notification
from a2d2.domain.task.road import road
from a2d2.domain.task.states import state_of
from a2d2.domain.text.lazy_text import LazyText, Stored, clip, code_block, lazy_text
from a2d2.domain.text.sanitize_output import sanitize_comment
from a2d2.domain.value import Value

FOLD_CHARACTERS = 1200
CAUSE_CHARACTERS = 1500


class Shown(Value):
    """What a review's comment showed. It is kept, since the files and the charter move on."""

    text: str
    notes: tuple[str, ...] = ()


def _shown_in(notification: str) -> Stored:
    return Stored(stored=f"shown/{notification}")


class Comments:
    def __init__(self, ctx: ActivityContext) -> None:
        self.ctx, self.task = ctx, ctx.task
        # Wording under `thread.` wins, since it names comment commands rather than the terminal's.
        templates = ctx.word.templates
        own = {key.removeprefix("thread."): text for key, text in templates.items() if key.startswith("thread.")}
        self.word = replace(ctx.word, templates={**templates, **own})

    @property
    def subject(self) -> str:
        review = self.task.review
        return self.word(f"subject.{review.subject}", to=f"`{review.to}`") if review else ""

    def status(self) -> str:
        task, word, pull = self.task, self.word, self.task.pull
        stages = (word(f"comment.road.{it.mark}", stage=it.stage) for it in road(task, self.ctx.settings.stages))
        facts = [word.fill(self.ctx.bill())]
        if pull:
            change = f"checks.{pull.checks}" if pull.state == "open" else f"state.{pull.state}"
            facts.insert(0, word("comment.pull", number=pull.number, state=lazy_text(f"change.{change}")))
        if task.subtasks:
            facts.insert(0, word("comment.subtasks", subtasks=", ".join(f"#{each.number}" for each in task.subtasks)))
        state = lazy_text(f"comment.state.{state_of(task)}")
        status = word("comment.status", state=state, road=" → ".join(stages), facts=" · ".join(facts))
        return "\n\n".join([status, *map(self._safe, image_notices(self.ctx))])

    def about(self, notification: Notification) -> str | None:
        task, word = self.task, self.word
        match notification.kind:
            case "review" if task.review:
                review = task.review
                draft = self.ctx.documents.read(review.document) if review.document else None
                text = draft or (self.ctx.read(review.text) if review.text else "")
                charter = word_for_review(self.ctx) if review.subject == "switch" else ""
                shown = Shown(text=text, notes=(charter, recipe_for_review(self.ctx)))
                self.ctx.store(_shown_in(notification.id), shown.model_dump_json())
                key = "comment.duplicate" if review.subject == "duplicate" else "comment.review"
                return word(key, subject=self.subject, document=self._document(shown))
            case "question":
                return word("comment.question", question=self._safe(task.question or ""))
            case "block" if task.block:
                return word("comment.block", reason=self._with_cause_as_code(task.block))
            case "wait" if task.wait:
                return word("comment.wait", reason=self._fill_safely(task.wait.reason))
            case "pause" if task.pause:
                return word("comment.pause", reason=self._fill_safely(task.pause))
            case "response" if notification.text:
                return self._fill_safely(notification.text)
        return None

    def closed(self, closing: Closing) -> str:
        """Words a comment anew, with how it ended in place of what it asked for."""
        key, outcome = f"comment.closed.{closing.kind}", self._fill_safely(closing.outcome)
        about = closing.about
        if closing.kind == "review":
            return self.word(key, subject=about or "", document=self._document(self._decided(closing)), outcome=outcome)
        if closing.kind == "question" and about:
            return self.word(key, question=self._fill_safely(about), outcome=outcome)
        # A reason says how to go on. One with no wording under `past.` is left out.
        past = about and about.but(key=f"past.{about.key}")
        if past is None or past.key not in self.word.templates:
            return self.word(key, reason="", outcome=outcome)
        reason = self._with_cause_as_code(past) if closing.kind == "block" else self._fill_safely(past)
        return self.word(key, reason=reason, outcome=outcome)

    def _decided(self, closing: Closing) -> Shown:
        """Returns what a review showed, with the text as it was approved."""
        if saved := self.ctx.find(_shown_in(closing.id)):
            shown = Shown.model_validate_json(saved)
        else:
            shown = Shown(text=self.ctx.read(closing.text) if closing.text else "")
        if closing.approved:
            return shown.but(text=self.ctx.read(closing.approved))
        with suppress(Problem):  # the handoff will say what is wrong with its file
            if closing.document and (edited := self.ctx.documents.read(closing.document)):
                return shown.but(text=edited)
        return shown

    def _document(self, shown: Shown) -> str:
        text = "\n\n".join(filter(None, (shown.text.strip(), *shown.notes)))
        return self._folded(text) or self.word("comment.nothing_said")

    def _with_cause_as_code(self, block: LazyText) -> LazyText:
        cause = clip(self.ctx.redact(str(block.values.get("cause", ""))), CAUSE_CHARACTERS)
        return block.but(values=block.values | {"cause": code_block(cause, "text")})

    def _fill_safely(self, text: LazyText) -> str:
        values = {name: self._safe(self.word.fill(value)) for name, value in text.values.items()}
        return self.word(text.key, **values)

    def _safe(self, text: str) -> str:
        return sanitize_comment(self.ctx.redact(text.strip()))

    def _folded(self, text: str) -> str:
        safe = self._safe(text)
        return self.word("comment.folded", words=len(text.split()), text=safe) if len(text) > FOLD_CHARACTERS else safe
