"""The relay's three endpoints: webhooks, tickets, and the stream that a ticket opens. It keeps nothing on disk."""

import asyncio
import logging
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from fastapi import FastAPI, HTTPException, Request, Response, WebSocket, WebSocketDisconnect, status
from pydantic import TypeAdapter

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.locate import FLAGS, REPOSITORY
from a2d2.adapters.racing import race
from a2d2.adapters.relay import protocol
from a2d2.adapters.relay.client import Denied, NotInstalled
from a2d2.adapters.relay.protocol import Hello, Message, Refusal, Repo, Ticket, TicketRequest, decode
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem
from a2d2.interfaces.relay.channel import Channel, Subscriber
from a2d2.interfaces.relay.tickets import TicketHolder, Tickets
from a2d2.interfaces.relay.webhooks import Event, is_signed

WEBHOOKS_PATH = "/v1/webhooks"
STREAMS_PATH = "/v1/streams"
MAX_WEBHOOK_BYTES = 5 * 2**20
MAX_MESSAGE_BYTES = 2**16
REMEMBERED_DELIVERIES = 1000
STREAM_SECONDS = 3600
"""How long someone whose access is withdrawn can stay subscribed."""

logger = logging.getLogger(__name__)


class Relay:
    def __init__(self, settings: Settings, secrets: Secrets, webhook_secret: str) -> None:
        self._settings, self._secrets, self._webhook_secret = settings, secrets, webhook_secret
        self._tickets = Tickets(settings, secrets)
        self._channels: dict[int, Channel] = {}
        """By the repository's ID, which outlasts a rename."""
        self._deliveries: deque[str] = deque(maxlen=REMEMBERED_DELIVERIES)
        self.app = FastAPI(openapi_url=None)
        self.app.add_api_route(WEBHOOKS_PATH, self.take_webhook, methods=["POST"])
        self.app.add_api_route(protocol.TICKETS_PATH, self.issue_ticket, methods=["POST"])
        self.app.add_api_websocket_route(STREAMS_PATH + "/{ticket}", self.stream)

    async def take_webhook(self, request: Request) -> Response:
        body = await _read_body(request, MAX_WEBHOOK_BYTES)
        if not is_signed(body, request.headers.get("X-Hub-Signature-256", ""), self._webhook_secret):
            return _refusal(
                status.HTTP_401_UNAUTHORIZED, "The signature is wrong. Give the webhook the relay's secret."
            )
        if body.startswith(b"payload="):
            return _refusal(status.HTTP_415_UNSUPPORTED_MEDIA_TYPE, "Set the content type to application/json.")
        event, delivery = decode(body, TypeAdapter(Event)), request.headers.get("X-GitHub-Delivery")
        if event and event.repo_id in self._channels and delivery not in self._deliveries:
            self._channels[event.repo_id].on_event(event)
            if delivery:
                self._deliveries.append(delivery)
        return Response(status_code=status.HTTP_202_ACCEPTED)

    async def issue_ticket(self, request: Request) -> Response:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token:
            return _refusal(status.HTTP_401_UNAUTHORIZED, "Send a forge token as `Authorization: Bearer`.")
        asked = decode(await _read_body(request, MAX_MESSAGE_BYTES), TypeAdapter(TicketRequest))
        if not asked or not (named := re.fullmatch(REPOSITORY, asked.repo, FLAGS)):
            return _refusal(status.HTTP_400_BAD_REQUEST, 'Send {"repo": "owner/name"}.')
        try:
            ticket = await self._tickets.issue(named["owner"], named["name"], token)
        except Denied as problem:
            return _refusal(status.HTTP_403_FORBIDDEN, str(problem))
        except NotInstalled as problem:
            refusal = Refusal(message=f"The relay's account cannot read {asked.repo}.", install_url=problem.install_url)
            return _reply(status.HTTP_409_CONFLICT, refusal)
        except Problem as problem:
            logger.warning("%s", problem)
            return _refusal(status.HTTP_503_SERVICE_UNAVAILABLE, "The relay cannot read the forge. Its log says why.")
        address = self._settings.relay.url or str(request.base_url).rstrip("/")
        return _reply(status.HTTP_200_OK, Ticket(stream_url=f"ws{address.removeprefix('http')}{STREAMS_PATH}/{ticket}"))

    async def stream(self, socket: WebSocket, ticket: str) -> None:
        with suppress(WebSocketDisconnect):
            await socket.accept()
            if not (admission := self._tickets.redeem(ticket)):
                await socket.close(protocol.TICKET_EXPIRED)
                return
            with self._subscription(admission) as (channel, subscriber):
                subscriber.send(Hello(repo=Repo(id=admission.repo_id, full_name=str(admission.repository))))
                await race(
                    _keep_receiving(socket, channel, subscriber),
                    _keep_sending(socket, subscriber),
                    _close_in_time(socket, subscriber),
                )

    @contextmanager
    def _subscription(self, admission: TicketHolder) -> Iterator[tuple[Channel, Subscriber]]:
        fresh = Channel(partial(open_forge, admission.repository, self._settings, self._secrets))
        channel, subscriber = self._channels.setdefault(admission.repo_id, fresh), Subscriber()
        channel.subscribers.add(subscriber)
        try:
            yield channel, subscriber
        finally:
            channel.subscribers.remove(subscriber)
            if not channel.subscribers:
                del self._channels[admission.repo_id]


async def _keep_receiving(socket: WebSocket, channel: Channel, subscriber: Subscriber) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        text = message.get("text") or ""
        if text == protocol.PING:
            await socket.send_text(protocol.PONG)
        elif interest := decode(text, protocol.INTEREST):
            channel.ask(subscriber, interest)


async def _keep_sending(socket: WebSocket, subscriber: Subscriber) -> None:
    while True:
        await socket.send_text((await subscriber.outbox.get()).model_dump_json())


async def _close_in_time(socket: WebSocket, subscriber: Subscriber) -> None:
    try:
        await socket.close(status.WS_1013_TRY_AGAIN_LATER, await asyncio.wait_for(subscriber.dismissal, STREAM_SECONDS))
    except TimeoutError:
        await socket.close(protocol.TICKET_EXPIRED)


async def _read_body(request: Request, max_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise HTTPException(status.HTTP_413_CONTENT_TOO_LARGE, f"The body is over {max_bytes} bytes.")
    return bytes(body)


def _refusal(code: int, message: str) -> Response:
    return _reply(code, Refusal(message=message))


def _reply(code: int, message: Message) -> Response:
    return Response(message.model_dump_json(), code, media_type="application/json")
