"""The events that change recipients and audiences, and what their data may hold."""

from dataclasses import dataclass
from typing import Any

from recado.messages.addresses import (
    ADDRESS_KINDS,
    DETAILS,
    MAX_DETAIL_LENGTH,
    BareAddress,
    Recipient,
    detail_text,
    read_id,
    read_recipients,
    recipient_id,
)
from recado.messages.spellings import fields_of
from recado.messages.text import BadInput

UPDATED = "recado.recipient.updated"
ERASED = "recado.recipient.erased"
SUBSCRIBED = "recado.audience.subscribed"
UNSUBSCRIBED = "recado.audience.unsubscribed"
TYPES = frozenset({UPDATED, ERASED, SUBSCRIBED, UNSUBSCRIBED})


@dataclass(frozen=True, slots=True)
class Update:
    id: str
    details: dict[str, str | None]
    """Only those that were given. None clears one."""
    preferences: list[dict[str, Any]]


def audience_name(value: object) -> str:
    try:
        return recipient_id(value)
    except BadInput:
        limit = f"1 to {MAX_DETAIL_LENGTH} printable characters"
        raise BadInput(f"an audience's name must be {limit}") from None


def read_members(value: object, *, subscribing: bool) -> list[Recipient]:
    """One recipient or a list, each with an id. A member who leaves may go by any id."""
    people, mistakes = read_recipients(value, bare=["email"] if subscribing else [])
    if mistakes:
        raise BadInput(mistakes[0].replace(" of `to`", ""))
    if not people:
        raise BadInput("`recipients` names nobody")
    if any(isinstance(person, BareAddress) for person in people):
        raise BadInput(
            "a member of an audience needs an `id`, and text alone is read as a mail address. "
            'If your ids are addresses, write {"id": "ana@example.com"}'
        )
    if any(person.id is None for person in people):
        raise BadInput("a member of an audience needs an `id`")
    return people


def read_update(data: object) -> Update:
    if isinstance(data, dict) and data.keys() == {"data"}:
        data = data["data"]
    if not isinstance(data, dict) or (fields := fields_of(data)).get("id") is None:
        raise BadInput("the data must be an object with the recipient's `id`")
    # JavaScript's "undefined" says that a value wasn't at hand, not that there is none.
    given = [name for name in DETAILS if fields.get(name, "undefined") != "undefined"]
    details = {name: _detail(name, fields[name]) for name in given}
    if fields["id"] == 0 and any(map(details.get, ADDRESS_KINDS)):
        raise BadInput('the id 0 may stand for any guest: write "0" if someone has that id')
    preferences = data.get("preferences") or data.get("Preferences") or []
    if not isinstance(preferences, list) or not all(isinstance(p, dict) for p in preferences):
        raise BadInput("`preferences` must be a list of objects")
    return Update(read_id(fields["id"]), details, preferences)


def _detail(name: str, value: object) -> str | None:
    text = detail_text(name, value)
    # A user's record often has its own kind of `country`, which is no reason to refuse the rest.
    is_readable = text or value is None or type(value) in (str, int) or name == "country"
    if not is_readable or len(text or "") > MAX_DETAIL_LENGTH:
        raise BadInput(f"`{name}` must be null, or text of at most {MAX_DETAIL_LENGTH} characters")
    return text
