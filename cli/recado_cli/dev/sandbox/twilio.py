"""How Twilio answers a send, and what its webhooks say."""

import mimetypes
import re
import secrets
from base64 import b64encode
from email.utils import formatdate
from urllib.parse import parse_qsl, urlsplit

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from recado.messages.whatsapp import Channel, Content, Media, TemplateUse
from recado_cli.dev.sandbox.account import ACCOUNT_SID, NUMBER, Account
from recado_cli.dev.sandbox.chats import USER_ID, Chats, Message, Typed, user_id, wa_id
from recado_cli.dev.sandbox.faults import Refused
from recado_cli.dev.sandbox.webhooks import Webhook

ROUTE = "/2010-04-01/Accounts/{account}/Messages.json"
THROTTLED, PAIR_THROTTLED, WINDOW_CLOSED = 20429, 20429, 63016

_HTTP_STATUS = {20003: 401, 20404: 404, 20429: 429, 63038: 429, 20500: 500, 20503: 503}
# These never left Twilio, so their status is `failed` and not `undelivered`.
_UNSENT = (30001, 30002)
_VARIABLES = TypeAdapter(dict[str, str])


def new_id() -> str:
    return f"SM{secrets.token_hex(16)}"


async def read(http: web.Request, account: Account, chats: Chats) -> Message:
    basic = b64encode(f"{ACCOUNT_SID}:{account.auth_token}".encode()).decode()
    signed_in = http.headers.get("Authorization") == f"Basic {basic}"
    if not signed_in or http.match_info["account"] != ACCOUNT_SID:
        raise Refused(20003, "Authenticate")
    form = {name: str(value) for name, value in (await http.post()).items()}
    scheme, _, to = form.get("To", "").rpartition(":")
    channel: Channel = "whatsapp" if scheme == "whatsapp" else "sms"
    if not (re.fullmatch(r"\+[1-9][0-9]{6,14}", to) or (scheme and USER_ID.fullmatch(to))):
        raise Refused(21211, "Invalid 'To' Phone Number")
    if "MessagingServiceSid" not in form and form.get("From") != _address(channel, NUMBER):
        raise Refused(63007 if scheme else 21659, "The 'From' address isn't this account's")
    validity = form.get("ValidityPeriod", "1")
    if not (validity.isdecimal() and 1 <= int(validity) <= 36000):
        raise Refused(20001, "ValidityPeriod must be from 1 to 36000")
    phone = chats.customer(to)
    if channel == "sms" and phone in chats.stopped:
        raise Refused(21610, "Attempt to send to unsubscribed recipient")
    callback = urlsplit(form.get("StatusCallback", ""))
    if "_" in callback.netloc:
        raise Refused(21609, "The StatusCallback URL is not a valid URL")
    message_id = dict(parse_qsl(callback.query)).get("m")
    return Message(new_id(), channel, phone, _content(form), message_id, form)


def _content(form: dict[str, str]) -> Content:
    if sid := form.get("ContentSid"):
        if not re.fullmatch("HX[0-9a-f]{32}", sid):
            raise Refused(21655, "The ContentSid is invalid")
        try:
            variables = _VARIABLES.validate_json(form.get("ContentVariables", "{}"))
        except ValidationError:
            raise Refused(21656, "The ContentVariables parameter is invalid") from None
        return Content(template=TemplateUse(name=sid, language="", params=variables))
    text, link = form.get("Body"), form.get("MediaUrl")
    if not (text or link):
        raise Refused(21602, "Message body is required")
    if len(text or "") > 1600:
        raise Refused(21617, "The message body exceeds the 1600 character limit")
    if not link:
        return Content(text=text)
    # Twilio goes by the file's Content-Type, and drops the text unless that is an image's.
    kind = (mimetypes.guess_type(urlsplit(link).path)[0] or "image").partition("/")[0]
    kind = kind if kind in ("image", "video", "audio") else "document"
    media = Media.model_validate({"kind": kind, "link": link})
    return Content(text=text if kind == "image" else None, media=media)


def accepted(message: Message) -> web.Response:
    body = {
        "sid": message.id,
        "account_sid": ACCOUNT_SID,
        "status": "accepted" if "MessagingServiceSid" in message.request else "queued",
        "direction": "outbound-api",
        "to": message.request["To"],
        "from": message.request.get("From"),
        "body": message.text or "",
        "error_code": None,
        "error_message": None,
        "date_created": formatdate(message.at),
    }
    return web.json_response(body, status=201)


def refused(error: Refused) -> web.Response:
    code = _HTTP_STATUS.get(error.code, 400)
    more = f"https://www.twilio.com/docs/errors/{error.code}"
    body = {"code": error.code, "message": str(error), "more_info": more, "status": code}
    return web.json_response(body, status=code)


def status(message: Message, name: str) -> Webhook | None:
    if "StatusCallback" not in message.request:
        return None
    failure = "failed" if message.error_code in _UNSENT else "undelivered"
    form = {
        "AccountSid": ACCOUNT_SID,
        "From": _address(message.channel, NUMBER),
        "To": message.request["To"],
        **dict.fromkeys(("MessageSid", "SmsSid"), message.id),
        **dict.fromkeys(("MessageStatus", "SmsStatus"), name.replace("failed", failure)),
        **({"ErrorCode": str(message.error_code)} if name == "failed" else {}),
    }
    return Webhook("twilio", form, message.request["StatusCallback"])


def inbound(message: Message, typed: Typed, chats: Chats, account: Account) -> Webhook:
    form = {
        "AccountSid": ACCOUNT_SID,
        "MessageSid": message.id,
        "SmsStatus": "received",
        "From": message.phone,
        "FromCity": "",
        "To": _address(message.channel, NUMBER),
        "Body": message.text or "",
        "NumMedia": "1" if typed.media else "0",
    }
    if message.channel == "whatsapp":
        person = user_id(message.phone)
        form["ProfileName"] = chats.name_of(message.phone)
        form |= {"ExternalUserId": person, "From": f"whatsapp:{person}"}
        if not (typed.hide_phone or USER_ID.fullmatch(message.phone)):
            form |= {"WaId": wa_id(message.phone), "From": f"whatsapp:+{wa_id(message.phone)}"}
        if typed.button:
            form |= {"ButtonPayload": typed.button, "ButtonText": form["Body"]}
        if typed.type:
            form["MessageType"] = typed.type
        if typed.reply_to:
            form["OriginalRepliedMessageSid"] = typed.reply_to
    if typed.media:
        form["MediaUrl0"] = f"https://media.example.com/{message.id}"
        form["MediaContentType0"] = "image/jpeg" if typed.media == "image" else "application/pdf"
    return Webhook("twilio", form, f"{account.public_url.rstrip('/')}/webhooks/twilio")


def _address(channel: Channel, phone: str) -> str:
    return f"whatsapp:{phone}" if channel == "whatsapp" else phone
