"""One run of an external agent, over version 1 of the Agent Client Protocol: a process, a session, a prompt."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from acp import RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, ValidationError

from a2d2.adapters.acp.content import content_blocks
from a2d2.adapters.acp.events import Event, PromptEnd
from a2d2.adapters.acp.failures import AgentError, explain
from a2d2.adapters.acp.listener import Listener, moment
from a2d2.adapters.acp.model_choice import model_choice
from a2d2.adapters.acp.tool_server import serve_tools
from a2d2.adapters.editor import Editor
from a2d2.adapters.models.routes import Route
from a2d2.adapters.sandbox.job import Job
from a2d2.adapters.sandbox.processes import Process
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Fault, Problem
from a2d2.domain.images import Part
from a2d2.domain.text.redaction import redact
from a2d2.domain.text.yaml_io import suggest
from a2d2.domain.transcript import ToolSpec, Usage

Response = TypeVar("Response", bound=BaseModel)

PROTOCOL_VERSION = 1
OWN_MODEL = "default"
"""As a route's model, it leaves the choice to the agent."""
ANY_MODEL = "auto"
"""Gemini CLI's name for choosing among its models at each prompt."""
START_SECONDS = 120
EXIT_SECONDS = 3
STDERR_TAIL_BYTES = 1500


@asynccontextmanager
async def run_agent(
    route: Route,
    secrets: Secrets,
    sandbox: Sandbox,
    tools: Sequence[ToolSpec],
    on_start: Callable[[Process], None] = lambda _: None,
    on_refusals: Callable[[Sequence[str]], None] = lambda _: None,
) -> AsyncIterator["Agent"]:
    provider = route.provider
    variable = provider.key_variable(secrets.get, route.model)
    login = {variable: secrets.get(variable) or ""} if variable else {}
    events: asyncio.Queue[Event | Exception] = asyncio.Queue()
    listener = Listener(events.put_nowait, [tool.name for tool in tools])
    listed = asyncio.Event()
    for path, text in provider.files.items():
        Editor(sandbox.home).create(path, text)  # it follows no link out of the folder
    async with (
        serve_tools(tools, events.put_nowait, listed.set) as server,
        StandingSandbox(_allowing(sandbox, server.url)).attach(
            provider.command, provider.env | login, on_start, on_refusals
        ) as child,
    ):
        agent = Agent(route, secrets, child, server, events, listener, listed)
        try:
            yield agent
        finally:
            await agent.close()


def _allowing(sandbox: Sandbox, url: str) -> Sandbox:
    allow = (*sandbox.settings.allow, urlsplit(url).netloc)
    return replace(sandbox, settings=sandbox.settings.but(allow=allow))


