"""Masking, for whatever is shown to anyone but the recipient.

`listed` is always what a project says of its fields: each entry is a name or the end of a dotted
path, which is a secret or, after `NOT_SECRET`, is none. The longest entry that fits decides.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from recado.rules.secret_copies import Finder, Shared, secret_finder
from recado.rules.secret_signs import (
    has_secret_word,
    is_secret,
    kind_of,
    link_holds_secret,
    link_may_hold_secret,
    looks_like,
)

MASK = "[masked]"
REDACTED = "[redacted]"
NOT_SECRET = "!"
COPIED = "recadosecrets"
"""The attribute in which a flow's event lists the secrets in its data, whatever their names."""

_URL = re.compile(r"\b[a-z]{2,12}:(?:\\?/){2}[^\s\"'<>]+|(?<![^\s\"'])/[^\s\"'<>]+", re.I)
_PAIR = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,100})["']?\s{0,9}(?:=>|[:=])\s{0,9}(?=["'\w[{])"""
)
# Broken JSON doesn't say where a list or an object ends, so all that follows one is masked.
_PAIR_VALUE = re.compile(
    r"""\[masked]|[\[{][\s\S]*|"(?:[^"\\]|\\.)*"?|'[^']*'?|(?:Bearer |Basic )?[^\s,&}\]]+"""
)
_PAIR_WORD = re.compile(r"""["']?([^\s,&}\]"']{1,100})""")
_ELEMENT = re.compile(r"(<(?:\w+:)?(?P<name>[\w-]{1,100})(?: [^<>]*)?>)(?P<value>[^<]+)(?=</)")
_ERROR_WORD = re.compile("err|fail|falh|fall|exception|refus|status|http", re.I)
_ERROR_WITHIN = 200
_SHORTEST_SECRET = 4
_MOST_FIELDS = 500
_MOST_ITEMS = 50


def mask(
    value: Any,
    listed: Collection[str] = (),
    path: str = "",
    owner: str = "",
    texts: Callable[[str], str] | None = None,
) -> Any:
    """A copy with the secrets masked.

    `path` and `owner` say where the value lies. `texts` masks inside each text, in place of the
    search for links.
    """
    if isinstance(value, dict):
        masked: dict[str, Any] = {}
        for name, item in value.items():
            secret = _verdict(value, name, listed, path, owner) if listed or kind_of(name) else None
            if secret:
                masked[name] = None if item is None else MASK
            elif type(item) is str:
                # Most values are plain, and every event passes through here.
                plain = not (texts or "/" in item) or secret is False
                masked[name] = item if plain else (texts or _mask_urls)(item)
            elif type(item) is int or (secret is False and _is_flat_list(item)):
                masked[name] = item
            else:
                inner = f"{path}.{name}" if listed else ""
                whose = _event_type(value) if name == "data" else name
                masked[name] = mask(item, listed, inner, whose, texts)
        return masked
    if isinstance(value, list):
        return [mask(item, listed, path, owner, texts) for item in value]
    return (texts or _mask_urls)(value) if isinstance(value, str) else value


def mask_event(event: dict[str, Any], listed: Collection[str]) -> dict[str, Any]:
    """As the history keeps it: without its secrets, and without their copies in its data."""
    masked: dict[str, Any] = mask(event, listed)
    if type(masked["data"]) is str:
        masked["data"] = mask_text(masked["data"], listed)
    if masked == event:
        return masked
    # A field that only equals a secret, as an id may equal a PIN, is no copy unless a flow says so.
    anywhere = secret_finder(set(_copied(event.get(COPIED, ""))))
    in_texts = secret_finder(set(secrets_in(event, listed)))

    def among(text: str) -> set[str]:
        return in_texts(text) if " " in text or "/" in text else anywhere(text)

    return masked | {p: hide_copies(masked[p], among) for p in masked.keys() & ("data", "subject")}


def hide_copies(value: Any, among: Callable[[str], set[str]]) -> Any:
    """Like `mask_copies`, for secrets so many that a `secret_finder` looks for them."""
    if isinstance(value, dict):
        return {name: hide_copies(item, among) for name, item in value.items()}
    if isinstance(value, list):
        return [hide_copies(item, among) for item in value]
    return mask_copies(value, among(str(value)))


def copied_attribute(secrets: Collection[str]) -> dict[str, str]:
    """`COPIED`, if there are any. It is one text, since an attribute can't be a list."""
    return {COPIED: " ".join(quote(secret, safe="") for secret in secrets)} if secrets else {}


def mask_received(content: Any) -> Any:
    """A person's own message, which stays readable but for what plainly is a secret."""
    return mask(content, texts=_mask_typed)


def secrets_in(value: Any, listed: Collection[str] = ()) -> list[str]:
    """The values that `mask` would hide, longest first."""
    found: set[str] = set()
    _collect(found, value, listed, "", "")
    return sorted(found, key=len, reverse=True)


def finder_of(
    value: Any, listed: Collection[str], path: str = "", owner: str = ""
) -> Finder | None:
    """What finds the value's secrets in a text, also where a link has encoded them."""
    found: set[str] = set()
    finders: list[Finder] = []
    _collect(found, value, listed, path, owner, finders)
    if found:
        finders.append(secret_finder({*found, *(quote(secret, safe="") for secret in found)}))
    return (lambda text: {s for among in finders for s in among(text)}) if finders else None


def mask_copies(value: Any, secrets: Collection[str]) -> Any:
    """Mask these secrets wherever they were copied to, under whatever name."""
    # Longest first, or one that is part of another would leave the rest of that one showing.
    ordered = sorted(filter(None, secrets), key=len, reverse=True)
    return _mask_each(value, ordered) if ordered else value


