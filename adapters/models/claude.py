"""What a Claude model can do. One that is newer than the library is taken to be like the newest that it knows."""

import re
from typing import cast

from pydantic_ai.profiles.anthropic import AnthropicModelProfile, anthropic_model_profile

NEWEST = "claude-opus-5-5"

# Those that do not bind their reasoning. The library goes by prefixes, and so takes a later 5-N for a plain 5.
OLDER = re.compile(r"claude-(instant|mythos-preview|mythos-5-1|([a-z]+-)?[1-4]|[a-z]+-5(?!-[1-9]\d?\b))\b")


def profile_of(model: str) -> AnthropicModelProfile:
    if not is_newer(model):
        return _listed(model)
    newest = _listed(NEWEST)
    newest["anthropic_max_output_tokens"] = _listed(model).get("anthropic_max_output_tokens")  # too many are refused
    return newest


def is_newer(model: str) -> bool:
    name = _plain(model)
    return name.startswith("claude-") and not (
        OLDER.match(name) or _listed(name).get("anthropic_binds_thinking_blocks")
    )


def _listed(model: str) -> AnthropicModelProfile:
    return cast(AnthropicModelProfile, dict(anthropic_model_profile(_plain(model)) or {}))


def _plain(model: str) -> str:
    """Gateways put the maker before the name, and write 5-5 as 5.5."""
    return model.rpartition("/")[2].replace(".", "-").removeprefix("anthropic-")
