"""Recipients, as events and definitions name them."""

from dataclasses import dataclass
from typing import Any

from recado.messages.text import BadInput

DETAILS = ("name", "email", "phone", "locale", "timezone", "country")
MAX_RECIPIENTS = 10_000
MAX_DETAIL_LENGTH = 255

_FIELDS = frozenset({"id", *DETAILS})


@dataclass(slots=True)
class Recipient:
    id: str | None
    """None for an on-demand address, which has no inbox and isn't remembered."""
    details: dict[str, str]
    """Those of `DETAILS` that are known."""
    role: str | None = None

    @property
    def identity(self) -> str:
        """Equal for the same person, however often they are listed."""
        if self.id is not None:
            return f"id:{self.id}"
        return f"address:{self.details.get('email', '').lower()}/{self.details.get('phone', '')}"

    @property
    def label(self) -> str:
        """What an operator calls them."""
        return self.id or self.details.get("email") or self.details.get("phone", "")

    def as_json(self) -> dict[str, Any]:
        """What templates see as `recipient`. Unknown details are null."""
        return {**dict.fromkeys(DETAILS), **self.details, "id": self.id, "role": self.role}


def recipient_id(value: object) -> str:
    """`42` and `"42"` are the same person."""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) not in (int, str):
        raise BadInput("a recipient's id must be text or a whole number")
    text = str(value).strip()
    if not 0 < len(text) <= MAX_DETAIL_LENGTH or "\ufffd" in text or not text.isprintable():
        raise BadInput(f"a recipient's id must be 1 to {MAX_DETAIL_LENGTH} printable characters")
    return text


def read_recipient(value: object, role: str | None = None) -> Recipient:
    """Read an id, or an object with an id, details or both."""
    if not isinstance(value, dict):
        return Recipient(recipient_id(value), {}, role)
    details = {}
    for name in DETAILS:
        detail = value.get(name)
        if type(detail) in (str, int) and (text := str(detail).strip()):
            details[name] = text[:MAX_DETAIL_LENGTH]
    if value.get("id") is not None:
        return Recipient(recipient_id(value["id"]), details, role)
    if "email" not in details and "phone" not in details:
        raise BadInput("a recipient needs an `id`, an `email` or a `phone`")
    return Recipient(None, details, role)


def read_recipients(to: object) -> tuple[list[Recipient], list[str]]:
    """Read a recipient, a list or a map of roles: each person once, and what was unreadable.

    Someone listed twice keeps their first role, and gains the details of both entries.
    """
    entries = _entries(to, None)
    if len(entries) > MAX_RECIPIENTS:
        raise BadInput(f"{len(entries):,} recipients, over the limit of {MAX_RECIPIENTS:,}")
    people: dict[str, Recipient] = {}
    mistakes = []
    for position, (value, role) in enumerate(entries, 1):
        try:
            person = read_recipient(value, role)
        except BadInput as error:
            mistakes.append(f"recipient {position} of `to`: {error}")
            continue
        first = people.setdefault(person.identity, person)
        if first is not person:
            first.details = person.details | first.details
    if len(people) == 1:
        return list(people.values()), mistakes
    known = {p.details.get("email", "").lower() for p in people.values() if p.id} - {""}
    return [
        p for p in people.values() if p.id or p.details.get("email", "").lower() not in known
    ], mistakes


def _entries(to: object, role: str | None) -> list[tuple[object, str | None]]:
    if to is None or to == "":
        return []
    if isinstance(to, list | tuple):
        return [entry for item in to for entry in _entries(item, role)]
    if isinstance(to, dict) and role is None and _FIELDS.isdisjoint(to):
        return [entry for name, item in to.items() for entry in _entries(item, name)]
    return [(to, role)]
