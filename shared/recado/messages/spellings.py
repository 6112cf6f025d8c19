"""How PHP, .NET, Go, Java and Node serialise a person's fields, and lists of people."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from recado.messages.text import BadInput

_FIELDS = {
    "id": "id",
    "name": "name",
    "email": "email",
    "emailaddress": "email",
    "phone": "phone",
    "phonenumber": "phone",
    "locale": "locale",
    "timezone": "timezone",
    "timezoneid": "timezone",
    "country": "country",
    "countrycode": "country",
}
_OUR_KEYS = frozenset(_FIELDS.values())
_DECIDE_WHO = ("id", "email", "phone")
_LONGEST_KEY = 20
# MongoDB's Extended JSON, Go's sql.Null types, Avro's unions, and value objects.
_WRAPPERS = frozenset(
    {"$oid", "$uuid", "$numberlong", "$numberint"}
    | {"string", "int64", "int32", "int16", "v", "long", "int", "value"}
)
NULLS = frozenset({"null", "NULL", "undefined", "None", "nil", "<nil>", "NaN"})
"""What programs make of a missing value when they turn it into text."""

_ADDRESS = r"[\w.+'%=&#-]+@[\w-]+(?:\.[\w-]+)+"
_MAILBOX = re.compile(rf'(?:mailto:)?({_ADDRESS})|("[^"]*"|[^<>"]*?) *< *({_ADDRESS}) *>')


def keys_of(person: Mapping[str, Any]) -> dict[str, list[str]]:
    """The keys under which an object has each field, such as `Email` for `email`."""
    keys: dict[str, list[str]] = {}
    for key in person:
        if len(key) <= _LONGEST_KEY and (field := _field(key)):
            keys.setdefault(field, []).append(key)
    return keys


def fields_of(person: Mapping[str, Any]) -> dict[str, Any]:
    """The id and details that an object has, unwrapped. Our own spelling of a key wins."""
    if person.keys() <= _OUR_KEYS and dict not in map(type, person.values()):
        return dict(person)
    fields = {}
    for field, keys in keys_of(person).items():
        value = person[field if field in person else keys[0]]
        fields[field] = value = unwrapped(value) if type(value) is dict else value
        for other in keys[1:] if field not in person else ():
            second = unwrapped(person[other])
            if field in _DECIDE_WHO and value and second and str(second) != str(value):
                raise BadInput(f"`{keys[0]}` and `{other}` differ: give the right one as `{field}`")
            fields[field] = value = value or second
    # PHP's DateTimeZone, .NET's TimeZoneInfo and Java's ZoneId.
    if isinstance(zone := fields.get("timezone"), dict):
        fields["timezone"] = zone.get("timezone") or zone.get("Id") or zone.get("id") or zone
    return fields


def unwrapped(value: Any) -> Any:
    """The value inside `{"$oid": …}` or `{"String": …, "Valid": true}`. Any other, as it is."""
    if not isinstance(value, dict) or len(value) > 2:
        return value
    inner = {key.lower(): item for key, item in value.items()}
    valid = inner.pop("valid", True)
    if len(inner) != 1 or not inner.keys() <= _WRAPPERS:
        return value
    return inner.popitem()[1] if valid else None


def contents(value: Mapping[str, Any]) -> list[Any] | None:
    """What an object holds, if it only stands for a list or wraps a resource."""
    if "$values" in value:
        return [value["$values"]]
    if value.keys() == {"data"}:
        return [value["data"]]
    if not all(key.isdecimal() for key in value):
        return None
    # A filtered collection keeps its positions as keys, but `pluck('name', 'id')` looks the same.
    if any(isinstance(item, str) and _is_words(item) for item in value.values()):
        raise BadInput("it may be a map from ids to names: send a list, with `->values()` in PHP")
    return list(value.values())


def mailbox_in(text: str) -> dict[str, str] | None:
    """The `email`, and any `name`, of `ana@example.com` or `Ana <ana@example.com>`."""
    if not (found := _MAILBOX.fullmatch(text)):
        return None
    name = (found[2] or "").strip('" ')
    if "@" in name and name != found[3]:
        return None
    return {"email": found[1] or found[3], **({"name": name} if name else {})}


def _is_words(text: str) -> bool:
    return bool(text) and text not in NULLS and not re.search(r"[\d@]", text)


@lru_cache(maxsize=4096)
def _field(key: str) -> str | None:
    return _FIELDS.get(re.sub("[ _-]", "", key).lower())
