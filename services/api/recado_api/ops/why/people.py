"""Whom an operator means by an id, a name, a mail address or a phone number."""

import re
import unicodedata
from dataclasses import asdict, dataclass, replace
from email.utils import parseaddr

from sqlalchemy import ColumnElement, and_, func, select, text

from recado.rules.phones import PhoneDefaults, known_phone
from recado.store.sql import Tx
from recado.tables.notifier import recipients
from recado_api.ops.choosing import PER_PAGE

_r = recipients.c
_KNOWN = select(_r.id, _r.name, _r.email, _r.phone, _r.locale, _r.country)
_PHONE = re.compile(r"(whatsapp:|tel:)?[^a-zA-Z@]*")
_OWN_DIGITS = 8  # The end of a number, which no country's spellings change.
_MOST_WORDS = 6
_ACCENTED = {"a": "áàâãä", "c": "ç", "e": "éèêë", "i": "íìîï", "n": "ñ", "o": "óòôõö", "u": "úùûü"}

_CONVERSATION = text("""
    SELECT c.name FROM conversation_aliases a JOIN conversations c ON c.id = a.conversation_id
    WHERE a.alias = :alias
""")


@dataclass(frozen=True, slots=True)
class Person:
    id: str | None
    """None for an address that belongs to no remembered recipient."""
    name: str | None = None
    email: str | None = None
    phone: str | None = None
    locale: str | None = None
    country: str | None = None

    @property
    def label(self) -> str:
        return self.name or self.id or self.email or self.phone or ""

    def phone_key(self, app: PhoneDefaults | None) -> str | None:
        return known_phone(asdict(self), app)


async def with_id(tx: Tx, given: str) -> Person | None:
    row = (await tx.execute(_KNOWN.where(_r.id == given))).first()
    return Person(*row) if row else None


async def matching(tx: Tx, given: str, app: PhoneDefaults | None, page: int) -> list[Person]:
    """A page of them, and one more if there is another page. It reads through all recipients."""
    if "@" in given:
        address = parseaddr(given.removeprefix("mailto:"))[1] or given
        found = await _where(tx, func.lower(_r.email) == func.lower(address), page)
        return found or [Person(None, email=address)]
    alias, digits = known_phone({"phone": given}, app), re.sub("[^0-9]", "", given)
    if len(digits) >= _OWN_DIGITS and _PHONE.fullmatch(given):
        ending = "[^0-9]*".join(digits[-_OWN_DIGITS:]) + "[^0-9]*$"
        alike = await _where(tx, _r.phone.regexp_match(ending), page)
        if found := [each for each in alike if _has_number(each, given, alias, app)]:
            return found
    if alias:
        return [Person(None, await tx.scalar(_CONVERSATION, {"alias": alias}), phone=alias)]
    words = re.findall(r"\w+", _unaccented(given).lower())[:_MOST_WORDS]
    starts = [_r.name.regexp_match(_word_starting(word), flags="i") for word in words]
    return await _where(tx, and_(*starts), page) if starts else []


def _has_number(person: Person, typed: str, alias: str | None, app: PhoneDefaults | None) -> bool:
    """Given that both end alike. What was typed may be a national number of their own country."""
    own = person.phone_key(app)
    return None in (alias, own) or own in (alias, replace(person, phone=typed).phone_key(app))


async def _where(tx: Tx, condition: ColumnElement[bool], page: int) -> list[Person]:
    listed = _KNOWN.where(condition).order_by(_r.name, _r.id)
    rows = await tx.execute(listed.offset((page - 1) * PER_PAGE).limit(PER_PAGE + 1))
    return [Person(*row) for row in rows]


def _unaccented(words: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", words))


def _word_starting(start: str) -> str:
    """With or without the accents of Spanish and Portuguese."""
    return r"\m" + "".join(f"[{c}{_ACCENTED[c]}]" if c in _ACCENTED else c for c in start)
