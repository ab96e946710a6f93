"""Asking the relay for a ticket: the one request that shows it the user's forge token."""

import asyncio
from ipaddress import ip_address

import httpx
from pydantic import TypeAdapter

from a2d2.adapters.forges.hosts import default_forge, forge_at, forge_of, host
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.adapters.network.transport import NetworkTransport
from a2d2.adapters.relay.protocol import TICKETS_PATH, Refusal, Ticket, TicketRequest, decode
from a2d2.config.secrets import Secrets
from a2d2.config.settings import ForgeSettings, Settings
from a2d2.domain.errors import BadCredentials, Problem, Unavailable
from a2d2.domain.forge.refs import Repository

TIMEOUT_SECONDS = 15
MAX_REASON_CHARACTERS = 300


class NotInstalled(Problem):
    def __init__(self, install_url: str | None) -> None:
        fix = f"Set it up at {one_line(install_url)}" if install_url else "Ask whoever runs it to add the repository."
        super().__init__(f"The relay is not installed on this repository. {fix}")
        self.install_url = install_url


class Denied(Problem):
    """The relay will not take this token, or must not be given it."""


def relayed_forge(settings: Settings) -> ForgeSettings:
    """The one forge that the relay serves. A ticket names no forge, so the relay would send any token to that one."""
    return forge_at(settings.relay.forge or default_forge(settings).url, settings)


async def ask_ticket(settings: Settings, secrets: Secrets, repository: Repository) -> str:
    """The URL of the repository's stream, good for one connection.

    Raises `NotInstalled`, `Denied`, `NetworkRefused` or `Unavailable`.
    """
    assert settings.relay.url
    if not is_private(settings.relay.url):
        raise Denied(f"{settings.relay.url} is not encrypted, so it gets no token. Begin `relay.url` with https://.")
    token = await _token(settings, secrets, repository)
    try:
        async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS, transport=NetworkTransport()) as client:
            response = await client.post(
                settings.relay.url + TICKETS_PATH,
                headers={"Authorization": f"Bearer {token}"},
                json=TicketRequest(repo=str(repository)).model_dump(),
            )
    except httpx.RequestError as error:
        raise Unavailable(f"The relay did not answer ({str(error) or type(error).__name__}).") from error
    return _stream_url(response, token)


def is_private(url: str) -> bool:
    """Whether nobody on the way can read what is sent there."""
    return url.startswith(("https://", "wss://")) or is_loopback(url)


def is_loopback(url: str) -> bool:
    try:
        hostname = httpx.URL(url).host
        return hostname == "localhost" or ip_address(hostname).is_loopback
    except (ValueError, httpx.InvalidURL):
        return False


def one_line(text: str) -> str:
    return " ".join(text.split())[:MAX_REASON_CHARACTERS]


async def _token(settings: Settings, secrets: Secrets, repository: Repository) -> str:
    forge = forge_of(repository, settings)
    if (served := relayed_forge(settings)).url != forge.url:
        raise Denied(f"The relay is for {host(served)}. If it serves {host(forge)}, set `relay.forge` to {forge.url}")
    try:
        return await asyncio.to_thread(TokenSource.of(forge, settings, secrets).read)
    except BadCredentials as problem:
        raise Denied(str(problem)) from problem


def _stream_url(response: httpx.Response, token: str) -> str:
    if response.is_success and (ticket := decode(response.content, TypeAdapter(Ticket))):
        if not is_private(ticket.stream_url):
            raise Denied("The relay's stream is not encrypted. On the relay, set `relay.url` to its https:// address.")
        return ticket.stream_url
    refusal = decode(response.content, TypeAdapter(Refusal)) or Refusal()
    reason = one_line(refusal.message.replace(token, "…")) or response.reason_phrase
    if response.status_code == httpx.codes.CONFLICT:
        raise NotInstalled(refusal.install_url)
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise Denied(f"The relay denied access: {reason}")
    raise Unavailable(f"The relay answered {response.status_code} with no ticket: {reason}")
