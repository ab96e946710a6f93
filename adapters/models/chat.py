"""One conversation with one model. The caller waits, retries and falls back, and counts each request."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from hashlib import sha256
from importlib import import_module
from typing import Protocol, cast

from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError, UnexpectedModelBehavior, UserError
from pydantic_ai.messages import InstructionPart, ModelRequest, ModelResponse, UserPromptPart
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from a2d2.adapters.models import prices
from a2d2.adapters.models.connection import NO_KEY, Connection, PromptCache
from a2d2.adapters.models.failures import explain, refusal_in, refuses_images
from a2d2.adapters.models.history import History
from a2d2.adapters.models.images import ImageSource, ImagesRefused
from a2d2.adapters.models.ollama import runs_on_ollama, served_window
from a2d2.adapters.models.replies import clean, reply_from
from a2d2.adapters.models.routes import Route, no_key
from a2d2.adapters.models.watchdog import GivenUp, Stalled, Watchdog
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import BadCredentials, ContextOverflow, Fault, Problem
from a2d2.domain.transcript import Entry, Reply, ToolSpec, Usage

API_MODULES = {"openai": "openai_api", "openai-responses": "openai_api", "anthropic": "anthropic_api"}

# Code has about four bytes per token. Erring high on tokens hands off early instead of overflowing.
BYTES_PER_TOKEN = 3

# Left on, the library adds a note to the system prompt once some text resembles its own markup, and voids the cache.
SETTINGS = ModelSettings(framing_announcement="never")

STAND_IN = ModelRequest([UserPromptPart("(the conversation so far)")])


class Api(Protocol):
    def connect(self, route: Route, key: str, cache: PromptCache) -> Connection: ...


def warm(apis: Iterable[str]) -> None:
    """Import these protocols' SDKs and the price list now, or the first request waits seconds for them."""
    import_module("genai_prices.data")
    for api in apis:
        _load(api)


