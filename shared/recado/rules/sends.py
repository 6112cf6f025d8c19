"""Handing a message to the whatsapp service."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

from recado.messages.addresses import Recipient
from recado.messages.ids import derive
from recado.messages.topics import WHATSAPP
from recado.messages.whatsapp import Send
from recado.rules import outbox
from recado.rules.phones import PhoneDefaults, phone_of
from recado.rules.tasks import NewTask


def address_of(person: Mapping[str, Any], app: PhoneDefaults) -> str:
    """As `phone_of`, except that their `phone` may also be a conversation's id."""
    with suppress(ValueError):
        return str(UUID(str(person.get("phone")).strip()))
    return phone_of(person, app)


def phone_details(given: Recipient) -> dict[str, str]:
    """For `Send.given`: what decides where and when a message to someone with an id goes."""
    wanted = ("phone", "country", "locale", "timezone") if given.id else ()
    return {name: value for name, value in given.details.items() if name in wanted}


def handing_over(send: Send) -> NewTask:
    """The outbox's task. Those to one address keep their order."""
    value = send.model_dump(mode="json")
    return outbox.message(outbox_id(send.id), WHATSAPP, value, key=send.to, in_order=True)


def outbox_id(send_id: str) -> str:
    """Not the message's own id: the whatsapp service may queue that before the outbox lets go."""
    return derive(send_id, "outbox")
