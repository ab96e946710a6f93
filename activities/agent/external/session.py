"""Tracks what an external agent's session holds, and what it must be told. The journal is the source of truth."""

from collections.abc import Iterable, Sequence

from a2d2.activities.context import ActivityContext
from a2d2.adapters.acp.events import UsageUpdate
from a2d2.adapters.journal.transcript import Transcript
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.text.sanitize_input import fence
from a2d2.domain.transcript import CHARACTERS_PER_TOKEN, Entry, Message, Reply, Result
from a2d2.domain.value import Value

RETOLD_CHARACTERS = 2000
"""The limit for each retold call and result. The agent can rerun a call for more."""


class SavedSession(Value):
    route: str
    id: str | None = None
    usd: float = 0
    context_tokens: int = 0
    position: int = 0
    """How long the transcript was when the context had that size."""


class AgentSession:
    def __init__(self, ctx: ActivityContext, transcript: Transcript, route: str) -> None:
        self.ctx, self.transcript, self.route = ctx, transcript, route
        self._name = Stored(stored=f"session/{transcript.conversation}")
        saved, last = ctx.find(self._name), transcript.last_reply
        self._saved = SavedSession.model_validate_json(saved) if saved else None
        # If another has answered since, the session lacks a part of the conversation.
        current = self._saved is not None and last is not None and self._saved.route == last.route == route
        self._memo = self._saved if self._saved and current else SavedSession(route=route)

    @property
    def id(self) -> str | None:
        return self._memo.id

    @property
    def context_tokens(self) -> int:
        """The context's size as last reported, plus an estimate of what has been added since."""
        added = sum(len(entry.model_dump_json()) for entry in self.transcript.entries[self._memo.position :])
        return self._memo.context_tokens + added // CHARACTERS_PER_TOKEN

    def begin(self, id: str, messages: Sequence[Message]) -> str:
        """Returns the prompt for a new session: the whole conversation."""
        self._memo, word = SavedSession(route=self.route, id=id), self.ctx.word
        opening = [self.transcript.system_prompt, word("agent.briefing")]
        return "\n\n".join([*opening, *self._retell(self.transcript.entries), *self._news(messages)])

    def resume(self, messages: Sequence[Message]) -> str:
        """Returns the prompt for a restored session: what has come since its last reply."""
        entries, interrupted = self.transcript.entries, self.ctx.word("result.interrupted")
        last = max(position for position, entry in enumerate(entries) if isinstance(entry, Reply))
        unseen = [it for it in entries[last + 1 :] if isinstance(it, Message) or it.text == interrupted]
        return "\n\n".join([*self._retell(unseen), *self._news(messages)])

    def answered(self) -> None:
        """Saves the session for restoring. Only one that has answered is sure to hold the conversation."""
        if self._memo != self._saved:
            self.ctx.store(self._name, self._memo.model_dump_json())
            self._saved = self._memo

    def forget(self) -> None:
        """Has the next prompt begin a new session."""
        self._memo = SavedSession(route=self.route)
        self.answered()

    def measure(self, gauge: UsageUpdate) -> float | None:
        """Returns what has been spent since the last update. A total that falls has been reset to zero."""
        before, usd = self._memo.usd, gauge.usd
        self._memo = self._memo.but(usd=usd or before)
        if gauge.context_tokens:
            self._memo = self._memo.but(context_tokens=gauge.context_tokens, position=len(self.transcript.entries))
        if self._saved and self._saved.id == self.id:
            self.answered()
        return usd - before if usd and usd >= before else usd

    def _news(self, messages: Sequence[Message]) -> list[str]:
        if messages or isinstance(self.transcript.entries[-1], Message):
            return [message.text for message in messages]
        return [self.ctx.word("model.go_on")]

    def _retell(self, entries: Iterable[Entry]) -> Iterable[str]:
        word = self.ctx.word
        for entry in entries:
            match entry:
                case Message():
                    yield entry.text
                case Reply():
                    if entry.text.strip():
                        yield word("agent.you_said", text=entry.text)
                    for call in entry.calls:
                        yield word("agent.you_called", tool=call.name, text=clip(call.arguments, RETOLD_CHARACTERS))
                case Result():
                    # In a prompt, a command's output would otherwise pass for the user's words.
                    own = entry.text == word("result.interrupted")
                    text = entry.text if own else fence(clip(entry.text, RETOLD_CHARACTERS), entry.tool)
                    yield word("agent.it_gave", tool=entry.tool, text=text)
