"""How Meta answers a send, and what its webhooks say."""

import secrets
import time
from typing import Any

from aiohttp import web

from recado_cli.dev.sandbox.account import NUMBER, PHONE_NUMBER_ID, Account
from recado_cli.dev.sandbox.chats import USER_ID, Chats, Message, Typed, user_id, wa_id
from recado_cli.dev.sandbox.faults import Refused
from recado_cli.dev.sandbox.meta_requests import read_request
from recado_cli.dev.sandbox.webhooks import Webhook

ROUTE = r"/{version:v\d+\.\d+}/{number}/messages"
THROTTLED, PAIR_THROTTLED, WINDOW_CLOSED = 130429, 131056, 131047

_HTTP_STATUS = {
    **dict.fromkeys((0, 190), 401),
    **dict.fromkeys((10, 368, 130497, 131005, 131031), 403),
    **dict.fromkeys((1, 3, 131000, 131057), 500),
    **dict.fromkeys((2, 131016, 133004), 503),
    132001: 404,
}


def new_id() -> str:
    return f"wamid.{secrets.token_urlsafe(24)}"


async def read(http: web.Request, account: Account, chats: Chats) -> Message:
    if http.headers.get("Authorization") != f"Bearer {account.token}":
        raise Refused(190, "Invalid OAuth access token.")
    if http.match_info["number"] != PHONE_NUMBER_ID:
        raise Refused(33, "Unsupported post request. The object does not exist.")
    request, content = read_request(await http.read())
    phone = chats.customer(request.to or request.recipient or "")
    if phone == NUMBER:
        raise Refused(131021, "Recipient cannot be sender")
    message_id = request.biz_opaque_callback_data
    return Message(new_id(), "whatsapp", phone, content, message_id, await http.json())


def accepted(message: Message) -> web.Response:
    if to := message.request.get("to"):
        contact = {"input": to, "wa_id": wa_id(message.phone)}
    else:
        contact = dict.fromkeys(("input", "user_id"), message.request["recipient"])
    return web.json_response(
        {"messaging_product": "whatsapp", "contacts": [contact], "messages": [{"id": message.id}]}
    )


def refused(error: Refused) -> web.Response:
    body = {
        "message": f"(#{error.code}) {error}",
        "type": "OAuthException",
        **({"code": 100, "error_subcode": 33} if error.code == 33 else {"code": error.code}),
        "error_data": {"messaging_product": "whatsapp", "details": str(error)},
        "fbtrace_id": secrets.token_urlsafe(8),
    }
    return web.json_response({"error": body}, status=_HTTP_STATUS.get(error.code, 400))


def status(message: Message, name: str) -> Webhook | None:
    update: dict[str, Any] = {"id": message.id, "status": name, "timestamp": str(int(time.time()))}
    by_phone = "to" in message.request
    if by_phone:
        update["recipient_id"] = wa_id(message.phone)
    if name != "failed" or not by_phone:
        update["recipient_user_id"] = user_id(message.phone)
    if message.message_id:
        update["biz_opaque_callback_data"] = message.message_id
    if name == "failed":
        title = "Re-engagement message" if message.error_code == WINDOW_CLOSED else "Undeliverable"
        update["errors"] = [{"code": message.error_code, "title": title, "message": title}]
    return _change("messages", statuses=[update])


def inbound(message: Message, typed: Typed, chats: Chats, account: Account) -> Webhook:
    person = user_id(message.phone)
    contact = {"profile": {"name": chats.name_of(message.phone)}, "user_id": person}
    update: dict[str, Any] = {
        "id": message.id,
        "timestamp": str(int(message.at)),
        "from_user_id": person,
    }
    if not (typed.hide_phone or USER_ID.fullmatch(message.phone)):
        contact["wa_id"] = update["from"] = wa_id(message.phone)
    quoted = typed.reply_to
    if typed.button:
        choice, question = chats.tapped(message.phone, typed)
        quoted = question.id if question else quoted
        if question and not question.content.template:
            kind = "list_reply" if question.content.menu else "button_reply"
            update |= _typed("interactive", _typed(kind, choice.model_dump(exclude_none=True)))
        else:
            update |= _typed("button", {"payload": choice.id, "text": choice.title})
    elif typed.type:
        update |= _typed(typed.type, _afterthought(typed))
        quoted = None
    elif typed.media:
        mime = {"image": "image/jpeg", "video": "video/mp4", "audio": "audio/ogg"}
        file = {"id": str(secrets.randbits(50)), "sha256": secrets.token_hex()}
        file["mime_type"] = mime.get(typed.media, "application/pdf")
        update |= _typed(typed.media, file | ({"caption": typed.text} if typed.text else {}))
    else:
        update |= _typed("text", {"body": typed.text})
    if quoted:
        update["context"] = {"from": NUMBER.removeprefix("+"), "id": quoted}
    return _change("messages", contacts=[contact], messages=[update])


def preference(phone: str, *, wanted: bool) -> Webhook:
    update = {
        "wa_id": wa_id(phone),
        "category": "marketing_messages",
        "value": "resume" if wanted else "stop",
        "timestamp": int(time.time()),
    }
    return _change("user_preferences", user_preferences=[update])


def _afterthought(typed: Typed) -> dict[str, Any]:
    if typed.type == "reaction":
        return {"message_id": typed.reply_to, "emoji": typed.text or ""}
    edited = {"message": _typed("text", {"body": typed.text})} if typed.type == "edit" else {}
    return {"original_message_id": typed.reply_to, **edited}


def _typed(kind: str, value: object) -> dict[str, Any]:
    return {"type": kind, kind: value}


def _change(field: str, **lists: object) -> Webhook:
    metadata = {"display_phone_number": NUMBER[1:], "phone_number_id": PHONE_NUMBER_ID}
    value = {"messaging_product": "whatsapp", "metadata": metadata, **lists}
    return Webhook("meta", {"field": field, "value": value})
