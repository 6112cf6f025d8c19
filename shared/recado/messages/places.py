"""Countries, as people and other systems name them."""

import unicodedata
from functools import cache

from babel import Locale
from babel.core import get_global

_LANGUAGES = ("en", "es", "pt")
"""Those in which names are read."""


def known_country(text: str) -> str | None:
    """`MX` for `mx`, `MEX` or `México`."""
    return _countries().get(_folded(text)) if text else None


@cache
def _countries() -> dict[str, str]:
    codes = {code: code for code in get_global("territory_zones") if code.isalpha()}
    # Not the numeric codes: a number is more often a row's id in the producer's own table.
    for alias, [code, *others] in get_global("territory_aliases").items():
        if alias.isalpha() and code in codes and not others:
            codes[alias] = code
    for language in _LANGUAGES:
        codes |= {name: c for c, name in Locale(language).territories.items() if c in codes}
    return {_folded(name): code for name, code in codes.items()}


def _folded(name: str) -> str:
    """Without case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).lower()