def redact(value: Any) -> Any:
    """The structure without the values. Of a long list or a very wide map, only the start."""
    if isinstance(value, dict):
        fields = islice(value.items(), _MOST_FIELDS)
        return {name: REDACTED if type(v) is str else redact(v) for name, v in fields}
    if isinstance(value, list):
        return [redact(item) for item in value[:_MOST_ITEMS]]
    return None if value is None else REDACTED


def masked_paths(value: Any, path: str = "") -> Iterator[str]:
    """Where a copy of stored data has a mark in place of a value."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from masked_paths(item, f"{path}.{name}")
    elif isinstance(value, str) and (MASK in value or REDACTED in value):
        yield path[1:]


def mask_text(text: str, listed: Collection[str] = (), quoting: Any = None) -> str:
    """Mask free text, such as an error or broken JSON, that may quote the data in `quoting`."""
    # Text has no paths: a secret's last name is enough, and an exemption must be a bare name.
    names = [each if each.startswith(NOT_SECRET) else each.rpartition(".")[2] for each in listed]
    tells_of_error = _ERROR_WORD.search(text, 0, _ERROR_WITHIN)

    def holds_secret(name: str, value: str) -> bool:
        if (said := _listed_as(f".{name}", names)) is not None:
            return said
        kind = kind_of(name)
        if kind is None or (kind == "code" and value.isdecimal() and tells_of_error):
            return False
        return kind == "secret" or looks_like(kind, value)

    def element(found: re.Match[str]) -> str:
        return found[1] + MASK if holds_secret(found["name"], found["value"]) else found[0]

    if among := finder_of(quoting, listed):
        text = mask_copies(text, among(text))
    text = _mask_pairs(_mask_urls(text), holds_secret)
    return _ELEMENT.sub(element, text) if "</" in text else text


def _mask_typed(text: str) -> str:
    def holds_secret(name: str, value: str) -> bool:
        return kind_of(name) in ("secret", "password") and looks_like("password", value)

    return _mask_pairs(_mask_links(text, link_holds_secret), holds_secret)


def _mask_pairs(text: str, holds_secret: Callable[[str, str], bool]) -> str:
    pieces, done = [], 0
    for pair in _PAIR.finditer(text):
        if pair.start() < done:
            continue
        word = _PAIR_WORD.match(text, pair.end())
        secret = holds_secret(pair["name"], word[1].rstrip(".;!?)") if word else "")
        if secret and (value := _PAIR_VALUE.match(text, pair.end())):
            pieces += [text[done : value.start()], MASK]
            done = value.end()
    return "".join([*pieces, text[done:]])


def _mask_each(value: Any, secrets: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {name: _mask_each(item, secrets) for name, item in value.items()}
    if isinstance(value, list):
        return [_mask_each(item, secrets) for item in value]
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, MASK)
    return MASK if type(value) is int and str(value) in secrets else value


def _collect(
    found: set[str],
    value: Any,
    listed: Collection[str],
    path: str,
    owner: str,
    finders: list[Finder] | None = None,
) -> None:
    """With `finders`, a `Shared` part adds its finder there, in place of its secrets."""
    if isinstance(value, dict):
        for name, item in value.items():
            if (listed or kind_of(name)) and _verdict(value, name, listed, path, owner):
                found.update(_copied(item) if name == COPIED else _spellings(item))
            elif type(item) is not str and type(item) is not int:
                inner = f"{path}.{name}" if listed else ""
                whose = _event_type(value) if name == "data" else name
                if finders is None or not isinstance(item, Shared):
                    _collect(found, item, listed, inner, whose, finders)
                    continue
                if (place := (inner, whose, *listed)) not in item.finders:
                    item.finders[place] = finder_of(item, listed, inner, whose)
                finders += filter(None, [item.finders[place]])
    elif isinstance(value, list):
        for item in value:
            _collect(found, item, listed, path, owner, finders)


def _copied(attribute: Any) -> Iterator[str]:
    return _spellings([unquote(each) for each in str(attribute).split()])


def _spellings(secret: Any) -> Iterator[str]:
    if isinstance(secret, dict | list):
        for item in secret.values() if isinstance(secret, dict) else secret:
            yield from _spellings(item)
    elif type(secret) in (str, int) and len(text := str(secret)) >= _SHORTEST_SECRET:
        yield text


def _verdict(
    fields: Mapping[str, Any], name: str, listed: Collection[str], path: str, owner: str
) -> bool | None:
    """True for a secret, False for a field that the project exempts, and None for any other."""
    if listed and (said := _listed_as(f"{path}.{name}", listed)) is not None:
        return said
    kind = kind_of(name)
    return True if kind and is_secret(kind, fields[name], owner, fields) else None


def _listed_as(path: str, listed: Collection[str]) -> bool | None:
    """On a tie, it is a secret."""
    best = None
    for entry in listed:
        if path.endswith(f".{(end := entry.removeprefix(NOT_SECRET))}"):
            best = max(best or (0, False), (len(end), end == entry))
    return best[1] if best else None


def _event_type(fields: Mapping[str, Any]) -> str:
    return str(fields.get("type", ""))


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)


def _mask_urls(text: str) -> str:
    # Nearly every event's source is a URL, and none of these.
    suspect = "/" in text and (
        "=" in text or "@" in text or has_secret_word(text[: text.rfind("/")])
    )
    return _mask_links(text, link_may_hold_secret) if suspect else text


def _mask_links(text: str, holds_secret: Callable[[str], bool]) -> str:
    return _URL.sub(lambda url: MASK if holds_secret(url[0].replace("\\/", "/")) else url[0], text)
