"""Masking, for whatever is shown to anyone but the recipient."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any

MASK = "[masked]"
REDACTED = "[redacted]"

_PURPOSE = (
    "verif[a-z]*|reset|confirm[a-z]*|activa[a-z]*|ativa[a-z]*|recover[a-z]*|recupera[a-z]*"
    "|restablec[a-z]*|redefini[a-z]*|magic|login|signin|sign_in|invit[a-z]*|convite|signed"
    "|auth[a-z]*|access|acceso|acesso|security|seguridad|seguranca|one_?time|mfa|2fa|sms"
)
_CARRIER = "codes?|c[oó]digo|url|link|enlace|liga|key|hash"
_SECRET_NAME = re.compile(
    r"token|passw|secret(?!ar)|contrase[nñ]a|credential|api_?key|private_?key|authorization"
    r"|(?:^|_)(?:t?otp|pin|pwd|jwt|senha|passcode|passphrase|cookie|cvv)(?:_|$)"
    rf"|(?:^|_)(?:{_PURPOSE})_?(?:[a-z]+_)?(?:{_CARRIER})$"
    rf"|(?:^|_)(?:{_CARRIER})_(?:[a-z]+_)?(?:{_PURPOSE})(?:_|$)"
)
_SECRET_PARAMETERS = frozenset({"signature", "sig", "code", "key", "hash", "x_amz_signature"})
_SECRET_WORD = re.compile("reset|verif|magic|confirm", re.I)
_SECRET_PATH = re.compile(
    rf"/[^/?#]{{0,40}}(?:{_SECRET_WORD.pattern})[^?#]{{0,80}}/[^/?#]{{16}}", re.I
)
_URL = re.compile(r"\b[a-z]{2,12}:(?:\\?/){2}[^\s\"'<>]+|(?<![^\s\"'])/[^\s\"'<>]+", re.I)
_PARAMETER = re.compile(r"[?&#;]([^=&#?;]{1,100})=")
_CREDENTIALS = re.compile(r"//[^/@:]*:[^/@]*@")
_PAIR = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,100})["']?\s{0,9}(?:=>|[:=])\s{0,9}(?=["'\w[{])"""
)
# Broken JSON doesn't say where a list or an object ends, so all that follows one is masked.
_PAIR_VALUE = re.compile(
    r"""\[masked]|[\[{][\s\S]*|"(?:[^"\\]|\\.)*"?|'[^']*'?|(?:Bearer |Basic )?[^\s,&}\]]+"""
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-. ]")
_SHORTEST_SECRET = 4


def mask(value: Any, listed: Collection[str] = (), path: str = "") -> Any:
    """A copy with the secrets masked. `listed` adds field names, or the ends of dotted paths."""
    if isinstance(value, dict):
        masked: dict[str, Any] = {}
        for name, item in value.items():
            if _named_like_a_secret(name) or (listed and _is_listed(name, listed, path)):
                masked[name] = None if item is None else MASK
            elif type(item) is int or (type(item) is str and "/" not in item):
                masked[name] = item  # Most values, and every event passes through here.
            else:
                masked[name] = mask(item, listed, f"{path}.{name}" if listed else "")
        return masked
    if isinstance(value, list):
        return [mask(item, listed, path) for item in value]
    return _mask_urls(value) if isinstance(value, str) else value


def secrets_in(value: Any, listed: Collection[str] = ()) -> list[str]:
    """The values that `mask` would hide, longest first."""
    found: set[str] = set()
    _collect(found, value, listed, "")
    return sorted(found, key=len, reverse=True)


def mask_copies(value: Any, secrets: Collection[str]) -> Any:
    """Mask these secrets wherever they were copied to, under whatever name."""
    # Longest first, or one that is part of another would leave the rest of that one showing.
    ordered = sorted(filter(None, secrets), key=len, reverse=True)
    return _mask_each(value, ordered) if ordered else value


def redact(value: Any) -> Any:
    """The structure without the values."""
    if isinstance(value, dict):
        return {name: REDACTED if type(v) is str else redact(v) for name, v in value.items()}
    if isinstance(value, list):
        return [redact(item) for item in value]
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
    text = _mask_urls(mask_copies(text, secrets_in(quoting, listed)))
    names = [entry.rpartition(".")[2] for entry in listed]
    pieces, done = [], 0
    for pair in _PAIR.finditer(text):
        if pair.start() < done:
            continue
        secret = _named_like_a_secret(pair["name"]) or _is_listed(pair["name"], names, "")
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


def _collect(found: set[str], value: Any, listed: Collection[str], path: str) -> None:
    if isinstance(value, dict):
        for name, item in value.items():
            if _named_like_a_secret(name) or (listed and _is_listed(name, listed, path)):
                found.update(_spellings(item))
            elif type(item) is not str:
                _collect(found, item, listed, f"{path}.{name}" if listed else "")
    elif isinstance(value, list):
        for item in value:
            _collect(found, item, listed, path)


def _spellings(secret: Any) -> Iterator[str]:
    if isinstance(secret, dict | list):
        for item in secret.values() if isinstance(secret, dict) else secret:
            yield from _spellings(item)
    elif type(secret) in (str, int) and len(text := str(secret)) >= _SHORTEST_SECRET:
        yield text


def _is_listed(name: str, listed: Collection[str], path: str) -> bool:
    return any(f"{path}.{name}".endswith(f".{entry}") for entry in listed)


@lru_cache(maxsize=1024)
def _named_like_a_secret(name: str) -> bool:
    return _SECRET_NAME.search(_words(name[:100])) is not None


def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower()


def _mask_urls(text: str) -> str:
    # Nearly every event's source is a URL, and none of these.
    suspect = "/" in text and ("=" in text or "@" in text or _SECRET_WORD.search(text))
    return _URL.sub(_mask_url, text) if suspect else text


def _mask_url(found: re.Match[str]) -> str:
    url = found[0].replace("\\/", "/")
    carries_secret = (
        _SECRET_PATH.search(url)
        or _CREDENTIALS.search(url)
        or any(
            _named_like_a_secret(name) or _words(name) in _SECRET_PARAMETERS
            for name in _PARAMETER.findall(url)
        )
    )
    return MASK if carries_secret else found[0]
