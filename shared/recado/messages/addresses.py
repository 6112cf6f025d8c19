"""Recipients, as events and definitions name them."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from recado.messages.spellings import NULLS, contents, fields_of, keys_of, mailbox_in, unwrapped
from recado.messages.text import BadInput

DETAILS = ("name", "email", "phone", "locale", "timezone", "country")
ADDRESS_KINDS = ("email", "phone")
MAX_RECIPIENTS = 10_000
MAX_DETAIL_LENGTH = 255

_KEYS_SHOWN = 5
_INTERNATIONAL = re.compile(r"\+\d[\d ().-]{6,24}")
_WHOLE = re.compile(r"(\d+)\.00?")
_EMPTY_ID = re.compile(r"0{24}|0{32}|0{8}(-0{4}){3}-0{12}")
_ROUNDED = re.compile(r"\d([.,]\d+[eE]\+?|[eE]\+)\d+")
_SEVERAL = re.compile(r'\d+( *[,;] *\d+)+|\[.*\]|\{".*\}|Array|.*@.*[,;].*@.*')
_ZONE_OBJECT = "the time zone is an object that wasn't understood: send text like America/Sao_Paulo"
_TOO_LARGE = "the id is a floating-point number that has lost digits: send it as text"


class NoId(BadInput):
    """A program's stand-in for an id that it doesn't have."""


@dataclass(slots=True)
class Recipient:
    id: str | None
    """None for an on-demand address, which has no inbox and isn't remembered."""
    details: dict[str, str]
    """Those of `DETAILS` that are known."""
    role: str | None = None
    dropped: str | None = field(default=None, compare=False)
    """For the trace: why a detail that was given is not among `details`."""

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


@dataclass(slots=True)
class BareAddress(Recipient):
    """An address that was given as text alone, and so may turn out to be someone's id."""


def recipient_id(value: object) -> str:
    """`42` and `"42"` are the same person."""
    if type(value) is float and value.is_integer():
        if abs(value) >= 2**53:
            raise BadInput(_TOO_LARGE)
        value = int(value)
    if type(value) not in (int, str):
        raise BadInput("a recipient's id must be text or a whole number")
    text = str(value).strip()
    if not 0 < len(text) <= MAX_DETAIL_LENGTH or "\ufffd" in text or not text.isprintable():
        raise BadInput(f"a recipient's id must be 1 to {MAX_DETAIL_LENGTH} printable characters")
    return text


def read_id(value: object) -> str:
    """As `recipient_id`, for a producer's data, where not all that looks like an id is one."""
    if type(value) is int and 0 <= value < 2**64:
        return str(value)
    text = recipient_id(value)
    if text in NULLS or _EMPTY_ID.fullmatch(text):
        raise NoId(f"the id {text!r} stands for nobody: send null in its place")
    if text.isalnum() and text != "Array":
        return text
    if _ROUNDED.fullmatch(text):
        raise BadInput(_TOO_LARGE)
    if _SEVERAL.fullmatch(text):
        raise BadInput("it is a list or an object that was turned into text: send it as JSON")
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def detail_text(name: str, value: object) -> str | None:
    """None where the value says nothing, as null, empty text and Go's zero do."""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) not in (str, int) or not value or (text := str(value).strip()) in NULLS:
        return None
    if name == "email" and ("<" in text or ":" in text) and len(text) <= MAX_DETAIL_LENGTH:
        return (mailbox_in(text) or {"email": text})["email"]
    return text or None


