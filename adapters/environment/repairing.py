"""A model's one bounded job to repair a recipe that failed its proof.

The model sees the base branch and what the commands printed, and never an issue's text: whatever it writes runs with
network, unreviewed, and is shared by every later task of the repository.
"""

from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, JsonValue, ValidationError

from a2d2.adapters.environment.builder import Build, Builder, SetupFailed, with_recipe
from a2d2.adapters.git.workspace import Workspace
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.transcript import Epoch, Transcript
from a2d2.adapters.models.chat import Chat
from a2d2.adapters.models.routes import Route, routes_for
from a2d2.adapters.sandbox.output import describe_output
from a2d2.adapters.sandbox.shell import Shell
from a2d2.adapters.service.locks import long_wait
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.environment.proofs import Proof
from a2d2.domain.environment.recipe import Recipe, ShellCommand
from a2d2.domain.environment.services import POSTGRESQL, REDIS
from a2d2.domain.environment.setup_log import RECIPE_CONVERSATION
from a2d2.domain.errors import BadCredentials, ContextOverflow, Declined, describe_faults
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.transcript import Call, Message, Reply, Result, ToolSpec
from a2d2.domain.value import Value

CALLS_LIMIT = 20
TRIES_LIMIT = 4
RESULT_CHARACTERS = 8000

_TEXT: dict[str, JsonValue] = {"type": "string"}
_TEXTS: dict[str, JsonValue] = {"type": "array", "items": _TEXT}
_SERVICE: dict[str, JsonValue] = {"type": "object", "properties": {"command": _TEXT, "ready": _TEXT}}
PARAMETERS: dict[str, dict[str, JsonValue]] = {
    "bash": {"type": "object", "properties": {"command": _TEXT}, "required": ["command"]},
    "try_recipe": {
        "type": "object",
        "properties": {
            "packages": _TEXTS,
            "setup": _TEXT,
            "check": _TEXTS,
            "env": {"type": "object", "additionalProperties": _TEXT},
            "services": {"type": "object", "additionalProperties": _SERVICE},
        },
        "required": ["check"],
    },
}


class BashArguments(BaseModel):
    command: ShellCommand


class Progress(Value):
    """Stored after each try, so that the job goes on from there after a crash."""

    recipe: Recipe | None = None
    """The best of the model's own, if any has beaten the one that it was given."""
    proof: Proof
    tries: int = 0


@dataclass
class RecipeJob:
    builder: Builder
    journal: Journal
    route: Route
    account: str
    """The task whose budget it spends."""
    check_budget: Callable[[], None]

    async def __call__(self, build: Build, proof: Proof) -> Recipe | None:
        builder, conversation = self.builder, f"conv-{self.builder.owner}-{RECIPE_CONVERSATION}"
        builder.say("setup_log.repairing", route=self.route.name, calls=CALLS_LIMIT)
        self.journal.create_conversation(builder.owner, conversation, _system_prompt(builder))
        transcript = Transcript(self.journal, conversation, Epoch(0, 0))  # the repository's lock keeps others out
        chat = Chat(
            self.route, Secrets(builder.home), system=transcript.system_prompt, cache_key=conversation, waits=True
        )
        tools = [
            ToolSpec(name=name, description=builder.word(f"recipe_job.tool.{name}"), parameters=parameters)
            for name, parameters in PARAMETERS.items()
        ]
        async with aclosing(chat), aclosing(_Session(builder, self.journal, transcript, build, proof)) as session:
            while not session.is_over:
                self.check_budget()
                call = transcript.count_call(self.route.name, self.account)
                try:
                    async with long_wait():
                        reply = await chat.ask(transcript.entries, tools, bill=partial(transcript.bill, call))
                except (ContextOverflow, Declined):
                    break
                transcript.add_reply([], reply, call, self.route.reasoning_effort)
                await session.answer_calls()
        builder.say("setup_log.repaired" if session.progress.recipe else "setup_log.not_repaired")
        return session.progress.recipe


