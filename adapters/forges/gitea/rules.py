"""Gitea's branch protections. Only an admin can list them; others learn only if an existing branch takes a push."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from a2d2.adapters.forges.forge import Account
from a2d2.adapters.forges.http.branches import protected_from_pushes, read_branch, unsigned_merge, unsigned_push
from a2d2.adapters.forges.http.transport import Transport
from a2d2.domain.errors import Forbidden, NotFound
from a2d2.domain.forge.pulls import Obstacle
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

GLOB_TOKEN = re.compile(r"\\.|\*\*|\[[^\]]+\]|.")
WILDCARDS = {"**": ".*", "*": "[^/]*", "?": "[^/]"}


class Protection(Value):
    rule_name: str
    enable_push: bool
    enable_push_whitelist: bool
    push_whitelist_usernames: list[str] | None
    push_whitelist_teams: list[str] | None
    require_signed_commits: bool

    def bars(self, login: str) -> bool:
        """Whether it surely refuses this account's pushes. The account may be in a team that is let through."""
        listed = self.push_whitelist_teams or login.lower() in map(str.lower, self.push_whitelist_usernames or ())
        return not self.enable_push or (self.enable_push_whitelist and not listed)


@dataclass(frozen=True)
class GiteaRules:
    api: Transport
    repository: Repository
    account: Callable[[], Awaitable[Account]]

    async def against_push(self, branch: str, signs: bool) -> list[Obstacle]:
        if rule := await self._protection(branch):
            barred = rule.bars((await self.account()).login)
        else:
            existing = await read_branch(self.api, self.repository, branch)
            barred = bool(existing and existing.protected and not existing.user_can_push)
        obstacles = [protected_from_pushes(self.repository, branch)] if barred else []
        if rule and rule.require_signed_commits and not signs:
            obstacles.append(unsigned_push(self.repository, branch))
        return obstacles

    async def against_merge(self, base: str, signs: bool) -> list[Obstacle]:
        rule = None if signs else await self._protection(base)
        return [unsigned_merge(self.repository, base)] if rule and rule.require_signed_commits else []

    async def _protection(self, branch: str) -> Protection | None:
        """The rule in force for a branch: the first that matches, in the order in which Gitea lists them."""
        try:
            rules = await self.api.get(f"/repos/{self.repository}/branch_protections", list[Protection])
        except (Forbidden, NotFound):
            return None
        return next((rule for rule in rules if matches(rule.rule_name, branch)), None)


def matches(rule_name: str, branch: str) -> bool:
    """Whether a rule covers a branch. A plain name does in any letter case; a broken glob stands for itself."""
    if not re.search(r"[*?\\\[\]{}]", rule_name):
        return rule_name.lower() == branch.lower()
    pattern, depth = "", 0
    for token in GLOB_TOKEN.findall(rule_name):
        if token == "{" or (depth and token in ",}"):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            pattern += {"{": "(?:", ",": "|", "}": ")"}[token]
        elif token.startswith("[") and token.endswith("]"):
            members = re.escape(token[1:-1].removeprefix("!")).replace(r"\-", "-")
            pattern += f"[^{members}]" if token.startswith("[!") else f"[{members}]"
        else:
            pattern += WILDCARDS.get(token) or re.escape(token[-1])
    try:
        return bool(re.fullmatch(pattern, branch))
    except re.error:
        return rule_name == branch
