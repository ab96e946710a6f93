"""The records that several modules of routes show, as GitHub shows them."""

from tests.support.github.schemas import shaped


def user(it, schema="SimpleUser", **more):
    return shaped(schema, id=it.id, login=it.login, type="Bot" if it.login.endswith("[bot]") else "User", **more)


def repository(call, schema, **more):
    it = call.repository
    return shaped(
        schema,
        id=it.id,
        name=it.name,
        full_name=it.full_name,
        owner=user(it.owner),
        private=it.private,
        archived=it.archived,
        default_branch=it.default_branch,
        html_url=web_url(call),
        clone_url=f"{web_url(call)}.git",
        url=f"{call.state.api_url}/repos/{it.full_name}",
        **more,
    )


def web_url(call, path=""):
    return f"{call.state.url}/{call.repository.full_name}{path}"


def issue_fields(call, it):
    """Those that an issue and a pull request share."""
    return {
        "id": it.id,
        "number": it.number,
        "title": it.title,
        "body": it.body,
        "state": it.state,
        "user": user(it.user),
        "author_association": association(call, it.user),
        "html_url": web_url(call, f"/{'pull' if it.pull else 'issues'}/{it.number}"),
        "created_at": it.created_at,
        "updated_at": it.updated_at,
    }


def association(call, person):
    if person is call.repository.owner:
        return "OWNER"
    return call.repository.associations.get(person) or ("COLLABORATOR" if person in call.repository.roles else "NONE")


def team(slug, schema="Team"):
    return shaped(schema, name=slug.title(), slug=slug, type="organization")


def app(slug):
    return shaped("Integration", slug=slug, owner=shaped("SimpleUser"), permissions={})
