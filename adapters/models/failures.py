"""Translates a provider's failure into one of a2d2's errors, whose class says who can fix it."""

import re
from http import HTTPStatus
from pathlib import Path

from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelAuthenticationError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelNotFoundError,
    ModelQuotaExceededError,
    ModelRateLimitError,
    ModelRequestRejectedError,
    ModelTimeoutError,
    ModelUnavailableError,
)
from pydantic_ai.messages import ModelResponse

from a2d2.adapters.models.images import ABOUT_IMAGES
from a2d2.adapters.models.replies import clean
from a2d2.adapters.models.routes import Route
from a2d2.adapters.network.trust import causes
from a2d2.adapters.network.variables import NetworkRefused
from a2d2.domain.errors import BadCredentials, ContextOverflow, Declined, Fault, Problem, RateLimited, Unavailable
from a2d2.domain.text.lazy_text import clip

# Compatible servers and gateways say it without the error code that the library looks for.
OVERFLOW = re.compile(
    "|".join(
        (
            "exceed_context_size_error|exceeds the available context size",  # llama.cpp
            "maximum context length|exceeds the context window",  # OpenAI's words, passed on
            "prompt is too long|exceed context limit",  # Anthropic's
            "input is too long",  # Bedrock's
            r"input token count \S+ exceeds the maximum",  # Gemini
            "maximum prompt length",  # xAI
            "greater than the context length",  # LM Studio
            "request too large for",  # OpenAI's 429 for more than a whole minute's tokens, which no wait fixes
        )
    ),
    re.IGNORECASE,
)

# A filter that stops the prompt answers with an error, where one that stops the reply ends the stream in order.
FILTERED = re.compile(
    "|".join(
        (
            "content_policy_violation|cyber_policy|violating our usage policy",  # OpenAI
            r"content_filter\b",  # Azure
            "content filtering policy",  # Anthropic
            "requires moderation",  # OpenRouter, with status 403
            "content exists risk",  # DeepSeek
        )
    ),
    re.IGNORECASE,
)


def refusal_in(response: ModelResponse, route: Route) -> Declined | None:
    if response.finish_reason != "content_filter":
        return None
    details = response.provider_details or {}
    said = ": ".join(str(details[name]) for name in ("refusal_category", "refusal") if details.get(name))
    return _declined(route, clip(" ".join(clean(said).split()), 400).rstrip(".") or "it gave no reason")


def _declined(route: Route, said: str) -> Declined:
    return Declined(f"`{route.name}` declined to answer ({said}).")


def explain(error: ModelAPIError, route: Route, key: str | None, secrets_file: Path) -> Problem:
    name, address, variable = f"`{route.name}`", route.provider.base_url, route.provider.api_key_env
    variables = (variable,) if variable else ()
    said = _words(error, key)
    if refused := next((cause for cause in causes(error) if isinstance(cause, NetworkRefused)), None):
        return NetworkRefused(f"{name} cannot be reached. {refused}")
    if _overflowed(error):
        return ContextOverflow(f"The conversation is too long for {name} ({said}).")
    if FILTERED.search(str(error.body)):
        return _declined(route, said)
    if isinstance(error, ModelQuotaExceededError):
        message = f"The account for {name} is out of quota ({said}). Add credit, or choose another model."
        return BadCredentials(message, variables=variables)
    if isinstance(error, ModelAuthenticationError):
        fix = f"Put a working {variable} in {secrets_file}" if variable else "Name one in its provider's `api_key_env`"
        return BadCredentials(f"{name} refused the request's key ({said}). {fix}.", variables=variables)
    if isinstance(error, ModelRateLimitError):
        return RateLimited(f"{name} is rate limited ({said}).", retry_after_seconds=error.retry_after)
    if isinstance(error, ModelUnavailableError):  # also within a stream, where Anthropic often says so
        return Unavailable(f"{name} is overloaded or down ({said}).", retry_after_seconds=error.retry_after)
    if error.in_stream or _broke_off(error):
        return Fault(f"The reply from {name} broke off ({said}).")
    if isinstance(error, ModelConnectionError):
        return Unavailable(f"{name} does not answer at {address} ({said}). Check that its server is up.")
    if isinstance(error, ModelNotFoundError):
        return Problem(f"{address} has no model `{route.model}` ({said}). Check the name, and the `base_url`.")
    if isinstance(error, ModelRequestRejectedError) or (isinstance(error, ModelHTTPError) and error.status_code < 500):
        return Problem(f"{name} refused the request ({said}). Check its settings, or choose another model.")
    return Fault(f"{name} failed ({said}).")


def refuses_images(error: ModelAPIError) -> bool:
    """Whether the images of a request that has some are why it failed."""
    if isinstance(error, ModelRateLimitError | ModelQuotaExceededError | ModelAuthenticationError):
        return False
    return _too_many_bytes(error) or (bool(ABOUT_IMAGES.search(str(error.body))) and not _overflowed(error))


def _too_many_bytes(error: ModelAPIError) -> bool:
    return isinstance(error, ModelHTTPError) and error.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE


def _overflowed(error: ModelAPIError) -> bool:
    return (
        _too_many_bytes(error)
        or isinstance(error, ModelContextWindowExceededError)
        or bool(OVERFLOW.search(str(error.body)))
    )


def _broke_off(error: ModelAPIError) -> bool:
    return (
        isinstance(error, ModelConnectionError) and error.phase == "read" and not isinstance(error, ModelTimeoutError)
    )


def _words(error: ModelAPIError, key: str | None) -> str:
    """The provider's error message, on one line and redacted. Some quote the key that they refuse."""
    body = error.body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    fallback = "no explanation" if isinstance(error, ModelHTTPError) else error.message
    words = " ".join(clean(str(body or fallback)).split())
    if key:
        words = words.replace(key, "[key]")
    status = f"{error.status_code}: " if isinstance(error, ModelHTTPError) and not error.in_stream else ""
    return status + clip(words, 400).rstrip(".")
