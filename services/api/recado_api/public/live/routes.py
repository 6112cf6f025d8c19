"""Where Pusher's clients connect, and where Laravel Echo asks for a channel's signature."""

from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, WebSocket
from starlette.responses import JSONResponse, Response

from recado.messages.text import load_json
from recado_api.dependencies import User, bearer_token
from recado_api.public.bodies import opening, read_body
from recado_api.public.live import protocol, session
from recado_api.public.live.access import Access, token_auth
from recado_api.public.live.hub import Hub
from recado_api.replies import Refusal, ok

MAX_BODY_BYTES = 16_000

# Their shapes are Pusher's and Laravel's, not this API's.
router = APIRouter(include_in_schema=False)

_OFF = "The live inbox is off until RECADO_PUSHER_KEY and RECADO_PUSHER_SECRET are set."


@router.websocket("/app/{key}")
async def connect(socket: WebSocket, key: str) -> None:
    hub: Hub = socket.app.state.hub
    await socket.accept()
    if hub.app is None:
        await session.close(socket, protocol.UNKNOWN_APP, _OFF)
    elif key != hub.app.key:
        await session.close(socket, protocol.UNKNOWN_APP, "The key is not RECADO_PUSHER_KEY.")
    elif socket.query_params.get("protocol", "7") != "7":
        await session.close(socket, protocol.UNSUPPORTED_PROTOCOL, "Only protocol 7 is spoken.")
    elif hub.stopping:
        await session.close(socket, protocol.BACK_OFF, "This replica is stopping.")
    else:
        state = socket.app.state
        await session.converse(socket, hub, Access(hub.app, state.users, state.context.settings))


@router.api_route("/broadcasting/auth", methods=["GET", "POST"])
async def sign_channel(user: User, request: Request) -> Response:
    app = _app(request)
    body = await read_body(request, MAX_BODY_BYTES)
    sent = load_json(body) if opening(body) == b"{" else dict(parse_qsl(body.decode("latin-1")))
    fields = {**request.query_params, **sent}
    socket_id, channel = fields.get("socket_id"), app.channel(user)
    if fields.get("channel_name") != channel:
        raise Refusal(403, f"This user's only channel is {channel}.")
    if not (isinstance(socket_id, str) and protocol.SOCKET_ID.fullmatch(socket_id)):
        raise Refusal(422, "socket_id must be as the connection gave it, such as 123.456.")
    auth = token_auth(app, socket_id, channel, bearer_token(request))
    return JSONResponse({"auth": auth}, headers={"cache-control": "no-store"})


@router.get("/broadcasting/channel")
async def show_channel(user: User, request: Request) -> Response:
    """All that a frontend with only a token needs in order to connect."""
    app = _app(request)
    return ok({"key": app.key, "channel": app.channel(user)})


def _app(request: Request) -> protocol.App:
    hub: Hub = request.app.state.hub
    if hub.app is None:
        raise Refusal(503, _OFF)
    return hub.app
