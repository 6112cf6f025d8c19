"""Locales and time zones, as producers spell them."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import TypeVar
from zoneinfo import available_timezones

from babel import Locale, UnknownLocaleError

from recado.messages.places import zone_named

T = TypeVar("T")

_MAX_LENGTH = 64


def known_locale(text: str) -> str | None:
    """`es_MX` for `es-MX`, `es_mx` or `es_MX.UTF-8`; the language alone for an unknown region."""
    return _locale(text) if len(text) <= _MAX_LENGTH else None


@lru_cache(maxsize=1024)
def fallbacks(locale: str) -> tuple[str, ...]:
    """`pt_BR` and then `pt`, for `pt-BR`. Empty for an unknown locale."""
    subtags = known.split("_") if (known := known_locale(locale)) else []
    return tuple("_".join(subtags[:end]) for end in range(len(subtags), 0, -1))


def in_locale(by_locale: Mapping[str, T], locale: str) -> T | None:
    """What there is for the locale, or else for its language."""
    return next((by_locale[each] for each in fallbacks(locale) if each in by_locale), None)


def known_timezone(text: str) -> str | None:
    """The IANA name for one in any case, or for an offset, a Windows name or a city."""
    return _timezone(text) if len(text) <= _MAX_LENGTH else None


@cache
def timezones() -> dict[str, str]:
    """Every IANA name, by its lower case."""
    # `localtime` is whatever the machine is set to, so replicas could disagree.
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


@lru_cache(maxsize=1024)
def _timezone(text: str) -> str | None:
    names = timezones()
    iana = names.get(text.strip().replace(" ", "_").lower())
    return iana or names.get((zone_named(text.strip()) or "").lower())


@lru_cache(maxsize=1024)
def _locale(text: str) -> str | None:
    subtags = text.strip().partition(".")[0].replace("-", "_").split("_")
    for spelling in ("_".join(subtags), subtags[0]):
        with suppress(ValueError, UnknownLocaleError):
            return str(Locale.parse(spelling))
    return None
