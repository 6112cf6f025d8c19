"""Reads Twilio's webhook forms, which carry no time of their own."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from recado.messages.text import storable
from recado.messages.whatsapp import MessageReceived, Party, StatusChanged, Update
from recado.runtime.kafka import Message
from recado_api.public.webhooks.updates import named, our_id, party, record_of

Form = Mapping[str, str]

_STATUSES = {
    **{name: name for name in ("sent", "delivered", "read")},
    **dict.fromkeys(("failed", "undelivered", "canceled"), "failed"),
}
_WANTED = {"STOP": False, "START": True}
_OWN_TYPES = ("reaction", "edit", "revoke", "sticker", "contacts", "order", "unsupported")
# Twilio's fields, under the names that Meta gives them.
_PLACE = {"name": "Label", "address": "Address"}
_REFERRAL = {
    "source_id": "ReferralSourceId",
    "source_type": "ReferralSourceType",
    "source_url": "ReferralSourceUrl",
    "headline": "ReferralHeadline",
    "body": "ReferralBody",
    "ctwa_clid": "ReferralCtwaClid",
}


def records(form: Form, echoed: str | None, now: datetime) -> list[Message]:
    """`echoed` is the message's id from the callback's query."""
    form = {storable(name): storable(value) for name, value in form.items()}

    def read() -> Update | None:
        status = form.get("MessageStatus", "received")
        return _message(form, now) if status == "received" else _status(form, echoed, now)

    return record_of("twilio", form, read, now)


def _status(form: Form, echoed: str | None, now: datetime) -> Update | None:
    if form["MessageStatus"] not in _STATUSES:
        return None
    return StatusChanged(
        provider_id=form["MessageSid"],
        message_id=our_id(echoed),
        status=_STATUSES[form["MessageStatus"]],
        at=now,
        recipient=_person(form.get("To", ""), form),
        error_code=int(form.get("ErrorCode") or 0) or None,
        error=form.get("ChannelStatusMessage") or form.get("ErrorMessage") or None,
    )


def _message(form: Form, now: datetime) -> Update:
    files: list[dict[str, str]] = []
    while url := form.get(f"MediaUrl{len(files)}"):
        files.append({"url": url, "mime_type": form.get(f"MediaContentType{len(files)}", "")})
    title = form.get("ButtonText") or form.get("ListTitle")
    button_id = form.get("ButtonPayload") or form.get("ListId") or title or None
    text = title or form.get("Body") or None
    kind = _kind(form, files, text)
    detail: dict[str, Any] = {"more_media": files[1:]} if files[1:] else {}
    if kind == "location":
        detail |= {"latitude": float(form["Latitude"]), "longitude": float(form["Longitude"])}
        detail |= _renamed(form, _PLACE)
    if referral := _renamed(form, _REFERRAL):
        detail["referral"] = referral
    return MessageReceived(
        id=form["MessageSid"],
        channel="whatsapp" if form["From"].startswith("whatsapp:") else "sms",
        sender=named(_person(form["From"], form)),
        at=now,
        type=kind,
        text=text,
        button_id=button_id,
        media=files[0] if files else None,
        reply_to=form.get("OriginalRepliedMessageSid") or None,
        detail=detail,
        wanted=_WANTED.get(form.get("OptOutType", "")),
    )


def _kind(form: Form, files: list[dict[str, str]], text: str | None) -> str:
    if form.get("MessageType") in _OWN_TYPES:
        return form["MessageType"]
    if form.get("Latitude") and form.get("Longitude"):
        return "location"
    if files:
        kind = files[0]["mime_type"].partition("/")[0]
        return kind if kind in ("image", "video", "audio") else "document"
    if form.get("ListId"):
        return "list"
    if form.get("ButtonPayload") or form.get("ButtonText"):
        return "button"
    return "text" if text else "unsupported"


def _renamed(form: Form, fields: Mapping[str, str]) -> dict[str, str]:
    return {name: form[field] for name, field in fields.items() if form.get(field)}


def _person(address: str, form: Form) -> Party | None:
    address = address.removeprefix("whatsapp:")
    return party(address, form.get("ExternalUserId") or address, form.get("ProfileName"))
