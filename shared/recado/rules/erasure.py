"""Taking people's details out of stored JSON, and leaving everyone else's."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter

from recado.messages.addresses import (
    ADDRESS_KINDS,
    MAX_DETAIL_LENGTH,
    Recipient,
    detail_text,
    read_id,
)
from recado.messages.events import read_time
from recado.messages.ids import derive
from recado.messages.spellings import keys_of, unwrapped
from recado.messages.text import BadInput
from recado.messages.whatsapp import ERASED as ERASED

REASON = "the recipient was erased"

_LIKE_AN_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w|\d{5,}")

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)

_Names = set[tuple[str, str | None]]


def tombstone(recipient_id: str) -> str:
    return derive("erased", recipient_id)


def address_mark(address: str) -> str:
    """Stands for an id among the tombstones, as `name_mark` does. No id has a NUL."""
    return "\0" + address.strip().lower().removeprefix("+")


def name_mark(recipient_id: object, name: str) -> str:
    return f"{recipient_id}\0{name}"


def mark_of(recipient: Recipient) -> str:
    return recipient.id or address_mark(recipient.label)


def was_erased(erased: Mapping[str, datetime], mark: str, time: datetime) -> bool:
    """Whether data of that time is from before their erasure."""
    return mark in erased and time <= erased[mark]


@dataclass(frozen=True)
class Person:
    id: str
    name: str | None
    addresses: list[str]
    """Mail addresses and phone numbers, in each spelling that is known."""

    @property
    def marks(self) -> set[str]:
        """What `suspects` finds them by, once their details are gone."""
        named = [name_mark(self.id, self.name)] if self.name else []
        return {*map(address_mark, self.spellings), *named}

    @property
    def spellings(self) -> set[str]:
        # Anything shorter is no address, and would match other people's data.
        return {address.removeprefix("+") for address in self.addresses if len(address) > 5}


@dataclass(frozen=True, slots=True)
class Erasure:
    person: Person
    until: datetime
    """What was stored before this goes."""
    at: datetime = _LONG_AGO
    """So does what was stored later, if it comes from an event of this time or earlier."""
    conversations: list[str] = field(default_factory=list)
    removes: bool = False
    """Whether their own rows go. If not, mentions of them are scrubbed and that is all."""
    former: list[str] = field(default_factory=list)
    """The addresses on their deliveries. Pending work keeps them: they may be another's by now."""

    @property
    def in_history(self) -> Person:
        return replace(self.person, addresses=[*self.person.addresses, *self.former])

    def covers(self, stored_at: datetime, as_of: datetime | None) -> bool:
        return stored_at < self.until or (as_of is not None and as_of <= self.at)


ERASURE = TypeAdapter(Erasure)


def oldest(times: Iterable[object] | None) -> datetime | None:
    """The age of stored data, from whichever of its `time` and `recadoasof` can be read."""
    read = []
    for time in filter(None, times or ()):
        with suppress(BadInput):
            read.append(read_time(time, "time"))
    return min(read, default=None)


def scrub(value: Any, *people: Person) -> Any:
    """A copy without their addresses, and with null for the details of objects that are them."""
    spellings = {spelling for person in people for spelling in person.spellings}
    any_address = "|".join(map(re.escape, sorted(spellings, key=lambda s: (-len(s), s)))) or "(?!)"
    pattern = re.compile(rf"(?<![\w.+-])\+?(?:{any_address})(?![\w@-]|\.\w)", re.IGNORECASE)
    return _scrub(value, pattern, {(person.id, person.name) for person in people})


def _scrub(value: Any, pattern: re.Pattern[str], names: _Names, blank: str | None = None) -> Any:
    if isinstance(value, dict):
        keys = keys_of(value)
        theirs = keys.keys() - {"id"} if keys and _is_them(value, keys, pattern, names) else ()
        gone = {key for detail in theirs for key in keys[detail]}
        # The parameters of a WhatsApp template must stay text, or the message can't be read.
        blanks = {"params": ERASED} if "language" in value else {}
        return {
            key: blank if key in gone else _scrub(item, pattern, names, blanks.get(key))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_scrub(item, pattern, names) for item in value]
    if isinstance(value, str):
        return pattern.sub(ERASED, value)
    return ERASED if pattern.fullmatch(detail_text("phone", value) or "") else value


def suspects(value: Any) -> Iterator[tuple[str, Person]]:
    """Whoever the value may quote: each mark, with what to scrub if that mark has a tombstone."""
    if isinstance(value, dict):
        for id_, name in _named(value, keys_of(value)):
            yield name_mark(id_, name), Person(id_, name, [])
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from suspects(item)
    elif text := detail_text("phone", value):
        whole = [text] if 5 < len(text) <= MAX_DETAIL_LENGTH else []
        for address in {*whole, *_LIKE_AN_ADDRESS.findall(text)}:
            yield address_mark(address), Person("", None, [address])


def _is_them(
    value: dict[str, Any], keys: Mapping[str, list[str]], pattern: re.Pattern[str], names: _Names
) -> bool:
    """An id alone proves nothing: order 42 is not user 42."""
    addresses = (text for kind in ADDRESS_KINDS for text in _texts(value, keys, kind))
    return not names.isdisjoint(_named(value, keys)) or any(map(pattern.fullmatch, addresses))


def _named(value: dict[str, Any], keys: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """The object's id with its name, under each of their spellings."""
    for name in _texts(value, keys, "name"):
        for key in keys.get("id", ()):
            with suppress(BadInput):
                yield read_id(unwrapped(value[key])), name


def _texts(value: dict[str, Any], keys: Mapping[str, list[str]], detail: str) -> Iterator[str]:
    return filter(None, (detail_text(detail, unwrapped(value[k])) for k in keys.get(detail, ())))
