"""The account, its repositories, and who may do what in them."""

from dataclasses import replace

from tests.support.github import views
from tests.support.github.routing import Refusal, Routes, not_found
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Repository

routes = Routes()

ROLES = {"pull": "read", "triage": "triage", "push": "write", "maintain": "maintain", "admin": "admin"}
LEGACY_PERMISSIONS = {"triage": "read", "maintain": "write"}


@routes("GET", "/user")
def get_account(call):
    if call.user.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return views.user(call.user, "PrivateUser")


@routes("GET", "/user/repos")
def list_repositories(call):
    own = [it for it in call.state.repositories.values() if it.allows(call.user, "write")]
    return [views.repository(replace(call, repository=it), "Repository") for it in call.page(own)]


@routes("POST", "/user/repos", 201)
def create_repository(call):
    body = body_of(call, "UserReposPostBody")
    return _create(call, body["name"], body.get("private", False))


@routes("POST", "{repo}/forks", 202)
def create_fork(call):
    """An account has one fork of a repository. A name that it has used gets a number."""
    parent, body = call.repository, body_of(call, "ReposOwnerRepoForksPostBody") if call.request.body else {}
    for fork in call.state.repositories.values():
        if (fork.parent, fork.owner) == (parent, call.user):
            fork.name, call.repository = body.get("name", fork.name), fork
            return get_repository(call)
    if not parent.allow_forking:
        raise Refusal(403, "The repository exists, but forking is disabled.")
    name = body.get("name", parent.name)
    if call.state.repository_named(call.user.login, name):
        name += "-1"
    return _create(call, name, parent.private, parent=parent, default_branch=parent.default_branch, copied=False)


def _create(call, name, private, **more):
    folder = call.state.folder / "bare" / call.user.login / name
    folder.mkdir(parents=True)
    call.repository = Repository(call.user, name, folder, private, **more)
    call.repository.git("init", "--bare", "--template=")
    call.state.repositories[call.repository.id] = call.repository
    return get_repository(call)


@routes("GET", "{repo}")
def get_repository(call):
    permissions = {
        name: call.repository.allows(call.user, role) and not call.user.login.endswith("[bot]")
        for name, role in ROLES.items()
    }
    return views.repository(call, "FullRepository", permissions=permissions)


@routes("PATCH", "{repo}")
def edit_repository(call):
    call.require("admin")
    body = body_of(call, "ReposOwnerRepoPatchBody")
    if "name" in body:
        call.repository.former_names.append(call.repository.name)
    vars(call.repository).update(body)
    return get_repository(call)


@routes("PUT", "{repo}/collaborators/{login}", 204)
def add_collaborator(call, login):
    """The invitation counts as accepted."""
    call.require("admin")
    body = body_of(call, "ReposOwnerRepoCollaboratorsUsernamePutBody")
    call.repository.roles[_user(call, login)] = ROLES[body.get("permission", "push")]


@routes("GET", "{repo}/collaborators/{login}/permission")
def get_permission(call, login):
    if not call.repository.allows(call.user, "write"):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    user = _user(call, login)
    role = call.repository.role(user)
    return shaped(
        "RepositoryCollaboratorPermission",
        permission=LEGACY_PERMISSIONS.get(role, role),
        role_name=role,
        user=views.user(user, "Collaborator", role_name=role),
    )


@routes("GET", "{repo}/assignees/{login}", 204)
def check_assignee(call, login):
    if call.state.users.get(login.lower()) not in (call.repository.owner, *call.repository.roles):
        raise not_found()


def _user(call, login):
    if login.lower() not in call.state.users:
        raise Refusal(404, f"{login} is not a user")
    return call.state.users[login.lower()]
