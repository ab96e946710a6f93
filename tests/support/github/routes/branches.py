"""Branches, their rulesets and their protections."""

from pathlib import PurePosixPath
from urllib.parse import quote

from tests.support.github.routing import Refusal, Routes, not_found
from tests.support.github.schemas import body_of, shaped

routes = Routes()

RULE_SCHEMAS = {
    "creation": 0,
    "update": 1,
    "deletion": 2,
    "required_linear_history": 3,
    "merge_queue": 4,
    "required_deployments": 5,
    "required_signatures": 6,
    "pull_request": 7,
    "required_status_checks": 8,
    "non_fast_forward": 9,
    "branch_name_pattern": 13,
    "workflows": 15,
    "code_scanning": 16,
}


@routes("GET", "{repo}/branches")
def list_branches(call):
    branches = call.page(list(call.repository.branches().items()))
    call.repository.finish_copying()  # so a new fork is empty at the first look
    return [shaped("ShortBranch", name=name, commit=shaped("ShortBranchPropCommit", sha=sha)) for name, sha in branches]


@routes("GET", "{repo}/branches/{name+}/protection")
def get_protection(call, name):
    if not call.repository.allows(call.user, "admin"):
        raise not_found()
    if not (it := call.repository.protections.get(name)):
        raise Refusal(404, "Branch not protected")
    signatures = {"url": "", "enabled": it.signed}
    rules = {"lock_branch": {"enabled": it.locked}, "enforce_admins": {"url": "", "enabled": True}}
    if it.reviews:
        reviews = shaped("ProtectedBranchPullRequestReview", required_approving_review_count=it.reviews)
        rules["required_pull_request_reviews"] = reviews
    return shaped("BranchProtection", required_signatures=signatures, **rules)


@routes("GET", "{repo}/branches/{name+}")
def get_branch(call, name):
    repository = call.repository
    if not (sha := repository.branches().get(name)):
        if renamed := repository.renamed_branches.get(name):
            location = call.request.url.copy_with(path=call.request.url.path.removesuffix(name) + quote(renamed))
            raise Refusal(301, "Moved Permanently", headers={"Location": str(location)})
        raise Refusal(404, "Branch not found")
    details = shaped("CommitPropCommit", tree=shaped("CommitPropCommitPropTree"))
    return shaped(
        "BranchWithProtection",
        name=name,
        commit=shaped("Commit", sha=sha, commit=details),
        protected=name in repository.protections or bool(_rulesets(call, name)),
        protection={},
        _links={"html": "", "self": ""},
    )


@routes("POST", "{repo}/branches/{name+}/rename", 201)
def rename_branch(call, name):
    call.require("write")
    repository, new_name = call.repository, body_of(call, "ReposOwnerRepoBranchesBranchRenamePostBody")["new_name"]
    repository.git("branch", "--move", name, new_name)
    repository.renamed_branches[name] = new_name
    if repository.default_branch == name:
        repository.default_branch = new_name
    for issue in repository.pulls():
        if (issue.state, issue.pull.base) == ("open", name):
            issue.pull.base = new_name
            issue.update()
    repository.notice_push()
    return get_branch(call, new_name)


@routes("GET", "{repo}/rules/branches/{name+}")
def list_rules(call, name):
    """The branch need not exist."""
    return call.page(
        [
            shaped(
                f"RepositoryRuleDetailedOneof{RULE_SCHEMAS[kind]}",
                type=kind,
                ruleset_id=ruleset.id,
                **({"parameters": parameters} if parameters else {}),
            )
            for ruleset in _rulesets(call, name)
            for kind, parameters in ruleset.rules.items()
        ]
    )


@routes("GET", "{repo}/rulesets/{ruleset_id}")
def get_ruleset(call, ruleset_id):
    [it] = (it for it in call.repository.rulesets if it.id == int(ruleset_id))
    bypass = "always" if call.user.login in it.bypassers else "never"
    return shaped("RepositoryRuleset", id=it.id, enforcement="active", current_user_can_bypass=bypass)


def _rulesets(call, branch):
    path = PurePosixPath("/", branch)
    return [it for it in call.repository.rulesets if it.pattern == "~ALL" or path.match(f"/{it.pattern}")]
