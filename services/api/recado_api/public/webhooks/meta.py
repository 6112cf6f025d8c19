"""Reads Meta's webhook bodies."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import structlog

from recado.messages.text import BadInput, load_json
from recado.messages.whatsapp import (
    ConsentChanged,
    IdentityChanged,
    MessageReceived,
    Party,
    StatusChanged,
    Update,
)
from recado.runtime.kafka import Message
from recado_api.public.webhooks.updates import ODD, named, our_id, party, record_of, unreadable

Json = dict[str, Any]
Contacts = dict[str, Party]
"""By phone and by user id."""

log = structlog.get_logger()

_NESTING = 100
_MEDIA = ("image", "video", "document", "audio", "sticker")
_STATUSES = {name: name for name in ("sent", "delivered", "read", "failed")} | {"played": "read"}


def records(body: bytes, phone_number_id: str | None, now: datetime) -> list[Message]:
    """A record for each update of the batch. With a `phone_number_id`, others' are left out."""

    def of_change(change: Json) -> Iterator[Message]:
        if change["field"] not in _READERS:
            return
        value = change["value"]
        number = str(value.get("metadata", {}).get("phone_number_id", phone_number_id))
        if phone_number_id not in (None, number):
            log.info("a webhook for another number was ignored", phone_number_id=number)
            return
        contacts = _contacts(value.get("contacts"))
        for name, read in _READERS[change["field"]].items():
            for item in _listed(value.get(name, [])):
                yield from record_of("meta", item, partial(read, item, contacts, now), now)

    def of_entry(entry: Json) -> Iterator[Message]:
        for change in _listed(entry.get("changes", [])):
            yield from _keeping_odd(of_change, change)

    def of_batch(batch: Json) -> Iterator[Message]:
        for entry in _listed(batch["entry"]):
            yield from _keeping_odd(of_entry, entry)

    try:
        batch = load_json(body, max_nesting=_NESTING)
    except BadInput as error:
        return [unreadable("meta", body.decode(errors="replace"), error)]
    return list(_keeping_odd(of_batch, batch))


def _keeping_odd(read: Callable[[Json], Iterator[Message]], part: Any) -> Iterator[Message]:
    try:
        yield from read(part)
    except ODD as error:
        yield unreadable("meta", part, error)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _contacts(listed: object) -> Contacts:
    contacts: Contacts = {}
    for contact in _listed(listed):
        try:
            name = (contact.get("profile") or {}).get("name")
            person = named(party(contact.get("wa_id"), contact.get("user_id"), name))
        except ODD:
            continue  # An update names its own person. A contact only adds to that.
        contacts |= {key: person for key in (person.phone, person.user_id) if key}
    return contacts


def _person(phone: object, user_id: object, contacts: Contacts) -> Party | None:
    if (person := party(phone, user_id)) is None:
        return None
    contact = contacts.get(person.phone or "") or contacts.get(person.user_id or "") or person
    return contact.model_copy(update=person.model_dump(exclude_none=True))


def _time(item: Json, now: datetime) -> datetime:
    if "timestamp" not in item:
        return now
    return min(datetime.fromtimestamp(int(item["timestamp"]), UTC), now)


def _message(item: Json, contacts: Contacts, now: datetime) -> Update | None:
    if "group_id" in item:
        return None
    sender = _person(item.get("from"), item.get("from_user_id"), contacts)
    if sender is None and len(contacts) <= 2 and len(set(contacts.values())) == 1:
        sender = next(iter(contacts.values()))
    if item["type"] == "system":
        after = party(item["system"].get("wa_id"), item["system"].get("user_id"))
        if after is None:
            return None
        return IdentityChanged(before=named(sender), after=after, at=_time(item, now))
    fields = _content(item["type"], item.get(item["type"]) or {})
    extras = {name: item[name] for name in ("referral", "errors") if name in item}
    return MessageReceived(
        id=item["id"],
        channel="whatsapp",
        sender=named(sender),
        at=_time(item, now),
        **{
            "type": item["type"],
            "reply_to": (item.get("context") or {}).get("id"),
            **fields,
            "detail": fields.get("detail", {}) | extras,
        },
    )


def _content(kind: str, held: Any) -> Json:
    match kind, held:
        case "text", _:
            return {"text": held["body"]}
        case "button", _:
            return {"text": held.get("text"), "button_id": held.get("payload")}
        case "interactive", {"type": "button_reply" | "list_reply" as tapped}:
            choice, kind = held[tapped], tapped.removesuffix("_reply")
            return {"type": kind, "text": choice.get("title"), "button_id": choice["id"]}
        case "interactive", {"type": _}:
            return {"detail": held}
        case "interactive", _:
            return {"type": "unsupported"}
        case "reaction", _:
            return {"text": held.get("emoji") or None, "reply_to": held.get("message_id")}
        case "edit" | "revoke", _:
            edited = held.get("message") or {}
            words = edited.get(edited.get("type")) or {}
            text = words.get("body") or words.get("caption")
            return {"text": text, "reply_to": held.get("original_message_id"), "detail": held}
        case _, dict() if kind in _MEDIA:
            media = {name: value for name, value in held.items() if name != "caption"}
            return {"text": held.get("caption"), "media": media}
    return {"detail": held if isinstance(held, dict) else {kind: held}}


def _status(item: Json, contacts: Contacts, now: datetime) -> Update | None:
    if item["status"] not in _STATUSES or item.get("recipient_type") == "group":
        return None
    error = (item.get("errors") or [{}])[0]
    details = (error.get("error_data") or {}).get("details")
    return StatusChanged(
        provider_id=item["id"],
        message_id=our_id(item.get("biz_opaque_callback_data")),
        status=_STATUSES[item["status"]],
        at=_time(item, now),
        recipient=_person(item.get("recipient_id"), item.get("recipient_user_id"), contacts),
        error_code=error.get("code"),
        error=details or error.get("message") or error.get("title"),
    )


def _preference(item: Json, contacts: Contacts, now: datetime) -> Update | None:
    wanted = {"stop": False, "resume": True, "signup": True}.get(item["value"])
    if wanted is None or item["category"] != "marketing_messages":
        return None
    person = named(_person(item.get("wa_id"), item.get("user_id"), contacts))
    return ConsentChanged(channel="whatsapp", person=person, at=_time(item, now), wanted=wanted)


def _new_user_id(item: Json, _: Contacts, now: datetime) -> Update:
    return IdentityChanged(
        before=named(party(None, item["user_id"]["previous"])),
        after=named(party(item.get("wa_id"), item["user_id"]["current"])),
        at=_time(item, now),
    )


_READERS: dict[str, dict[str, Callable[[Json, Contacts, datetime], Update | None]]] = {
    "messages": {"messages": _message, "statuses": _status},
    "user_preferences": {"user_preferences": _preference},
    "user_id_update": {"user_id_update": _new_user_id},
}
