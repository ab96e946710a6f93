"""A GitHub App: its signed claims, its installations and their tokens."""

import secrets
import time

import jwt

from tests.support.github import views
from tests.support.github.routing import Refusal, Routes, not_found
from tests.support.github.schemas import shaped
from tests.support.github.state import now

routes = Routes()

NEEDS_CLAIM = r"/app(/.*)?|.*/installation"


def check_claim(app, token):
    if not app:
        raise Refusal(401, "A JSON web token could not be decoded")
    try:
        claim = jwt.decode(token, app.public_key, ["RS256"], issuer=str(app.id), options={"require": ["iat", "exp"]})
    except jwt.PyJWTError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if claim["exp"] > time.time() + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return app.user


@routes("GET", "/app")
def get_app(call):
    return views.app(call.state.app.user.login.removesuffix("[bot]"))


@routes("GET", "/users/{login}")
def get_user(call, login):
    return views.user(call.state.users[login], "PublicUser")


@routes("GET", "{repo}/installation")
def get_installation(call):
    if call.user not in call.repository.roles:
        raise not_found()
    return shaped("Installation", id=call.repository.owner.id, repository_selection="selected", permissions={})


@routes("POST", "/app/installations/{installation}/access_tokens", 201)
def create_token(call, installation):
    app, token = call.state.app, f"ghs_{secrets.token_hex(18)}"
    assert int(installation) == call.state.users["maintainer"].id
    app.tokens[token] = now() + app.token_lifetime
    expiry = f"{app.tokens[token]:%Y-%m-%dT%H:%M:%SZ}"
    return shaped("InstallationToken", token=token, expires_at=expiry, permissions={"contents": "write"})
