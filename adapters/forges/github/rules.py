"""GitHub's rulesets, which any reader can list, and its older branch protections, which only an admin sees whole."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from pydantic import AliasChoices, AliasPath, Field

from a2d2.adapters.forges.http.branches import protected_from_pushes, read_branch, unsigned_merge, unsigned_push
from a2d2.adapters.forges.http.transport import Transport, parse
from a2d2.domain.errors import Forbidden, NotFound
from a2d2.domain.forge.pulls import Obstacle
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

# All but the first two are ordinary on a base. On the task's own branch they refuse the pushes of fix rounds.
RESTRICTIONS = {
    "creation": "restricts who may create it",
    "update": "restricts who may update it",
    "pull_request": "lets it change only through a pull request",
    "required_status_checks": "lets it take only commits whose checks have passed elsewhere",
    "merge_queue": "lets it change only through a merge queue",
    "required_deployments": "lets it take only commits that have been deployed",
    "workflows": "lets it take only commits that have passed certain workflows",
    "code_scanning": "lets it take only commits that have been scanned",
}
NAME_TESTS = {"starts_with": str.startswith, "ends_with": str.endswith, "contains": str.__contains__}

UPDATE_RULE = """
query UpdateRule($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) {
      refUpdateRule { requiresSignatures viewerCanPush requiredApprovingReviewCount requiredStatusCheckContexts }
    }
  }
}
"""
IN_RULE = ("data", "repository", "ref", "refUpdateRule")


class Parameters(Value):
    operator: str = ""
    pattern: str = ""
    negate: bool = False

    def refuses(self, name: str) -> bool:
        if test := NAME_TESTS.get(self.operator):
            return test(name, self.pattern) == self.negate
        try:
            return self.operator == "regex" and bool(re.search(self.pattern, name)) == self.negate
        except re.error:  # GitHub's syntax is RE2, which has forms that Python lacks
            return False

    def __str__(self) -> str:
        verb = {"starts_with": "start with", "ends_with": "end with", "contains": "contain"}.get(self.operator, "match")
        return f"must {'not ' if self.negate else ''}{verb} {self.pattern!r}"


class Rule(Value):
    type: str
    ruleset_id: int | None = None
    parameters: Parameters = Parameters()


class Ruleset(Value):
    current_user_can_bypass: str | None = None


class Protection(Value):
    """A branch protection, from the REST API or from the GraphQL query."""

    locked: bool = Field(default=False, validation_alias=AliasPath("lock_branch", "enabled"))
    needs_signatures: bool = Field(
        default=False,
        validation_alias=AliasChoices(
            AliasPath("required_signatures", "enabled"),
            AliasPath(*IN_RULE, "requiresSignatures"),
        ),
    )
    admits_account: bool = Field(default=True, validation_alias=AliasPath(*IN_RULE, "viewerCanPush"))
    binds_account: bool = Field(default=True, validation_alias=AliasPath("enforce_admins", "enabled"))
    reviews: object = Field(
        default=None,
        validation_alias=AliasChoices(
            "required_pull_request_reviews", AliasPath(*IN_RULE, "requiredApprovingReviewCount")
        ),
    )
    checks: object = Field(
        default=None,
        validation_alias=AliasChoices(
            AliasPath("required_status_checks", "contexts"), AliasPath(*IN_RULE, "requiredStatusCheckContexts")
        ),
    )

    @property
    def bars_pushes(self) -> bool:
        return not self.admits_account or (self.binds_account and bool(self.reviews or self.checks))


@dataclass(frozen=True)
class GitHubRules:
    api: Transport
    repository: Repository

    async def against_push(self, branch: str, signs: bool) -> list[Obstacle]:
        existing = await read_branch(self.api, self.repository, branch)
        obstacles = [
            obstacle
            for rule in await self._rules(branch)
            if not (existing and rule.type == "creation")
            and (obstacle := self._push_obstacle(rule, branch, signs))
            and not await self._bypasses(rule)
        ]
        if existing and existing.protected:
            protection = await self._protection(branch)
            if protection.locked:
                obstacles.append(self._locked("push", branch))
            elif protection.bars_pushes:
                obstacles.append(protected_from_pushes(self.repository, branch))
            if protection.needs_signatures and not signs:
                obstacles.append(unsigned_push(self.repository, branch))
        return list(dict.fromkeys(obstacles))

    async def against_merge(self, base: str, signs: bool) -> list[Obstacle]:
        """A person merges, so what a2d2's account may bypass does not count here."""
        existing = await read_branch(self.api, self.repository, base)
        protection = await self._protection(base) if existing and existing.protected else Protection()
        obstacles = [self._locked("merge", base)] if protection.locked else []
        if not signs and (
            protection.needs_signatures or any(rule.type == "required_signatures" for rule in await self._rules(base))
        ):
            obstacles.append(unsigned_merge(self.repository, base))
        return obstacles

    def _push_obstacle(self, rule: Rule, branch: str, signs: bool) -> Obstacle | None:
        if rule.type == "required_signatures" and not signs:
            return unsigned_push(self.repository, branch)
        if rule.type == "branch_name_pattern" and rule.parameters.refuses(branch):
            why = f"says that its name {rule.parameters}"
        elif rule.type in RESTRICTIONS:
            why = RESTRICTIONS[rule.type]
        else:
            return None
        text = (
            f"a2d2 could not push {branch} to {self.repository}: a ruleset {why}. Exclude the branch from the ruleset, "
            f"or let a2d2's account bypass it. See {self.repository.url}/{self.repository}/rules"
        )
        return Obstacle(blocks="push", text=text)

    def _locked(self, blocks: Literal["push", "merge"], branch: str) -> Obstacle:
        page = f"{self.repository.url}/{self.repository}/settings/branches"
        return Obstacle(blocks=blocks, text=f"{branch} is locked, so it takes no commit. Unlock it at {page}")

    async def _rules(self, branch: str) -> list[Rule]:
        """The active rules for a branch of this name, whether or not there is one."""
        with suppress(Forbidden, NotFound):  # the owner's plan or the server has no rulesets
            return await self.api.every(f"/repos/{self.repository}/rules/branches/{quote(branch)}", Rule)
        return []

    async def _bypasses(self, rule: Rule) -> bool:
        if rule.ruleset_id is not None:
            with suppress(Forbidden, NotFound):
                ruleset = await self.api.get(f"/repos/{self.repository}/rulesets/{rule.ruleset_id}", Ruleset)
                return ruleset.current_user_can_bypass in ("always", "exempt")
        return False

    async def _protection(self, branch: str) -> Protection:
        with suppress(Forbidden, NotFound):
            return await self.api.get(f"/repos/{self.repository}/branches/{quote(branch)}/protection", Protection)
        with suppress(Forbidden, NotFound):  # this much is shown to an account that is no admin
            variables = {"owner": self.repository.owner, "name": self.repository.name, "ref": f"refs/heads/{branch}"}
            return parse(await self.api.graphql(UPDATE_RULE, variables), Protection)
        return Protection()
