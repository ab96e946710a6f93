"""One run of an external agent, over version 1 of the Agent Client Protocol: a process, a session, a prompt."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar, cast
from urllib.parse import urlsplit

from acp import Client, RequestError, schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from a2d2.adapters.acp.events import Event, PromptEnd
from a2d2.adapters.acp.listener import Listener
from a2d2.adapters.acp.tool_server import serve_tools
from a2d2.adapters.models.routes import Route
from a2d2.adapters.sandbox.job import Job
from a2d2.adapters.sandbox.processes import Process
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import BadCredentials, Fault, Problem
from a2d2.domain.text.redaction import redact
from a2d2.domain.text.yaml_io import suggest
from a2d2.domain.transcript import ToolSpec, Usage

Response = TypeVar("Response")

PROTOCOL_VERSION = 1
OWN_MODEL = "default"
"""As a route's model, it leaves the choice to the agent."""
START_SECONDS = 120
EXIT_SECONDS = 3
STDERR_TAIL_BYTES = 1500
AUTH_REQUIRED = RequestError.auth_required().code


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
    variable = provider.api_key_env
    login = {variable: secrets.get(variable) or ""} if variable else {}
    events: asyncio.Queue[Event | Exception] = asyncio.Queue()
    async with (
        serve_tools(tools, events.put_nowait) as server,
        StandingSandbox(_allowing(sandbox, server.url)).attach(
            provider.command, provider.env | login, on_start, on_refusals
        ) as child,
    ):
        agent = Agent(route, secrets, child, server, events)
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
    ) -> None:
        self._route, self._secrets, self._child, self._server, self._events = route, secrets, child, server, events
        self._listener = Listener(events.put_nowait)
        self._connection = ClientSideConnection(cast(Client, self._listener), child.stdin, child.stdout)
        self._stderr_tail = b""
        self._tasks = [asyncio.create_task(self._read_stderr())]
        self.session = ""

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._listener.last_update_at

    async def open(self, folder: Path, earlier: str | None) -> bool:
        """Restores the earlier session, or else opens a new one. Returns whether it was restored."""
        info = schema.Implementation(name="a2d2", version=version("a2d2"))
        hello = await self._ask(self._connection.initialize(PROTOCOL_VERSION, client_info=info))
        able = hello.agent_capabilities or schema.AgentCapabilities()
        if hello.protocol_version != PROTOCOL_VERSION or not (able.mcp_capabilities and able.mcp_capabilities.http):
            raise Problem(
                f"`{self._route.name}` does not speak version 1 of the Agent Client Protocol with MCP over HTTP, "
                "so it could not use a2d2's tools. Upgrade it, or choose another agent."
            )
        opened: schema.LoadSessionResponse | schema.NewSessionResponse | None = None
        if earlier and able.load_session:
            with suppress(Fault):  # it has lost the session
                opened = await self._ask(self._connection.load_session(str(folder), earlier, [self._server]))
                self.session = earlier
        if opened is None:
            opened = await self._ask(self._connection.new_session(str(folder), mcp_servers=[self._server]))
            self.session = opened.session_id
        await self._choose_model(opened.config_options or ())
        return isinstance(opened, schema.LoadSessionResponse)

    def prompt(self, text: str, *, permitting: bool) -> None:
        """Sends a prompt. Events follow, up to a `PromptEnd`."""
        self._listener.listening, self._listener.permitting = True, permitting
        self._listener.last_update_at = time.monotonic()
        self._tasks.append(asyncio.create_task(self._prompt(text)))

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
            await self._connection.cancel(self.session)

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

    async def _prompt(self, text: str) -> None:
        try:
            block = schema.TextContentBlock(type="text", text=text)
            response = await self._ask(self._connection.prompt(self.session, [block]), None)
            self._events.put_nowait(PromptEnd(reason=response.stop_reason, usage=_usage(response.usage)))
        except Exception as error:
            self._events.put_nowait(error)

    async def _choose_model(self, options: Sequence[object]) -> None:
        name, model = self._route.name, self._route.model
        if model == OWN_MODEL:
            return
        selects = (option for option in options if isinstance(option, schema.SessionConfigOptionSelect))
        option = next((option for option in selects if option.category == "model"), None)
        fallback = f"`{self._route.provider_name}/{OWN_MODEL}` leaves the choice to the agent."
        if option is None:
            raise Problem(f"`{name}` names a model, but the agent offers no choice of one. {fallback}")
        groups = (it.options if isinstance(it, schema.SessionConfigSelectGroup) else [it] for it in option.options)
        if model not in (models := [each.value for group in groups for each in group]):
            raise Problem(f"The agent of `{name}` has no model `{model}`. {suggest(model, models)} {fallback}")
        if model != option.current_value:
            await self._ask(self._connection.set_config_option(option.id, self.session, model))

    async def _ask(self, request: Awaitable[Response], timeout_seconds: float | None = START_SECONDS) -> Response:
        name = f"`{self._route.name}`"
        try:
            return await asyncio.wait_for(request, timeout_seconds)
        except RequestError as error:
            said = self._quote(f"{error} {error.data or ''}")
            if error.code == AUTH_REQUIRED:
                raise self._no_login(said) from None
            raise Fault(f"{name} failed: {said}") from None
        except ConnectionError:
            code = await self._exit_code()
            how = "closed its output" if code is None else f"exited with code {code}"
            raise Fault(f"{name} {how}. {self._explain_failure()}") from None
        except TimeoutError:
            raise Fault(f"{name} did not answer within {timeout_seconds} s. {self._explain_failure()}") from None
        except ValidationError as error:
            raise Problem(f"{name} sent a malformed {error.title}. Upgrade it, or choose another agent.") from None

    def _no_login(self, said: str) -> BadCredentials:
        variable = self._route.provider.api_key_env
        return BadCredentials(
            f"`{self._route.name}` is not logged in ({said}). The sandbox hides your home folder, so put a working "
            f"{variable or 'key or token'} in {self._secrets.home.secrets_file}"
            + ("." if variable else f", and name it in `providers.{self._route.provider_name}.api_key_env`."),
            variables=(variable,) if variable else (),
        )

    def _explain_failure(self) -> str:
        said = self._quote(self._stderr_tail.decode(errors="replace"))
        return f"It said: {said}" if said else f"Check `providers.{self._route.provider_name}.command`."

    def _quote(self, text: str) -> str:
        key = self._secrets.get(self._route.provider.api_key_env or "")
        return " ".join(redact(text, [key] if key else []).split())

    async def _read_stderr(self) -> None:
        while chunk := await self._child.stderr.read(2**16):
            self._stderr_tail = (self._stderr_tail + chunk)[-STDERR_TAIL_BYTES:]

    async def _exit_code(self) -> int | None:
        return await self._child.wait(EXIT_SECONDS)


def _usage(reported: schema.Usage | None) -> Usage | None:
    if reported is None or not reported.total_tokens:
        return None
    # Agents differ on whether the input includes cached tokens, but not on the total.
    output = reported.output_tokens + (reported.thought_tokens or 0)
    prompt = max(reported.total_tokens - output, reported.input_tokens)
    return Usage(input_tokens=prompt, cached_tokens=reported.cached_read_tokens or 0, output_tokens=output)
