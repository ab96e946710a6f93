"""Tells a push that was refused for what it holds from one that no other commit would get through."""

import re

from a2d2.domain.text.escapes import plain
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.text.redaction import redact

MAX_WORDS_CHARACTERS = 4_000

_HOOK = re.compile(r"(pre-receive )?hook declined")
_NOT_CONTENT = re.compile(
    # GitHub: a force push, a protected branch, a private email address, a token that may not change workflows.
    r"\bGH00[367]:|refusing to allow .* to create or update workflow"
    # Gitea and Forgejo, whose every refusal comes from their pre-receive hook.
    r"|is protected from (?!changing file)|not allowed to (force.)?push|permission denied|internal server error"
    r"|is read-only|environment not set"
    # What people's own hooks say of the same things.
    r"|\bbranch names? (must|should|need|does not)|must be (gpg.)?signed(?!.off)|\bunsigned commit|access denied",
    re.IGNORECASE,
)
# GitHub gives one code for all of a ruleset's rules, and lists the broken ones.
_RULESET = re.compile(r"\bGH013:")
_BROKEN_RULE = re.compile(r"^- (.*)", re.MULTILINE)
_CONTENT_RULE = re.compile(r"GITHUB PUSH PROTECTION|Push cannot contain secrets|Commit message |Files? ")
_CONTENT = re.compile(
    # GitHub: a large file, an LFS pointer with no object, a secret. Git: receive.maxInputSize, receive.fsckObjects.
    r"\bGH00[189]:|pack exceeds maximum allowed size|fsck error in packed object"
)
_BODY_TOO_LARGE = re.compile(r"^(?:error|fatal): .*(?:HTTP|returned error:) 413\b.*", re.MULTILINE)
_PROGRESS = re.compile(r"(Resolving deltas|Processing|Checking connectivity|Counting objects)\b.*\d")


def content_refusal(reason: str, complaint: str) -> str | None:
    """The remote's words, if it refused a push for its files or its message.

    `reason` is what git gives in brackets after "[remote rejected]", if anything, and `complaint` is its stderr.
    """
    said = "\n".join(_remote_lines(complaint))
    if too_large := _BODY_TOO_LARGE.search(complaint):
        return tidy(f"The push is larger than the server takes.\n{too_large[0]}")
    if _RULESET.search(said):
        rules = _BROKEN_RULE.findall(said)
        is_content = bool(rules) and all(map(_CONTENT_RULE.match, rules))
    else:
        is_content = bool(_CONTENT.search(said) or (_HOOK.fullmatch(reason) and not _NOT_CONTENT.search(said)))
    return tidy(said or reason) if is_content else None


def is_in_merge_queue(complaint: str) -> bool:
    """Whether GitHub refused a push only because the branch's pull request is in a merge queue."""
    return "has been added to a merge queue" in " ".join(" ".join(_remote_lines(complaint)).split())


def tidy(words: str) -> str:
    """A server's words, fit to be shown. A hook that finds a secret may well print it."""
    return clip(redact(plain(words), ()), MAX_WORDS_CHARACTERS, "\n…\n")


def _remote_lines(complaint: str) -> list[str]:
    lines = (line.removeprefix("remote: ") for line in re.split(r"[\r\n]", complaint) if line.startswith("remote: "))
    cleaned = (plain(line).rstrip() for line in lines)
    return [line for line in cleaned if line not in ("", "error:") and not _PROGRESS.match(line)]