class _Session:
    """One job's part of the conversation, and the checkout in which its commands run."""

    def __init__(self, builder: Builder, journal: Journal, transcript: Transcript, build: Build, proof: Proof) -> None:
        self.builder, self.journal, self.transcript, self.word = builder, journal, transcript, builder.word
        self.build = None if proof.setup_failure else build
        """The latest that could be built, which its commands get."""
        self.commit = build.commit
        self.name = Stored(stored=f"recipe-job/{build.key}")
        saved = journal.find(builder.owner, self.name)
        self.progress = Progress.model_validate_json(saved) if saved else Progress(proof=proof)
        self.exits = AsyncExitStack()
        self.workspace: Workspace | None = None
        interrupted = self.word("result.interrupted")
        transcript.add_results([Result(call_id=it.id, tool=it.name, text=interrupted) for it in transcript.open_calls])
        if self._start is None:
            text = self.word("recipe_job.opening", recipe=build.recipe.markdown, proof=self._describe(proof))
            transcript.add_messages([Message(id=self.name.stored, text=text)])

    @property
    def is_over(self) -> bool:
        entries = self.transcript.entries[self._start :]
        spent = sum(isinstance(entry, Reply) for entry in entries) >= CALLS_LIMIT or self.progress.tries >= TRIES_LIMIT
        return spent or self.progress.proof.holds or isinstance(entries[-1], Reply)

    async def answer_calls(self) -> None:
        for call in self.transcript.open_calls:
            text = self.word("recipe_job.over") if self.progress.proof.holds else await self._answer(call)
            self.transcript.add_results([Result(call_id=call.id, tool=call.name, text=text)])

    async def aclose(self) -> None:
        await self.exits.aclose()
        self.workspace = None

    async def _answer(self, call: Call) -> str:
        try:
            if call.name == "bash":
                return await self._run(BashArguments.model_validate_json(call.arguments).command)
            if call.name == "try_recipe" and self.progress.tries < TRIES_LIMIT:
                return await self._try(Recipe.model_validate_json(call.arguments))
        except ValidationError as error:
            faults = describe_faults(error.errors(), "arguments")
            return self.word("result.bad_arguments", faults=faults)
        return self.word("result.unknown_tool", tool=call.name, tools=", ".join(PARAMETERS))

    async def _run(self, command: str) -> str:
        if self.workspace is None:
            self.workspace = await self.exits.enter_async_context(self.builder.checkout(self.commit))
            if self.build:
                await self.builder.install(self.build, self.workspace)
        sandbox = with_recipe(self.workspace.sandbox, self.build.recipe if self.build else Recipe())
        seconds = self.builder.settings.runtime.command_timeout_seconds
        output = await Shell(sandbox).run(command, timeout_seconds=seconds, network=True, long=True)
        return clip(describe_output(output, seconds, self.word), RESULT_CHARACTERS)

    async def _try(self, recipe: Recipe) -> str:
        build = await self.builder.plan(recipe.overlaid(self.builder.settings.workspace.recipe), self.commit)
        try:
            await self.builder.build(build)
        except SetupFailed as failure:
            proof = Proof(setup_failure=str(failure))
        else:
            proof = Proof(result=await self.builder.check_base(build) if recipe.check else None)
            self.build = build
            await self.aclose()
        better = proof.beats(self.progress.proof)
        progress = self.progress.but(tries=self.progress.tries + 1)
        self.progress = progress.but(recipe=recipe, proof=proof) if better else progress
        self.journal.store(self.builder.owner, self.name, self.progress.model_dump_json())
        key = "recipe_job.kept" if better else "recipe_job.not_kept"
        return self.word(key, proof=self._describe(proof), tries=TRIES_LIMIT - self.progress.tries)

    def _describe(self, proof: Proof) -> str:
        if proof.setup_failure:
            return clip(proof.setup_failure, RESULT_CHARACTERS)
        return self.word.fill(proof.result.report) if proof.result else self.word("recipe_job.no_check")

    @property
    def _start(self) -> int | None:
        ids = [entry.id if isinstance(entry, Message) else None for entry in self.transcript.entries]
        return ids.index(self.name.stored) if self.name.stored in ids else None


def _system_prompt(builder: Builder) -> str:
    return builder.word(
        "recipe_job.system",
        seconds=f"{builder.settings.runtime.command_timeout_seconds:g}",
        calls=CALLS_LIMIT,
        tries=TRIES_LIMIT,
        redis=REDIS.markdown,
        postgresql=POSTGRESQL.markdown,
    )


def job_route(settings: Settings, secrets: Secrets, chosen: str | None = None) -> Route | None:
    """The engineer's first model that has a key. An external agent cannot be given the job's tools."""
    try:
        routes = routes_for("engineer", settings, secrets, route=chosen)
    except BadCredentials:
        return None
    return next((route for route in routes if not route.provider.external), None)
