"""The account in use on each forge. No token ever reaches the browser."""

import asyncio
from typing import Annotated

from fastapi import Depends, Request

from a2d2.adapters.forges.accounts import ForgeIdentity, Login, LoginStatus, identity, log_out
from a2d2.adapters.forges.hosts import host, known_forges
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import NamedForge, UserSettings
from a2d2.interfaces.panel.routing import Client, Notice, Router

router = Router()


class Accounts(Value):
    accounts: tuple[ForgeIdentity, ...]


async def _logins(request: Request) -> dict[str, Login]:
    logins: dict[str, Login] = request.app.state.logins
    return logins


async def _gh_account(tasks: Client, forge: NamedForge, settings: UserSettings) -> ForgeIdentity:
    account = await identity(forge, settings, Secrets(tasks.home))
    if not account.by_gh:
        raise Problem(f"gh's login is not what a2d2 uses for {account.host}. Change its token or its `forges` entry.")
    return account


Logins = Annotated[dict[str, Login], Depends(_logins)]
"""The latest login for each host."""
GhAccount = Annotated[ForgeIdentity, Depends(_gh_account)]


@router.page("/account", "account/page.html")
async def accounts(tasks: Client, settings: UserSettings) -> Accounts:
    found = await asyncio.gather(*(identity(forge, settings, Secrets(tasks.home)) for forge in known_forges(settings)))
    return Accounts(accounts=tuple(found))


@router.action("/account/{host}/login")
async def begin_login(account: GhAccount, logins: Logins) -> Notice:
    """Begins a login, or joins the one under way."""
    if account.host not in logins or logins[account.host].status.state != "waiting":
        logins[account.host] = Login(account.host)
    return Notice(text="Asking for a one-time code.", location=f"/account/{account.host}/login")


@router.page("/account/{host}/login", "account/login.html", live=True)
async def login(forge: NamedForge, logins: Logins) -> LoginStatus:
    if host(forge) not in logins:
        raise NotFound("No login is under way. Begin one on the Account page.")
    return logins[host(forge)].status


@router.action("/account/{host}/cancel")
async def cancel_login(forge: NamedForge, logins: Logins) -> Notice:
    if under_way := logins.get(host(forge)):
        await under_way.cancel()
        if under_way.status.state == "done":
            raise Problem("The login was complete already. To undo it, choose Log out on the Account page.")
    return Notice(text="No login is under way now.")


@router.action("/account/{host}/logout")
async def logout(tasks: Client, account: GhAccount, forge: NamedForge, settings: UserSettings) -> Notice:
    await log_out(account.host, account.login)
    after = await identity(forge, settings, Secrets(tasks.home))
    if after.state == "in":  # gh holds several accounts, and has switched to the next
        text = f"{account.login} is logged out, but a2d2 now acts as {after.login}, gh's other login on {account.host}."
        return Notice(text=text, progress="accepted", location="/account")
    return Notice(text=f"Logged out of {account.host}.", location="/account")
