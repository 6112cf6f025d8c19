"""Taking one person's details out of stored JSON, and leaving everyone else's."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from recado.messages.addresses import (
    ADDRESS_KINDS,
    MAX_DETAIL_LENGTH,
    Recipient,
    detail_text,
    read_id,
)
from recado.messages.ids import derive
from recado.messages.spellings import keys_of, unwrapped
from recado.messages.text import BadInput

ERASED = "[erased]"
REASON = "the recipient was erased"

_LIKE_AN_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w|\d{5,}")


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
    def clues(self) -> list[str]:
        """Text without any of these, in whatever case, holds nothing that `scrub` would take."""
        return [*self._spellings, *([self.name] if self.name else [])]

    @property
    def marks(self) -> set[str]:
        """What `suspects` finds them by, once their details are gone."""
        named = [name_mark(self.id, self.name)] if self.name else []
        return {*map(address_mark, self._spellings), *named}

    @cached_property
    def _spellings(self) -> list[str]:
        # Anything shorter is no address, and would match other people's data.
        spellings = {a.removeprefix("+") for a in self.addresses if len(a) > 5}
        return sorted(spellings, key=len, reverse=True)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        any_address = "|".join(map(re.escape, self._spellings)) or "(?!)"
        return re.compile(rf"(?<![\w.+-])\+?(?:{any_address})(?![\w@-]|\.\w)", re.IGNORECASE)


def scrub(value: Any, person: Person) -> Any:
    """A copy without their addresses, and with null for the details of objects that are them."""
    if isinstance(value, dict):
        keys = keys_of(value)
        theirs = keys.keys() - {"id"} if keys and _is_them(value, keys, person) else ()
        gone = {key for detail in theirs for key in keys[detail]}
        return {k: None if k in gone else scrub(item, person) for k, item in value.items()}
    if isinstance(value, list):
        return [scrub(item, person) for item in value]
    if isinstance(value, str):
        return person.pattern.sub(ERASED, value)
    return ERASED if person.pattern.fullmatch(detail_text("phone", value) or "") else value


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


def _is_them(value: dict[str, Any], keys: Mapping[str, list[str]], person: Person) -> bool:
    """An id alone proves nothing: order 42 is not user 42."""
    addresses = (text for kind in ADDRESS_KINDS for text in _texts(value, keys, kind))
    return (person.id, person.name or "") in _named(value, keys) or any(
        map(person.pattern.fullmatch, addresses)
    )


def _named(value: dict[str, Any], keys: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """The object's id with its name, under each of their spellings."""
    for name in _texts(value, keys, "name"):
        for key in keys.get("id", ()):
            with suppress(BadInput):
                yield read_id(unwrapped(value[key])), name


def _texts(value: dict[str, Any], keys: Mapping[str, list[str]], detail: str) -> Iterator[str]:
    return filter(None, (detail_text(detail, unwrapped(value[k])) for k in keys.get(detail, ())))
