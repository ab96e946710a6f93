"""Translates an agent's failure into one of a2d2's errors, whose class says whether waiting is enough."""

import re
from datetime import UTC, datetime
from http import HTTPStatus

from a2d2.adapters.models.routes import Route
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import BadCredentials, Fault, Problem, RateLimited, Unavailable
from a2d2.domain.value import Value

AUTH_REQUIRED = -32000
QUOTA_EXCEEDED = -32003
OUTAGES = (502, 503, 504, 529)
"""Not 500, which Gemini CLI gives to any error of its own."""
STATUS_IN_WORDS = re.compile(r"\bstatus:? (\d{3})\b")
BAD_KEY_IN_WORDS = re.compile("API key not valid|API_KEY_INVALID")  # Google answers 400
OUTAGE_IN_WORDS = re.compile("stream disconnected|error sending request|fetch failed|high demand|at capacity")


class AgentError(Value):
    said: str
    code: int | None = None
    """JSON-RPC's. Gemini CLI puts its provider's HTTP status here, and Codex puts that in its words."""
    kind: str | None = None
    """Claude Code's `errorKind`."""
    resets_at: datetime | None = None
    """When the limit that has been reached ends."""


def explain(error: AgentError, route: Route, secrets: Secrets) -> Problem:
    name, said = f"`{route.name}`", error.said.rstrip(".")
    in_words = STATUS_IN_WORDS.search(said)
    status = error.code if (error.code or 0) > 0 else in_words and int(in_words[1])
    variable = route.provider.key_variable(secrets.get, route.model)
    variables = (variable,) if variable else ()
    if error.code == AUTH_REQUIRED or status == HTTPStatus.UNAUTHORIZED or BAD_KEY_IN_WORDS.search(said):
        return BadCredentials(
            f"{name} is not logged in ({said}). The sandbox hides your home folder, so put a working "
            f"{variable or 'key or token'} in {secrets.home.secrets_file}"
            + ("." if variable else f", and name it in `providers.{route.provider_name}.api_key_env`."),
            variables=variables,
        )
    out_of_quota = error.code == QUOTA_EXCEEDED
    if error.kind == "rate_limit" or status == HTTPStatus.TOO_MANY_REQUESTS or (out_of_quota and error.resets_at):
        seconds = (error.resets_at - datetime.now(UTC)).total_seconds() if error.resets_at else 0
        return RateLimited(f"{name} is rate limited ({said}).", retry_after_seconds=seconds if seconds > 0 else None)
    if out_of_quota or error.kind == "billing_error":
        message = f"The account for {name} is out of quota ({said}). Add credit, or choose another model."
        return BadCredentials(message, variables=variables)
    if error.kind in ("server_error", "overloaded") or status in OUTAGES or OUTAGE_IN_WORDS.search(said):
        return Unavailable(f"The provider of {name} is overloaded or down ({said}).")
    return Fault(f"{name} failed: {error.said}")
