"""What people type on a phone, reduced so that its spellings compare equal."""

import re
import unicodedata

# Variation selectors, the keycap and skin tones change how a character looks, not what it means.
_LOOKS = re.compile("[\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
_COURTESY = r"(?:por favor|porfavor|porfa|pfv?|please|gracias|obrigad[oa]|thanks)"
_COURTESIES = re.compile(rf"^{_COURTESY} | {_COURTESY}$")


def without_case(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", _LOOKS.sub("", text)).casefold().split())


def without_punctuation(text: str) -> str:
    """Also without case and emoji. Signs that tell choices apart stay: C++, C#, -18, $5, 10%."""
    signed = _MINUS.sub("\u2212", without_case(text))
    return " ".join("".join(char if _counts(char) else " " for char in signed).split())


def without_accents(text: str) -> str:
    """Also without case, punctuation and emoji."""
    return _ACCENTS.sub("", unicodedata.normalize("NFD", without_punctuation(text)))


def without_courtesy(text: str) -> str:
    """Also without a "please" or a "thanks" at either end."""
    return _COURTESIES.sub("", without_accents(text))


def _counts(char: str) -> bool:
    category = unicodedata.category(char)
    return category[0] in "LNM" or char in "#%" or (category in ("Sm", "Sc") and char != "~")
