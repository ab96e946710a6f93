"""Asks a conversation's model. It retries short failures, then falls back to the next candidate."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt, wait_exponential

from a2d2.activities.agent.images import ImageSelection
from a2d2.activities.context import ActivityContext
from a2d2.adapters.acp.checks import check_agent
from a2d2.adapters.journal.transcript import Transcript
from a2d2.adapters.models.budget import check_budget
from a2d2.adapters.models.chat import Chat
from a2d2.adapters.models.images import ImagesRefused
from a2d2.adapters.models.ollama import window_name
from a2d2.adapters.models.routes import Route, routes_for
from a2d2.adapters.models.watchdog import NeverBegan, Stalled
from a2d2.adapters.service.locks import long_wait
from a2d2.domain.errors import ContextOverflow, Declined, Fault, OverBudget, Problem, Unavailable
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.transcript import Fallback, Message, ToolSpec

TRIES = 3
SHORT_WAIT_SECONDS = 2
"""A provider that asks for longer is waited for by the workflow, where waiting survives a restart."""
SHORT_CACHE_SECONDS = 300


class Model:
    def __init__(self, ctx: ActivityContext, transcript: Transcript) -> None:
        self.ctx = ctx
        self.transcript = transcript
        self.routes = _candidates(ctx, transcript)
        self.chats: dict[str, Chat] = {}
        self.images: dict[str, ImageSelection] = {}
        self.failed: dict[str, str] = {}
        """The error of each candidate that failed, by route."""
        self.fallbacks: list[Fallback] = []
        """Those that failed in the latest `ask`."""

    @property
    def route(self) -> Route:
        chat = self.chats.get(self.routes[0].name)
        return chat.route if chat else self.routes[0]

    async def ask(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], should_stop: Callable[[], object] | None = None
    ) -> None:
        """Asks the model and records the messages and reply.

        An external agent works until `should_stop` is true. If there is one, a pause also ends a request in `GivenUp`.
        """
        failures: dict[str, Problem] = {}
        self.fallbacks = []
        for route in list(self.routes):
            retrying = AsyncRetrying(
                retry=retry_if_exception(_is_brief), stop=stop_after_attempt(TRIES), wait=_pause, reraise=True
            )
            try:
                self._raise_earlier_refusal(route, messages)
                await retrying(self._ask_once, route, messages, tools, should_stop)
            except (ContextOverflow, OverBudget):
                self._prefer(route)
                raise
            except Problem as problem:
                failures[route.name] = problem
                self.fallbacks.append(Fallback(route=route.name, cause=str(problem)))
                self.failed[route.name] = str(problem)
            else:
                self._prefer(route)
                return
        raise self._final_failure(failures, messages)

    def _final_failure(self, failures: dict[str, Problem], messages: Sequence[Message]) -> Problem:
        """Returns the failure to report, which names every refusal too."""
        reported = min(failures.values(), key=_severity)
        refusals = {name: each for name, each in failures.items() if isinstance(each, Declined)}
        for name, refusal in refusals.items():
            # While another candidate is waited for, this one is not paid again. A person's `resume` does ask it.
            retried = isinstance(reported, Unavailable | Fault)
            self.ctx.store(self._refusal_name(name, messages), str(refusal) if retried else "")
        text = " ".join(dict.fromkeys(map(str, (reported, *refusals.values()))))
        reported.args = (self.ctx.word("cause.declined", cause=text) if isinstance(reported, Declined) else text,)
        return reported

    def _raise_earlier_refusal(self, route: Route, messages: Sequence[Message]) -> None:
        if self.ctx.task.last_error and (refusal := self.ctx.find(self._refusal_name(route.name, messages))):
            raise Declined(refusal)

    def _refusal_name(self, route: str, messages: Sequence[Message]) -> Stored:
        length = len(self.transcript.entries) + len(messages)
        return Stored(stored=f"refusal/{self.transcript.conversation}/{length}/{route}")

    async def aclose(self) -> None:
        for chat in self.chats.values():
            await chat.aclose()

    async def _ask_once(
        self,
        route: Route,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        should_stop: Callable[[], object] | None,
    ) -> None:
        # An external agent may have taken steps before it failed.
        told = {entry.id for entry in self.transcript.entries if isinstance(entry, Message)}
        messages = [message for message in messages if message.id not in told]
        if route.provider.external:
            await self._ask_agent(route, messages, should_stop)
            return None
        ask = partial(self._ask_model, route, messages, tools, self._is_paused if should_stop else None)
        while True:
            try:
                return await ask()
            except ImagesRefused:  # each time it leaves out more of them
                self.images[route.name].refuse_shown()
                await self.chats.pop(route.name).aclose()

    async def _ask_agent(
        self, route: Route, messages: Sequence[Message], should_stop: Callable[[], object] | None
    ) -> None:
        self._check_budget()  # or it would be started for nothing
        check_agent(route, self.ctx.settings.sandbox, self.ctx.assignment.path)
        # Its packages are optional, and so slow to import that heartbeats would be missed.
        await asyncio.to_thread(import_module, "a2d2.adapters.acp.agent")
        from a2d2.activities.agent.external.prompt import Prompt

        await Prompt(self.ctx, self.transcript, route, messages, should_stop).run(lambda: self._count_call(route))

    async def _ask_model(
        self, route: Route, messages: Sequence[Message], tools: Sequence[ToolSpec], give_up: Callable[[], bool] | None
    ) -> None:
        transcript = self.transcript
        if route.name not in self.chats:
            self.images[route.name] = ImageSelection(self.ctx, transcript.conversation, route)
            self.chats[route.name] = Chat(
                route,
                self.ctx.secrets,
                system=transcript.system_prompt,
                cache_key=self.ctx.assignment.id,  # forks, and conversations in one role, share their start
                waits=_may_wait(self.ctx),
                images=self.images[route.name],
            )
        call = self._count_call(route)
        async with long_wait():
            reply = await self.chats[route.name].ask(
                [*transcript.entries, *messages], tools, bill=partial(transcript.bill, call), give_up=give_up
            )
        if (window := self.chats[route.name].route.context_window) != route.context_window:
            self.ctx.store(window_name(route), str(window))
        transcript.add_reply(messages, reply.but(fallbacks=tuple(self.fallbacks)), call, route.reasoning_effort)

    def _is_paused(self) -> bool:
        return self.transcript.asked_to_yield() and self.ctx.find(self.ctx.pause_mark) is not None

    def _count_call(self, route: Route) -> int:
        """Checks the budget and counts a call. No await is between them, or two conversations could take the last."""
        self._check_budget()
        return self.transcript.count_call(route.name, self.ctx.assignment.account)

    def _check_budget(self) -> None:
        check_budget(self.ctx.journal, self.ctx.budget, self.ctx.assignment.account, self.ctx.word)

    def _prefer(self, route: Route) -> None:
        self.routes.sort(key=lambda other: other is not route)


def _candidates(ctx: ActivityContext, transcript: Transcript) -> list[Route]:
    """Lists the routes to try. The last one used is first, for its cache, unless a person has chosen another."""
    role, choices, last = ctx.task.stage.role, ctx.task.choices, transcript.candidate
    if (side := ctx.task.conversation.side) and side.kind == "consult":
        chosen = None if ctx.settings.roles.get("consult") else choices.model_for("ceo")
        return routes_for("consult", ctx.settings, ctx.secrets, route=chosen)
    routes = routes_for(role, ctx.settings, ctx.secrets, route=choices.model_for(role), effort=choices.effort)
    if last and not choices.model_for(role):
        with suppress(Problem):  # its provider or its key has gone
            effort = choices.effort or last.reasoning_effort
            same = routes_for(role, ctx.settings, ctx.secrets, route=last.route, effort=effort)
            return [*same, *(route for route in routes if route.name != last.route)]
    return routes


def _may_wait(ctx: ActivityContext) -> bool:
    """Whether the conversation may wait, for a person, a check or a command, until Claude's short cache is gone."""
    side = ctx.task.conversation.side
    return not side or (side.kind == "subagent" and ctx.settings.runtime.command_timeout_seconds > SHORT_CACHE_SECONDS)


def _is_brief(error: BaseException) -> bool:
    if isinstance(error, NeverBegan | Stalled):
        return False
    if isinstance(error, Unavailable):
        return (error.retry_after_seconds or 0) <= SHORT_WAIT_SECONDS
    return isinstance(error, Fault)


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after_seconds if isinstance(error, Unavailable) else None
    return asked or wait_exponential(multiplier=0.25)(state)


def _severity(problem: Problem) -> tuple[int, float]:
    """Ranks a failure. When all candidates fail, the task reports the one that may recover soonest."""
    if isinstance(problem, Unavailable):
        return 0, problem.retry_after_seconds or 0
    return (1 if isinstance(problem, Fault) else 2), 0
