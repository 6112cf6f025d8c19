"""One spelling for each phone number, however people and providers write it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Protocol

import phonenumbers
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from recado.messages.places import known_country
from recado.messages.text import BadInput

UNRESOLVED = (
    "their phone can't be read as one number, so no conversation was looked for: "
    "update the recipient with the number's country code, and do this again"
)
"""What an erasure or an export reports. It outlives the person, so it doesn't quote the number."""

_LONGEST = 64
_USER_ID = re.compile(r"[A-Z]{2}\.(ENT\.)?[A-Za-z0-9]{1,128}")
_FROM_A_FLOAT = re.compile(r"(?<=^\d)(\d{7,})\.0$")
_HAS_COUNTRY_CODE = re.compile(r"\D*\+|00")
# What follows these marks is an extension or a second number, whose digits would make another one.
_NOT_ONE_NUMBER = re.compile(r"[^\W\d_]|[#*,;]\D*\d")
_MEXICAN_PREFIX = re.compile(r"^(044|045|01)(?=\d{10}$)")
_SAME_LINE = (
    (re.compile(r"^521(\d{10})$"), r"52\1"),
    # Only mobiles gained the ninth digit: landlines start with 2 to 5.
    (re.compile(r"^(55\d\d)([6-9]\d{7})$"), r"\g<1>9\2"),
    (re.compile(r"^54([1-3]\d{9})$"), r"549\1"),
)
_MOBILE = (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE)


class PhoneDefaults(Protocol):
    """What recado.yaml says about numbers that have no country code."""

    @property
    def locale(self) -> str: ...
    @property
    def phone_country(self) -> str | None: ...


def is_user_id(text: str) -> bool:
    """Whether it is a business-scoped user id, such as `MX.1349`."""
    return _USER_ID.fullmatch(text) is not None


def canonical(international: str) -> str:
    """The key for a number that has its country code, as those from providers do."""
    digits: str = phonenumbers.normalize_digits_only(international)
    for spelling, usual in _SAME_LINE:
        digits = spelling.sub(usual, digits)
    return f"+{digits}"


def phone_of(person: Mapping[str, Any], app: PhoneDefaults | None) -> str:
    """The key of a person's `phone`, or of a user id in its place, by their `country` and `locale`.

    Messages, conversations and suppressions all go by this key. Raises `BadInput` if the text is
    no number, or could be the numbers of two countries.
    """
    typed = str(person.get("phone") or "").strip()
    text = _FROM_A_FLOAT.sub(r"\1", typed.removeprefix("whatsapp:").removeprefix("tel:"))
    if is_user_id(text):
        return text
    usable = len(text) <= _LONGEST and not _NOT_ONE_NUMBER.search(text)
    keys = _readings(text, person, app) if usable else []
    if not keys:
        raise BadInput(
            f"{typed[:_LONGEST]!r} is not a phone number: "
            "write it with its country code, like +52 55 1234 5678"
        )
    if len(keys) > 1:
        raise BadInput(
            f"{typed!r} could be {' or '.join(_shown(key, text) for key in keys)}: "
            "write it with its country code, give the recipient a `country`, "
            "or set `phone_country` in recado.yaml"
        )
    return keys[0]


def known_phone(person: Mapping[str, Any], app: PhoneDefaults | None) -> str | None:
    """As `phone_of`, with None in place of an error."""
    with suppress(BadInput):
        return phone_of(person, app)
    return None


def _readings(text: str, person: Mapping[str, Any], app: PhoneDefaults | None) -> list[str]:
    """The numbers that the text could be. A stated country decides; a locale only hints."""
    digits: str = phonenumbers.normalize_digits_only(text)
    if _HAS_COUNTRY_CODE.match(text):
        key = canonical(digits.removeprefix("00"))
        # A number that says its country may be newer than the library's tables.
        return [key] if phonenumbers.is_possible_number_string(key, "ZZ") else []
    stated = app.phone_country if app else None
    for country in (known_country(str(person.get("country") or "")), stated):
        if found := _national(digits, country):
            return [found]
    locales = [] if stated else [app.locale if app else "", str(person.get("locale") or "")]
    national = (_national(digits, region) for region in dict.fromkeys(map(_region_of, locales)))
    keys = list(dict.fromkeys(filter(None, national)))
    key = canonical(digits)
    if key not in keys and _is_valid(key) and (not keys or _may_be_meant(key, text, keys)):
        keys.append(key)
    return keys


def _may_be_meant(international: str, text: str, national: list[str]) -> bool:
    """Whether a national number might as well be a foreign one that lost its `+`.

    Nobody texts a foreign landline, or groups Peru's +51 987 654 321 as `(51) 98765-4321`.
    """
    if phonenumbers.number_type(phonenumbers.parse(international)) not in _MOBILE:
        return False
    usual = (
        phonenumbers.format_number(phonenumbers.parse(key), PhoneNumberFormat.NATIONAL)
        for key in national
    )
    return all(re.findall(r"\d+", text) != re.findall(r"\d+", each) for each in usual)


def _national(digits: str, region: str | None) -> str | None:
    if region not in phonenumbers.SUPPORTED_REGIONS:
        return None
    if region == "MX":
        digits = _MEXICAN_PREFIX.sub("", digits)
        # Mobiles had a 1 only after +52. Without that, it is the code of the US and Canada.
        if digits.startswith("1"):
            return None
    with suppress(phonenumbers.NumberParseException):
        number = phonenumbers.parse(digits, region)
        key = canonical(phonenumbers.format_number(number, PhoneNumberFormat.E164))
        return key if _is_valid(key) else None
    return None


def _is_valid(key: str) -> bool:
    with suppress(phonenumbers.NumberParseException):
        return phonenumbers.is_valid_number(phonenumbers.parse(key))
    return False


def _region_of(locale: str) -> str | None:
    """`MX` for `es-MX`."""
    parts = re.split("[-_.]", locale.upper())[1:]
    return next((part for part in parts if part in phonenumbers.SUPPORTED_REGIONS), None)


def _shown(key: str, text: str) -> str:
    """A reading in the person's own spelling, which is what an erasure looks for."""
    if key == canonical(text):
        return f"+{text}"
    return f"+{phonenumbers.parse(key).country_code} {text}"
