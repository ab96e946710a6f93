"""Parses webhooks. One only says what to read again, since deliveries come late, twice or never."""

import hmac

from pydantic import AliasChoices, AliasPath, Field

from a2d2.adapters.relay.protocol import Number
from a2d2.domain.value import Value


class Event(Value):
    """The fields of a webhook that GitHub and Gitea share, although they name their events differently."""

    repo_id: int = Field(validation_alias=AliasPath("repository", "id"))
    pull: Number | None = Field(default=None, validation_alias=AliasPath("pull_request", "number"))
    issue: Number | None = Field(default=None, validation_alias=AliasPath("issue", "number"))
    checked_sha: str | None = Field(
        default=None,
        validation_alias=AliasChoices("sha", AliasPath("check_run", "head_sha"), AliasPath("check_suite", "head_sha")),
    )
    """A status names no pull request, and nor does a check on a fork's commit."""


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())
