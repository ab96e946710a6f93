"""The library's models for OpenAI's two protocols, with streams that mend or add what it would miss."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.messages import ModelResponseStreamEvent, PartDeltaEvent, ThinkingPartDelta
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesStreamedResponse,
    OpenAIStreamedResponse,
)
from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterStreamedResponse


class _SeparateCalls(OpenAIStreamedResponse):
    """Gives each call an index of its own. Some servers give all the same one, and the library would join them."""

    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        own_index: dict[tuple[int, str | None], int] = {}
        latest_id: dict[int, str | None] = {}
        async for chunk in super().validate_chunks():
            for call in (chunk.choices and chunk.choices[0].delta and chunk.choices[0].delta.tool_calls) or ():
                if call.index is None:  # the library separates these by itself
                    continue
                # An ID alone begins no call: some servers put a fresh one on every piece.
                if call.id and ((call.function and call.function.name) or (call.index, call.id) in own_index):
                    latest_id[call.index] = call.id
                known_as = call.index, latest_id.setdefault(call.index, call.id)
                call.index = own_index.setdefault(known_as, len(own_index))
            yield chunk


class _OpenRouterStream(_SeparateCalls, OpenRouterStreamedResponse):
    pass


class _ResponsesStream(OpenAIResponsesStreamedResponse):
    """Tells when hidden reasoning begins. The library tells of it only once it has ended."""

    def _map_event(self, chunk: Any) -> Iterator[ModelResponseStreamEvent]:
        if chunk.type == "response.output_item.added" and chunk.item.type == "reasoning":
            yield PartDeltaEvent(index=chunk.output_index, delta=ThinkingPartDelta(content_delta=""))
        yield from super()._map_event(chunk)


class ChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _SeparateCalls


class RouterModel(OpenRouterModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _OpenRouterStream


class ResponsesModel(OpenAIResponsesModel):
    @property
    def _streamed_response_cls(self) -> type[OpenAIResponsesStreamedResponse]:
        return _ResponsesStream
