"""One WebSocket, from its greeting to its close code."""

import asyncio
from contextlib import suppress

from pydantic import BaseModel, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from recado_api.public.live import protocol
from recado_api.public.live.access import Access
from recado_api.public.live.client import Client
from recado_api.public.live.hub import Hub
from recado_api.public.live.protocol import error, frame

MOST_SUBSCRIPTIONS = 10
ACTIVITY_SECONDS = 30


class _Data(BaseModel):
    channel: str = ""
    auth: str = ""


class _Request(BaseModel):
    event: str
    data: _Data | str | None = None


async def converse(socket: WebSocket, hub: Hub, access: Access) -> None:
    client = Client()
    hub.clients.add(client)
    greeting = {"socket_id": client.socket_id, "activity_timeout": ACTIVITY_SECONDS}
    client.send(frame("pusher:connection_established", greeting))
    try:
        with suppress(WebSocketDisconnect):
            await _until_closed(socket, hub, access, client)
        if client.closed.done():
            await close(socket, *client.closed.result())
    finally:
        hub.clients.remove(client)


async def close(socket: WebSocket, code: int, reason: str) -> None:
    """A client that has gone, or that doesn't read, goes without its close code."""
    with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):
        async with asyncio.timeout(5):
            await socket.close(code, reason)


async def _until_closed(socket: WebSocket, hub: Hub, access: Access, client: Client) -> None:
    subscribe_within = access.settings.pusher_subscribe_within.total_seconds()

    async def read() -> None:
        while (message := await socket.receive())["type"] == "websocket.receive":
            await _answer(hub, access, client, message.get("text") or "")

    async def write() -> None:
        while True:
            await socket.send_text(await client.next_frame())

    async def expel_if_idle() -> None:
        await asyncio.sleep(subscribe_within)
        while client.users:
            await asyncio.sleep(subscribe_within)
        client.close(protocol.BACK_OFF, "No channel was subscribed to in time.")

    tasks = [asyncio.create_task(work()) for work in (read, write, expel_if_idle)]
    ends: list[asyncio.Future[object]] = [*tasks, client.closed]  # type: ignore[list-item]
    try:
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    finally:
        tasks += client.watches.values()
        for task in tasks:
            task.cancel()
        for user in list(client.users):
            hub.unsubscribe(client, user)
        await asyncio.gather(*tasks, return_exceptions=True)
    for ended in done:
        ended.result()


async def _answer(hub: Hub, access: Access, client: Client, text: str) -> None:
    try:
        request = _Request.model_validate_json(text)
    except ValidationError:
        return client.send(error('A frame is JSON text: {"event": "…", "data": {…}}.'))
    data = request.data if isinstance(request.data, _Data) else _Data()
    match request.event:
        case "pusher:ping":
            client.send(frame("pusher:pong", {}))
        case "pusher:subscribe":
            await _subscribe(hub, access, client, data.channel, data.auth)
        case "pusher:unsubscribe":
            user = access.app.user(data.channel) or ""
            hub.unsubscribe(client, user)
            client.stop_watching(user)
        case "pusher:pong":
            pass
        case _:
            client.send(error("Clients may only ping, subscribe and unsubscribe."))
    return None


async def _subscribe(hub: Hub, access: Access, client: Client, channel: str, auth: str) -> None:
    refusal: str | None
    if (user := access.app.user(channel)) is None:
        refusal = f"The only channels are inboxes: {access.app.channel('ID')}."
    elif len(client.users | {user}) > MOST_SUBSCRIPTIONS:
        refusal = f"A connection has at most {MOST_SUBSCRIPTIONS} channels."
    elif (refusal := await access.grant(client, user, auth)) is None:
        await hub.subscribe(client, user)
        client.send(frame("pusher_internal:subscription_succeeded", {}, channel))
        return
    client.send(error(refusal))
    # The one that reaches Echo's `error()` callback.
    details = {"type": "AuthError", "error": refusal, "status": 403}
    client.send(frame("pusher:subscription_error", details, channel))