def read_recipient(
    value: object, role: str | None = None, bare: Collection[str] = ADDRESS_KINDS
) -> Recipient:
    """Read an id, an address, or an object with an id, details or both.

    `bare` has the kinds of address that text alone may be. Any other text is an id.
    """
    if not isinstance(value, dict):
        if isinstance(value, str) and (address := _address(value.strip(), bare)):
            return BareAddress(None, address, role)
        return Recipient(read_id(value), {}, role)
    fields = fields_of(value)
    given = fields.pop("id", None)
    details = {
        name: text[:MAX_DETAIL_LENGTH]
        for name, detail in fields.items()
        if (text := detail_text(name, detail))
    }
    dropped = _ZONE_OBJECT if isinstance(fields.get("timezone"), dict | list) else None
    has_address = "email" in details or "phone" in details
    # Guests share their stand-in for an id, so remembering it would give one another's address.
    if given is None or given == "" or (has_address and given in (0, "0")):
        if not has_address:
            raise BadInput(_not_a_person(value))
        return Recipient(None, details, role, dropped)
    try:
        return Recipient(read_id(given), details, role, dropped)
    except NoId:
        if not has_address:
            raise
        return Recipient(None, details, role, dropped)


def read_recipients(
    to: object,
    roles: Collection[str] = (),
    bare: Collection[str] = ADDRESS_KINDS,
    *,
    skip_no_id: bool = False,
) -> tuple[list[Recipient], list[str]]:
    """Read a recipient, a list or a map of roles: each person once, and what was unreadable.

    Only a map whose keys are all among `roles` is one of roles. Any other object is one person.
    """
    entries: list[tuple[object, str | None]]
    is_one = type(to) is dict and "id" in to
    entries = [(to, None)] if is_one else list(_entries(to, None, frozenset(roles)))
    if len(entries) > MAX_RECIPIENTS:
        raise BadInput(f"{len(entries):,} recipients, over the limit of {MAX_RECIPIENTS:,}")
    people, mistakes = [], []
    for position, (value, role) in enumerate(entries, 1):
        try:
            people.append(read_recipient(value, role, bare))
        except BadInput as error:
            if not (skip_no_id and isinstance(error, NoId)):
                mistakes.append(f"recipient {position} of `to`: {error}")
    return (distinct(people) if len(people) > 1 else people), mistakes


def only_entry(to: object) -> object:
    """The one person that a flow writes to, out of any list or wrapper. None if there is nobody."""
    entries = [value for value, _ in _entries(to, None, frozenset())]
    if len(entries) > 1:
        raise BadInput(f"`to` gives {len(entries):,} recipients: use `for_each` to write to each")
    return entries[0] if entries else None


def distinct(listed: Iterable[Recipient]) -> list[Recipient]:
    """Someone listed twice keeps their first role, and gains the details of both entries."""
    people: dict[str, Recipient] = {}
    for person in listed:
        first = people.setdefault(person.identity, person)
        if first is not person:
            first.details = person.details | first.details
    known = {p.details.get("email", "").lower() for p in people.values() if p.id} - {""}
    return [p for p in people.values() if p.id or p.details.get("email", "").lower() not in known]


def _entries(
    to: object, role: str | None, roles: frozenset[str]
) -> Iterator[tuple[object, str | None]]:
    if isinstance(to, dict) and "id" not in to:
        if role is None and to.keys() <= roles:
            for name, item in to.items():
                yield from _entries(item, name, roles)
            return
        to = unwrapped(to) if (inside := contents(to)) is None else inside
    if isinstance(to, list | tuple):
        for item in to:
            yield from _entries(item, role, roles)
    elif to is not None and to != "":
        yield to, role


def _address(text: str, kinds: Collection[str]) -> dict[str, str] | None:
    if len(text) > MAX_DETAIL_LENGTH:
        return None
    if "@" in text and (mailbox := mailbox_in(text)):
        return mailbox if "email" in kinds or mailbox["email"] != text else None
    return {"phone": text} if "phone" in kinds and _INTERNATIONAL.fullmatch(text) else None


def _not_a_person(value: dict[str, Any]) -> str:
    if "$ref" in value:
        return "it is a `$ref` to an object elsewhere: serialise without preserving references"
    needs = "a recipient needs an `id`, an `email` or a `phone`"
    if keys_of(value).keys() & {"id", *ADDRESS_KINDS}:
        return needs
    keys = ", ".join(f"`{key[:40]}`" for key in list(value)[:_KEYS_SHOWN])
    return (
        f"{needs}, and this object has {keys}. In the file, point at the person's id, "
        'as in to: {id: "{{ data.user.user_id }}"}, or name each role under `to`'
    )
