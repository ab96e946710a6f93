"""The connections to OpenAI's Responses API, and to Chat Completions with its servers' dialects."""

from typing import Any, cast
from urllib.parse import urlsplit

from openai import AsyncOpenAI
from openai.types import ReasoningEffort
from pydantic_ai.models import Model
from pydantic_ai.models.openai import (
    OpenAIChatModelSettings,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.models.openrouter import OpenRouterModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from pydantic_ai.settings import ThinkingLevel

from a2d2.adapters.models.connection import Connection, PromptCache
from a2d2.adapters.models.openai_streams import ChatModel, ResponsesModel, RouterModel
from a2d2.adapters.models.routes import Route
from a2d2.adapters.models.splicing import Splicer

DIALECTS = {"api.openai.com": "openai", "api.deepseek.com": "deepseek", "openrouter.ai": "openrouter"}

# Where a server puts reasoning, and the field that it then wants on every call.
REASONING_FIELDS = {
    "reasoning": "reasoning",
    "reasoning_details": "reasoning",
    "reasoning_content": "reasoning_content",
}

# Without this, a stream that is cut off in the middle of a command looks like a whole reply.
WHOLE_STREAMS = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


def connect(route: Route, key: str, cache: PromptCache) -> Connection:
    if route.provider.api == "openai-responses":
        build, http = _responses, Splicer("input")
    else:
        build, http = (
            _chat_completions,
            Splicer("messages", None if _dialect(route) == "deepseek" else _SteadyReasoning()),
        )
    client = AsyncOpenAI(api_key=key, base_url=route.provider.base_url, max_retries=0, http_client=http)
    return Connection(build(route, client, cache), http)


def _dialect(route: Route) -> str:
    return DIALECTS.get(urlsplit(route.provider.base_url).hostname or "", route.provider_name)


def _responses(route: Route, client: AsyncOpenAI, cache: PromptCache) -> Model:
    settings = OpenAIResponsesModelSettings(
        openai_store=False,
        openai_prompt_cache_key=cache.key,
        openai_reasoning_effort=cast(ReasoningEffort, route.reasoning_effort),
    )
    # The library knows which of OpenAI's own models reason, and would drop the reasoning of any other.
    known = route.model.startswith(("gpt-", "ft:"))
    profile = OpenAIModelProfile() if known else OpenAIModelProfile(openai_supports_encrypted_reasoning_content=True)
    provider = OpenAIProvider(openai_client=client)
    return ResponsesModel(route.model, provider=provider, profile=profile, settings=settings)


def _chat_completions(route: Route, client: AsyncOpenAI, cache: PromptCache) -> Model:
    dialect = _dialect(route)
    if dialect == "openrouter":
        return _openrouter(route, client, cache)
    settings = OpenAIChatModelSettings(openai_reasoning_effort=cast(ReasoningEffort, route.reasoning_effort))
    if dialect == "openai":  # other servers cache without a key, and some refuse fields that they do not know
        settings["openai_prompt_cache_key"] = cache.key
    provider = DeepSeekProvider(openai_client=client) if dialect == "deepseek" else OpenAIProvider(openai_client=client)
    return ChatModel(route.model, provider=provider, profile=WHOLE_STREAMS, settings=settings)


def _openrouter(route: Route, client: AsyncOpenAI, cache: PromptCache) -> Model:
    settings = OpenRouterModelSettings()
    if route.model.removeprefix("~").startswith("anthropic/"):  # Claude caches only when asked
        settings = OpenRouterModelSettings(
            openrouter_cache_instructions=cache.lifetime,
            openrouter_cache_tool_definitions=cache.lifetime,
            extra_body={"cache_control": {"type": "ephemeral", "ttl": cache.lifetime}},
        )
    if effort := route.reasoning_effort:
        settings["thinking"] = False if effort == "none" else cast(ThinkingLevel, effort)
    provider = OpenRouterProvider(openai_client=client)
    return RouterModel(route.model, provider=provider, profile=WHOLE_STREAMS, settings=settings)


class _SteadyReasoning:
    """Gives every call a reasoning field, which some servers demand, from the first reasoning on.

    The library adds blank ones only after the last user message, so that messages already sent would change.
    """

    field: str | None = None

    def __call__(self, messages: list[dict[str, Any]], follow: bool) -> None:
        field = self.field if follow else None
        for message in messages:
            field = field or next((wanted for name, wanted in REASONING_FIELDS.items() if message.get(name)), None)
            if field is None:
                for name in REASONING_FIELDS:
                    message.pop(name, None)
            elif message.get("tool_calls"):
                message.setdefault(field, "")
        self.field = field
