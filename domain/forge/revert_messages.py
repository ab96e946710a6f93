"""Reads from a commit's message what it reverts, as git, GitHub's button and Gitea's button each write that."""

import re
from collections.abc import Collection

_LINE = r"(?im)^[^\w\n]*(?:this )?reverts?:? "
_COMMIT = re.compile(_LINE + r"(?:commit )?([0-9a-f]{7,64})\b")


def reverts_commit(message: str, commits: Collection[str]) -> bool:
    return any(commit.startswith(named.lower()) for named in _COMMIT.findall(message) for commit in commits)


def reverts_pull(message: str, repository: str, number: int) -> bool:
    """A squash of a revert may keep only the title or the description of the revert's own pull request."""
    by_number = rf"(?:pull request |PR )?(?:{re.escape(repository)})?#{number}\b"
    by_title = rf'"(?!Revert )(?:Merge pull request #{number} .*|.* \(#{number}\))"'
    return bool(re.search(rf"{_LINE}(?:{by_number}|{by_title})", message))
