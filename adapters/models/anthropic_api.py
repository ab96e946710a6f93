"""The connection to Anthropic's Messages API."""

from typing import cast

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.settings import ThinkingEffort

from a2d2.adapters.models.claude import is_newer, profile_of
from a2d2.adapters.models.connection import Connection, PromptCache
from a2d2.adapters.models.routes import Route
from a2d2.adapters.models.splicing import Splicer


def connect(route: Route, key: str, cache: PromptCache) -> Connection:
    # This SDK adds the version itself, while people write it as they do for every other provider.
    base_url = route.provider.base_url.removesuffix("/v1")
    http = Splicer("messages")
    client = AsyncAnthropic(api_key=key, base_url=base_url, max_retries=0, http_client=http)
    # `anthropic_cache` marks the request as a whole. A mark on the last message would move, and change the prefix.
    settings = AnthropicModelSettings(
        anthropic_cache=cache.lifetime,
        anthropic_cache_instructions=cache.lifetime,
        anthropic_cache_tool_definitions=cache.lifetime,
    )
    if route.reasoning_effort:
        settings["thinking"] = cast(ThinkingEffort, route.reasoning_effort)
    profile = profile_of(route.model)
    if profile.get("anthropic_binds_thinking_blocks"):
        # Such a model refuses earlier reasoning once the tools or the prompt change. The library would then ask for
        # this in a second request, which nobody counts.
        settings["anthropic_thinking"] = {
            "type": "adaptive",
            "block_binding": {"prefix_mismatch_behavior": "drop_block"},
        }
    provider = AnthropicProvider(anthropic_client=client)
    model = AnthropicModel(
        route.model, provider=provider, profile=profile if is_newer(route.model) else None, settings=settings
    )
    return Connection(model, http)
