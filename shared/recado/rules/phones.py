"""One spelling for each phone number, however people and providers write it."""

import re
from collections.abc import Iterator
from contextlib import suppress

import phonenumbers

from recado.messages.text import BadInput

_LONGEST = 64
_USER_ID = re.compile(r"[A-Z]{2}\.(ENT\.)?[A-Za-z0-9]{1,128}")
_MEXICAN_PREFIX = re.compile(r"^(044|045|01)(?=\d{10}$)")
_SAME_LINE = (
    (re.compile(r"^521(\d{10})$"), r"52\1"),
    # Only mobiles gained the ninth digit: landlines start with 2 to 5.
    (re.compile(r"^(55\d\d)([6-9]\d{7})$"), r"\g<1>9\2"),
    (re.compile(r"^54([1-3]\d{9})$"), r"549\1"),
)


def is_user_id(text: str) -> bool:
    """Whether it is a business-scoped user id, such as `MX.1349`."""
    return _USER_ID.fullmatch(text) is not None


def region_of(locale: str) -> str | None:
    """`MX` for `es-MX`."""
    parts = re.split("[-_]", locale.upper())[1:]
    return next((part for part in parts if part in phonenumbers.SUPPORTED_REGIONS), None)


def canonical(international: str) -> str:
    """The key for a number that has its country code, as those from providers do."""
    digits: str = phonenumbers.normalize_digits_only(international)
    for spelling, usual in _SAME_LINE:
        digits = spelling.sub(usual, digits)
    return f"+{digits}"


def read_phone(typed: str, region: str | None) -> str:
    """The key for a number as a person typed it. National form is read as in the region."""
    text = typed.strip().removeprefix("whatsapp:").removeprefix("tel:")
    if len(text) <= _LONGEST and not any(character.isalpha() for character in text):
        explicit = re.match(r"\D*\+|00", text) is not None
        # A number that says its country may be newer than the library's tables.
        good = phonenumbers.is_possible_number if explicit else phonenumbers.is_valid_number
        digits: str = phonenumbers.normalize_digits_only(text)
        for key in _readings(digits.removeprefix("00"), None if explicit else region):
            if good(phonenumbers.parse(key)):
                return key
    raise BadInput(
        f"{typed[:_LONGEST]!r} is not a phone number: "
        "write it with its country code, like +52 55 1234 5678"
    )


def alias_of(to: str, region: str | None) -> str:
    """The key for a typed number or a user id. Raises `BadInput` for anything else."""
    name = to.strip().removeprefix("whatsapp:")
    return name if is_user_id(name) else read_phone(to, region)


def phone_alias(phone: str | None, locale: str) -> str | None:
    """What conversations and suppressions know a remembered number by, if it is one."""
    with suppress(BadInput):
        return phone and alias_of(phone, region_of(locale))
    return None


def _readings(digits: str, region: str | None) -> Iterator[str]:
    national = _MEXICAN_PREFIX.sub("", digits) if region == "MX" else digits
    for spelling in [national, f"+{digits}"] if region else [f"+{digits}"]:
        with suppress(phonenumbers.NumberParseException):
            number = phonenumbers.parse(spelling, region)
            yield canonical(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164))
