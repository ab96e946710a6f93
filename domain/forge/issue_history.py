"""What an issue's timeline says: which pull requests offer to close it, and when it was closed and reopened."""

import re
from datetime import datetime, timedelta

from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.value import Value

CLOSING_LAG = timedelta(minutes=10)
"""How long after a merge the closing of an issue is still taken for its effect."""
MERGE_LAG = timedelta(minutes=1)
"""How long after closing the issue a forge may record the merge that did it."""

_KEYWORD = r"(?<![\w-])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
# A comment that is left open hides the rest. So it is read once, however many more a stranger opens.
_NOT_PROSE = re.compile(r"<!--.*?(?:-->|\Z)|```.*?```|`[^`\n]*`", re.DOTALL)


class LinkedPull(Value):
    """A pull request of the issue's repository whose merge would close the issue, or did."""

    number: int
    url: str
    title: str
    author: str
    is_open: bool
    merged_at: datetime | None = None
    by_a2d2: bool = False
    """Whether a2d2 opened it, with the account that it has now."""
    of_this_run: bool = False


class StateChange(Value):
    at: datetime
    is_open: bool


class IssueHistory(Value):
    pulls: tuple[LinkedPull, ...] = ()
    changes: tuple[StateChange, ...] = ()
    """Oldest first."""

    @property
    def closed_by(self) -> LinkedPull | None:
        """The pull request whose merge closed the issue, if it is closed. This run's own wins over any other."""
        if not self.changes or self.changes[-1].is_open:
            return None
        closed_at = self.changes[-1].at
        since = max([closed_at - CLOSING_LAG, *(each.at for each in self.changes if each.is_open)])
        until = closed_at + MERGE_LAG
        merged = (pull for pull in self.pulls if pull.merged_at and since <= pull.merged_at <= until)
        return max(merged, key=lambda pull: (pull.of_this_run, pull.merged_at), default=None)

    def was_reopened_after(self, merged_at: datetime) -> bool:
        """Times count whole seconds, so in the merge's own second a reopening must follow a closing in it."""
        later = [each for each in self.changes if each.at >= merged_at]
        return any(each.is_open and (place > 0 or each.at > merged_at) for place, each in enumerate(later))


def offers_to_close(text: str, ref: IssueRef) -> bool:
    """Whether a pull request's text has a closing keyword for the issue. Code and hidden comments do not count."""
    name, url = re.escape(str(ref.repository)), re.escape(ref.repository.url)
    reference = rf"(?:(?:{name})?#|gh-|{url}/{name}/issues/){ref.number}(?!\w)"
    return bool(re.search(_KEYWORD + reference, _NOT_PROSE.sub("\n", text), re.IGNORECASE))