class Agent:
    def __init__(
        self,
        route: Route,
        secrets: Secrets,
        child: Job,
        server: schema.HttpMcpServer,
        events: asyncio.Queue[Event | Exception],
        listener: Listener,
        listed: asyncio.Event,
    ) -> None:
        self._route, self._secrets, self._child, self._server, self._events = route, secrets, child, server, events
        self._listener, self._listed = listener, listed
        assert child.stdin
        # Not the library's client, which logs a traceback for each notification that it does not know.
        self._connection = Connection(listener.handle, child.stdin, child.stdout)
        self._stderr_tail = b""
        self._tasks = [asyncio.create_task(self._read_stderr())]
        self.session = ""
        self.takes_images = False
        self.models: list[str] = []
        """The models that may answer in this session."""

    @property
    def subscribed(self) -> bool:
        return self._listener.subscribed

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._listener.last_update_at

    async def open(self, folder: Path, earlier: str | None) -> bool:
        """Restores the earlier session, or else opens a new one. Returns whether it was restored."""
        info = {"name": "a2d2", "version": version("a2d2")}
        greeting = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": info}
        hello = self._read(schema.InitializeResponse, await self._ask("initialize", greeting))
        able = hello.agent_capabilities or schema.AgentCapabilities()
        if hello.protocol_version != PROTOCOL_VERSION or not (able.mcp_capabilities and able.mcp_capabilities.http):
            raise Problem(
                f"`{self._route.name}` does not speak version 1 of the Agent Client Protocol with MCP over HTTP, "
                "so it could not use a2d2's tools. Upgrade it, or choose another agent."
            )
        self.takes_images = bool(able.prompt_capabilities and able.prompt_capabilities.image)
        server = self._server.model_dump(mode="json", by_alias=True, exclude_none=True)
        place = {"cwd": str(folder), "mcpServers": [server]}
        if earlier and able.load_session:
            with suppress(Fault):  # it has lost the session
                opened = await self._ask("session/load", place | {"sessionId": earlier}) or {}
                self.session = earlier
        if not (restored := bool(self.session)):
            opened = await self._ask("session/new", place)
            self.session = self._read(schema.NewSessionResponse, opened).session_id
        await self._choose_model(opened)
        return restored

    def prompt(self, text: str, images: Sequence[Part] = (), *, permitting: bool) -> None:
        """Sends a prompt. Events follow, up to a `PromptEnd`."""
        self._listener.listening, self._listener.permitting = True, permitting
        self._listener.last_update_at = time.monotonic()
        self._tasks.append(asyncio.create_task(self._prompt([text, *images])))

    def require_tools(self) -> None:
        """Raises if the agent has not asked for a2d2's tools. Without them it can only talk."""
        if not self._listed.is_set():
            raise Fault(
                f"`{self._route.name}` did not load a2d2's tools. Let it use the MCP servers that its client names, "
                f"in `providers.{self._route.provider_name}.env`. Gemini CLI needs GEMINI_CLI_TRUST_WORKSPACE=true."
            )

    async def next_event(self, timeout_seconds: float) -> Event | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                event = await self._events.get()
            if isinstance(event, Exception):
                raise event
            return event
        return None

    async def cancel(self) -> None:
        self._listener.permitting = False
        with suppress(ConnectionError):  # the prompt will report it
            await self._connection.send_notification("session/cancel", {"sessionId": self.session})

    async def close(self) -> None:
        """Closes the agent's input, which asks it to exit, and gives it time to save its session."""
        assert self._child.stdin
        try:
            with suppress(ConnectionError):
                await self._connection.close()
            self._child.stdin.close()
            await self._exit_code()
        finally:
            for task in self._tasks:
                task.cancel()

    async def _prompt(self, parts: Sequence[Part]) -> None:
        try:
            request = {"sessionId": self.session, "prompt": content_blocks(parts)}
            response = self._read(schema.PromptResponse, await self._ask("session/prompt", request, None))
            end = PromptEnd(reason=response.stop_reason, usage=_usage(response.usage), models=_models_used(response))
            if (said := self._listener.failure) is not None:
                raise explain(AgentError(said=self._quote(said) or "no explanation"), self._route, self._secrets)
            self._events.put_nowait(end)
        except Exception as error:
            self._events.put_nowait(error)

    async def _choose_model(self, opened: dict[str, Any]) -> None:
        name, model = self._route.name, self._route.model
        choice = model_choice(self._read(schema.LoadSessionResponse, opened), opened)
        if model != OWN_MODEL:
            fallback = f"`{self._route.provider_name}/{OWN_MODEL}` leaves the choice to the agent."
            if choice is None:
                raise Problem(f"`{name}` names a model, but the agent offers no choice of one. {fallback}")
            if model not in choice.offered:
                raise Problem(
                    f"The agent of `{name}` has no model `{model}`. {suggest(model, choice.offered)} {fallback}"
                )
            if model != choice.current:
                method, params = choice.request(model)
                await self._ask(method, params | {"sessionId": self.session})
        if choice:
            chosen = choice.current if model == OWN_MODEL else model
            self.models = choice.offered if chosen == ANY_MODEL else [chosen]

    async def _ask(self, method: str, params: dict[str, Any], timeout_seconds: float | None = START_SECONDS) -> Any:
        name = f"`{self._route.name}`"
        try:
            return await asyncio.wait_for(self._connection.send_request(method, params), timeout_seconds)
        except RequestError as error:
            raise explain(self._describe(error), self._route, self._secrets) from None
        except ConnectionError:
            code = await self._exit_code()
            how = "closed its output" if code is None else f"exited with code {code}"
            raise Fault(f"{name} {how}. {self._explain_failure()}") from None
        except TimeoutError:
            raise Fault(f"{name} did not answer within {timeout_seconds} s. {self._explain_failure()}") from None

    def _read(self, kind: type[Response], response: object) -> Response:
        try:
            return kind.model_validate(response)
        except ValidationError as error:
            name = self._route.name
            raise Problem(f"`{name}` sent a malformed {error.title}. Upgrade it, or choose another agent.") from None

    def _describe(self, error: RequestError) -> AgentError:
        data = error.data if isinstance(error.data, dict) else {}
        kind = data.get("errorKind")
        said = str(error).removeprefix("Internal error: ") if kind else f"{error} {error.data or ''}"
        resets_at = moment(data.get("resetsAt")) or self._listener.resets_at
        return AgentError(said=self._quote(said), code=error.code, kind=kind and str(kind), resets_at=resets_at)

    def _explain_failure(self) -> str:
        said = self._quote(self._stderr_tail.decode(errors="replace"))
        return f"It said: {said}" if said else f"Check `providers.{self._route.provider_name}.command`."

    def _quote(self, text: str) -> str:
        keys = filter(None, map(self._secrets.get, self._route.provider.key_variables))
        return " ".join(redact(text, list(keys)).split())

    async def _read_stderr(self) -> None:
        while chunk := await self._child.stderr.read(2**16):
            self._stderr_tail = (self._stderr_tail + chunk)[-STDERR_TAIL_BYTES:]

    async def _exit_code(self) -> int | None:
        return await self._child.wait(EXIT_SECONDS)


def _models_used(response: schema.PromptResponse) -> tuple[str, ...]:
    match response.field_meta:
        case {"quota": {"model_usage": [*used]}}:
            return tuple(str(each.get("model")) for each in used if isinstance(each, dict))
    return ()


def _usage(reported: schema.Usage | None) -> Usage | None:
    if reported is None or not reported.total_tokens:
        return None
    # Agents differ on whether the input includes cached tokens, and on whether the output includes the reasoning.
    cached, thought = reported.cached_read_tokens or 0, reported.thought_tokens or 0
    parts = reported.input_tokens + cached + (reported.cached_write_tokens or 0) + reported.output_tokens
    output = reported.output_tokens + (0 if parts == reported.total_tokens else thought)
    prompt = max(reported.total_tokens - output, reported.input_tokens)
    return Usage(input_tokens=prompt, cached_tokens=cached, output_tokens=output)