class Chat:
    def __init__(
        self,
        route: Route,
        secrets: Secrets,
        *,
        system: str,
        cache_key: str,
        waits: bool = False,
        images: ImageSource | None = None,
    ) -> None:
        """`waits` says that more than five minutes may pass between two requests, which Claude's cache must outlast."""
        self._configured = route
        self.route = route
        """With the window that its server gives it, once that is known."""
        self._secrets = secrets
        self._images = images
        self._system = clean(system)
        digest = sha256(clean(cache_key).encode()).hexdigest()[:32]  # OpenAI limits its length
        self._cache = PromptCache(digest, "1h" if waits else "5m")
        self._key: str | None = None
        self._tools: Sequence[ToolSpec] = ()
        self._link: tuple[Connection, History] | None = None

    async def ask(
        self,
        history: Sequence[Entry],
        tools: Sequence[ToolSpec],
        *,
        bill: Callable[[Usage], None] = lambda usage: None,
        give_up: Callable[[], bool] | None = None,
    ) -> Reply:
        """Make one request. It is quickest when the history has only grown since the last.

        `bill` is given the usage of a request that costs although it gives no reply. Once `give_up` is true, the
        request ends in `GivenUp`.
        """
        name = self.route.name
        try:
            response = await self._request(history, tools, bill, give_up)
        except ModelAPIError as error:
            if self._images and self._images.shows_any and refuses_images(error):
                raise ImagesRefused(f"`{name}` refused an image.") from None
            # The cause would bring the provider's words, and any key in them, into logs and workflow histories.
            raise explain(error, self.route, self._key, self._secrets.home.secrets_file) from None
        except UnexpectedModelBehavior as error:
            raise Fault(f"`{name}` sent a reply that cannot be read: {error.message}") from error
        except UserError as error:
            raise Problem(f"`{name}` cannot be used as it is set up: {error}") from error
        if refusal := refusal_in(response, self.route):
            bill(self._priced(response, history, tools).usage)
            raise refusal
        if response.finish_reason == "error" or (response.state != "complete" and response.finish_reason is None):
            raise Fault(f"The reply from `{name}` broke off.")
        return self._priced(response, history, tools)

    def _priced(self, response: ModelResponse, history: Sequence[Entry], tools: Sequence[ToolSpec]) -> Reply:
        reply, counts = reply_from(response, self.route.name), response.usage
        prompt_tokens = counts.input_tokens or self._estimate_prompt(history, tools)
        usage = Usage(
            # Some gateways leave the cache out of the prompt's count, and the price list refuses such figures.
            input_tokens=max(prompt_tokens, counts.cache_read_tokens + counts.cache_write_tokens),
            cached_tokens=counts.cache_read_tokens,
            output_tokens=counts.output_tokens or _estimate(_text_of(reply)),
        )
        return reply.but(usage=usage.but(usd=self._cost(usage, counts.cache_write_tokens)))

    async def aclose(self) -> None:
        if link := self._link:
            self._link = None
            await link[0].http.aclose()

    async def _connect(self) -> tuple[Connection, History]:
        key = self._read_key()
        if self._link is None or key != self._key:
            await self.aclose()
            # Importing an SDK would hold up every other task's heartbeats.
            connection = await asyncio.to_thread(
                lambda: _load(self.route.provider.api).connect(self.route, key or NO_KEY, self._cache)
            )
            self._key, self._link = key, (connection, History(self.route.name, connection.model, self._images))
        return self._link

    def _read_key(self) -> str | None:
        if (variable := self.route.provider.api_key_env) is None:
            return None
        if not (key := (self._secrets.get(variable) or "").strip()):
            raise no_key(f"`{self.route.name}`", (variable,), self._secrets)
        if not (key.isascii() and key.isprintable()):
            message = f"{variable} has a character that no key has. Copy it again to {self._secrets.home.secrets_file}."
            raise BadCredentials(message, variables=(variable,))
        return key

    async def _request(
        self,
        history: Sequence[Entry],
        tools: Sequence[ToolSpec],
        bill: Callable[[Usage], None],
        give_up: Callable[[], bool] | None,
    ) -> ModelResponse:
        connection, mapped = await self._connect()
        watchdog = Watchdog(self.route, give_up)
        try:
            async with watchdog.watching():
                if runs_on_ollama(self.route):
                    await self._require_room(connection, history, tools)
                async with self._stream(connection, mapped, history, tools) as stream:
                    async for event in stream:
                        watchdog.hear(event)
        except (GivenUp, Stalled):
            if watchdog.began:
                bill(self._priced(stream.get(), history, tools).usage)
            raise
        return stream.get()

    async def _require_room(self, connection: Connection, history: Sequence[Entry], tools: Sequence[ToolSpec]) -> None:
        """Raises the overflow that Ollama does not. It is asked each time, since a restart may change its window."""
        if (window := await served_window(self._configured, connection.http, self._key)) is None:
            return
        self.route = self.route.but(context_window=window)
        size = 0
        for entry in reversed(history):
            if isinstance(entry, Reply) and entry.route == self.route.name:
                size += entry.context_tokens
                break
            size += _estimate(_text_of(entry))
        else:
            size += self._estimate_prompt([], tools)
        if size >= window:
            raise ContextOverflow(
                f"The conversation is too long for `{self.route.name}` (about {size:,} tokens of {window:,})."
            )

    def _stream(
        self, connection: Connection, mapped: History, history: Sequence[Entry], tools: Sequence[ToolSpec]
    ) -> AbstractAsyncContextManager[StreamedResponse]:
        http, added = connection.http, mapped.catch_up(history)
        # Cleared, so that a request which fails before it is written leaves nothing for the next to build on.
        http.earlier, http.sent = http.sent if added else b"", b""
        messages = [STAND_IN, *added] if added and http.earlier else mapped.messages
        http.same_tools, self._tools = bool(http.earlier) and tools == self._tools, tools
        parameters = ModelRequestParameters(
            instruction_parts=[InstructionPart(self._system)] if self._system.strip() else None,
            function_tools=[_definition(tool) for tool in (tools[:1] if http.same_tools else tools)],
        )
        return model_request_stream(
            connection.model, messages, model_settings=SETTINGS, model_request_parameters=parameters
        )

    def _estimate_prompt(self, history: Sequence[Entry], tools: Sequence[ToolSpec]) -> int:
        return _estimate("".join((self._system, *(tool.model_dump_json() for tool in tools), *map(_text_of, history))))

    def _cost(self, usage: Usage, written_tokens: int) -> float | None:
        if self.route.price:
            return prices.own_cost(usage, self.route.price)
        listed = prices.listing(self.route.name, self.route.provider.base_url)
        for_an_hour = self._cache.lifetime == "1h" and "claude" in self.route.model
        return prices.listed_cost(usage, written_tokens, listed, for_an_hour=for_an_hour) if listed else None


def _load(api: str) -> Api:
    return cast(Api, import_module(f"{__package__}.{API_MODULES[api]}"))


def _definition(tool: ToolSpec) -> ToolDefinition:
    # Strict mode would rewrite the schema, and make optional arguments required.
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
    )


def _text_of(entry: Entry) -> str:
    calls = entry.calls if isinstance(entry, Reply) else ()
    return entry.text + "".join(call.name + call.arguments for call in calls)


def _estimate(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN
