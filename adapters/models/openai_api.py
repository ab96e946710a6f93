"""OpenAI's Responses, and Chat Completions in the dialects that need care."""

from typing import cast
from urllib.parse import urlsplit

from openai import AsyncOpenAI
from openai.types import ReasoningEffort
from pydantic_ai.models import Model
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIChatModelSettings,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from pydantic_ai.settings import ThinkingLevel

from a2d2.adapters.models.connection import TIMEOUT, Connection
from a2d2.adapters.models.routes import Route

DIALECTS = {"api.openai.com": "openai", "api.deepseek.com": "deepseek", "openrouter.ai": "openrouter"}

# Without this, a stream that is cut off in the middle of a command looks like a whole reply.
WHOLE_STREAMS = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


def connect(route: Route, key: str, cache_key: str) -> Connection:
    client = AsyncOpenAI(api_key=key, base_url=route.provider.base_url, max_retries=0, timeout=TIMEOUT)
    build = _responses if route.provider.api == "openai-responses" else _chat_completions
    return Connection(build(route, client, cache_key), client.close)


def _responses(route: Route, client: AsyncOpenAI, cache_key: str) -> Model:
    settings = OpenAIResponsesModelSettings(
        openai_store=False,
        openai_prompt_cache_key=cache_key,
        openai_reasoning_effort=cast(ReasoningEffort, route.reasoning_effort),
    )
    # The library knows which of OpenAI's own models reason, and would drop the reasoning of any other.
    known = route.model.startswith(("gpt-", "ft:"))
    profile = OpenAIModelProfile() if known else OpenAIModelProfile(openai_supports_encrypted_reasoning_content=True)
    provider = OpenAIProvider(openai_client=client)
    return OpenAIResponsesModel(route.model, provider=provider, profile=profile, settings=settings)


def _chat_completions(route: Route, client: AsyncOpenAI, cache_key: str) -> Model:
    dialect = DIALECTS.get(urlsplit(route.provider.base_url).hostname or "", route.provider_name)
    if dialect == "openrouter":
        return _openrouter(route, client)
    settings = OpenAIChatModelSettings(openai_reasoning_effort=cast(ReasoningEffort, route.reasoning_effort))
    if dialect == "openai":  # other servers cache without a key, and some refuse fields that they do not know
        settings["openai_prompt_cache_key"] = cache_key
    provider = DeepSeekProvider(openai_client=client) if dialect == "deepseek" else OpenAIProvider(openai_client=client)
    return OpenAIChatModel(route.model, provider=provider, profile=WHOLE_STREAMS, settings=settings)


def _openrouter(route: Route, client: AsyncOpenAI) -> Model:
    settings = OpenRouterModelSettings(
        openrouter_cache_instructions=True, openrouter_cache_tool_definitions=True, openrouter_cache_messages=True
    )
    if effort := route.reasoning_effort:
        settings["thinking"] = False if effort == "none" else cast(ThinkingLevel, effort)
    provider = OpenRouterProvider(openai_client=client)
    return OpenRouterModel(route.model, provider=provider, profile=WHOLE_STREAMS, settings=settings)
