"""Reads whom a comment is for, and whether it holds a command in a place where none counts.

Only its writer's own lines are read: what it quotes says nothing about either.
"""

import re
from collections.abc import Iterable

from a2d2.domain.forge.comment_commands import VERBS, Intent, command_line
from a2d2.domain.value import Value

_VERB = rf"(?:{'|'.join(VERBS)})\b"
_LOGIN = r"[a-z0-9](?:[\w.-]*[a-z0-9])?"
_NOT_FOR = r"(?:(?:skip|ignore|not[ -]for)[ :_-]*[@/]?a2d2|[@/]?a2d2[ :,_-]*(?:skip|ignore))"
_FLAGS = re.IGNORECASE | re.ASCII | re.MULTILINE

SKIP_MARK = re.compile(
    rf"(?:[\[(]|<!--) ?(?:{_NOT_FOR}|no[ :_-]*[@/]?a2d2) ?(?:[\])]|-->)"
    rf"|^\W{{0,4}}{_NOT_FOR}[*_`]* ?(?:$|[:,.;!\u2014\uff1a]|- )",
    _FLAGS,
)
MENTION = re.compile(rf"(?<!\w)@({_LOGIN})(?:\[bot\])?", _FLAGS)
NAMES_A2D2 = re.compile(r"(?<!\w)@a2d2(?![\w-]|\.\w)|(?:^|[.!?] )a2d2[,:]", _FLAGS)
OPENING_MENTION = re.compile(
    r"[*_(]*(?:(?:hi|hey|hello|/?cc|fyi|ptal|(?:friendly |gentle )?ping|thanks|thank you)[ ,:!]+"
    r"|(?:\u4f60\u597d|\u8c22\u8c22|\u611f\u8c22|\u8bf7|\u9ebb\u70e6)[ ,\uff0c]*)?"
    rf"@(?P<login>{_LOGIN})(?P<team>/[\w-]+)?(?P<call>\()?",
    _FLAGS,
)
TALKED_ABOUT = re.compile(
    r" (?:is|are|seems|looks) (?:(?:not|now|still|no longer) )?"
    r"(?:missing|needed|required|right|wrong|redundant|unused|unnecessary|deprecated|enough)\b",
    _FLAGS,
)
"""What follows a name that is the subject of a sentence, as in "@click.option is missing" or "@ada is right"."""
MISPLACED_COMMAND = re.compile(
    # It begins a line or a sentence, or ends a line: bare, or after a few words. Elsewhere it is only talked about.
    rf"(?:^\W{{0,12}}|[.!?:;,\u3002\uff0c] ?\W{{0,4}}|^@\S+ \W{{0,4}})(?<![\w/.:])/a2d2 {_VERB}"
    rf"|^(?:\S+ ){{1,4}}\W{{0,4}}/a2d2 {_VERB}\W*$"
    rf"| /a2d2 {_VERB}[.!]*$"
    rf"|^\W{{0,4}}a2d2[,:]? {_VERB}\W*$",
    _FLAGS,
)

# fmt: off
ANNOTATIONS = frozenset((
    "abstractmethod", "apply", "autowired", "cache", "cached_property", "classmethod", "dataclass", "deprecated",
    "functools", "import", "inject", "lru_cache", "media", "nonnull", "notnull", "nullable", "overload", "override",
    "param", "property", "pytest", "return", "returns", "since", "staticmethod", "suppresswarnings", "test", "throws",
    "transactional", "ts-expect-error", "ts-ignore", "type",
))
# fmt: on
"""Code that reviewers write without backticks, and that looks like a mention."""


class Addressing(Value):
    login: str
    """The account that a2d2 acts as."""
    owner: str
    """The repository's owner. `@owner/name` is a team, and any other such name is a package."""
    own_lines: frozenset[str] = frozenset()
    """The lines of a2d2's own comments, which people paste and some mail programs quote with no `>`."""

    def knowing(self, own_comments: Iterable[str]) -> "Addressing":
        lines = (_bare(line) for body in own_comments for line in body.splitlines())
        return self.but(own_lines=frozenset(line for line in lines if len(line.split()) > 3))

    def intent(self, body: str) -> Intent:
        """Reads a comment, apart from any command on its first line."""
        lines = (" ".join(line.split()) for line in body.splitlines())
        own = [line for line in lines if line and not line.startswith(">") and _bare(line) not in self.own_lines]
        if command_line(body):
            return "misplaced_command" if MISPLACED_COMMAND.search("\n".join(own[1:])) else "plain"
        text = self._with_account_as_a2d2("\n".join(own))
        if SKIP_MARK.search(text) or (self._opens_with_a_mention(text) and not NAMES_A2D2.search(text)):
            return "for_others"
        return "misplaced_command" if MISPLACED_COMMAND.search(text) else "plain"

    def _opens_with_a_mention(self, text: str) -> bool:
        found = OPENING_MENTION.match(text)
        if found is None or found["call"] or TALKED_ABOUT.match(text, found.end()):
            return False
        login = found["login"].lower()
        return login == self.owner.lower() if found["team"] else login.partition(".")[0] not in ANNOTATIONS

    def _with_account_as_a2d2(self, text: str) -> str:
        own = self.login.lower().removesuffix("[bot]")
        return MENTION.sub(lambda found: "@a2d2" if found[1].lower() == own else found[0], text)


def _bare(line: str) -> str:
    """The line as it would be copied from the page."""
    return " ".join(re.sub(r"[`*#]", "", line).split())
