"""Countries and time zones, as people and other systems name them. The names are CLDR's."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from babel import Locale
from babel.core import get_global

_LANGUAGES = ("en", "es", "pt")
"""Those in which names are read."""

# Not `-300`, which is more likely a number of minutes.
_OFFSET = re.compile(r"(?i)(?:UTC|GMT)? ?([+\u2212-]) ?(\d\d|\d(?!\d))(?::?(\d\d))?(?::00)?")
_LABELLED = re.compile(r"\((?:UTC|GMT)[^)]*\)(.+)")
# IANA has a fixed zone only for each whole hour. These places keep their offset all year.
_PART_HOURS = {
    "+3:30": "Asia/Tehran",
    "+4:30": "Asia/Kabul",
    "+5:30": "Asia/Kolkata",
    "+5:45": "Asia/Kathmandu",
    "+6:30": "Asia/Yangon",
    "+9:30": "Australia/Darwin",
}


def known_country(text: str) -> str | None:
    """`MX` for `mx`, `MEX` or `México`."""
    return _countries().get(_folded(text)) if text else None


def zone_named(text: str) -> str | None:
    """The IANA name for an offset, a Windows name, a city, or a name such as `Brasilia Time`."""
    if offset := _OFFSET.fullmatch(text):
        sign, hours, minutes = "+" if offset[1] == "+" else "-", int(offset[2]), offset[3]
        if minutes not in (None, "00"):
            return _PART_HOURS.get(f"{sign}{hours}:{minutes}")
        # The names under Etc/ have POSIX's sign, which is the opposite.
        return f"Etc/GMT{'-' if sign == '+' else '+'}{hours}" if hours else "UTC"
    # A label's own offset is that of winter, so only its places count.
    places = label[1].split(",") if (label := _LABELLED.fullmatch(text)) else [text]
    return next(filter(None, (_zones().get(_folded(place)) for place in places)), None)


@cache
def _zones() -> dict[str, str]:
    meanings = defaultdict(set)
    for name, zone in _zone_names():
        meanings[_folded(name)].add(zone)
    windows = get_global("windows_zone_mapping")
    aliases = Counter([*get_global("zone_aliases").values(), *windows.values()])
    # Of zones with the same clock, the one with the most other names is the best known.
    zones = {
        name: max(sorted(alike), key=aliases.__getitem__)
        for name, alike in meanings.items()
        if len(set(map(_clock, alike))) == 1
    }
    return zones | {_folded(name): zone for name, zone in windows.items() if name[:3] != "UTC"}


def _zone_names() -> Iterator[tuple[str, str]]:
    """Each name with a zone that goes by it. `Central Time` has many, on different clocks."""
    locales = [Locale(language) for language in _LANGUAGES]
    for zone, metazone in get_global("meta_zones").items():
        if zone.startswith("Etc/") or "/" not in zone:
            continue
        names = [zone, zone.rpartition("/")[2], metazone]
        for locale in locales:
            names.append(locale.time_zones.get(zone, {}).get("city"))
            long = locale.meta_zones.get(metazone, {}).get("long", {})
            names += [long.get("generic"), long.get("standard")]
        yield from ((name, zone) for name in names if name)


@cache
def _clock(zone: str) -> tuple[object, ...]:
    """Its offsets in a winter and a summer. The year is fixed, so that all replicas agree."""
    return tuple(ZoneInfo(zone).utcoffset(datetime(2026, month, 15)) for month in (1, 7))  # noqa: DTZ001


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
