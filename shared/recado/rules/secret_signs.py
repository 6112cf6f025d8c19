"""What tells a secret from other data: its field's name, its looks, or the link that holds it."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from itertools import dropwhile
from typing import Any, Literal

Kind = Literal["secret", "code", "key", "password"]
"""What a name suggests. All but `secret` are vague names, which go by their value.

A `code` or a `key` may be a product's or an error's; a `key` may be a password too.
"""

_PURPOSE = (
    "verif[a-z]*|reset|confirm[a-z]*|activa[a-z]*|ativa[a-z]*|recover[a-z]*|recupera[a-z]*"
    "|restablec[a-z]*|redefini[a-z]*|magic|login|signin|sign_in|invit[a-z]*|convite|signed"
    "|auth[a-z]*|access|acceso|acesso|security|seguridad|seguranca|one_?time|mfa|2fa|sms"
    "|autentica[a-z]*|two_factor"
)
_CARRIER = "codes?|codigos?|url|link|enlace|liga|key|hash|clave"
_NEW = "new|old|current|temp[a-z]*|initial|nuev[ao]|nov[ao]|actual|atual|inicial|provis[a-z]*|user"
_NAMES: dict[Kind, re.Pattern[str]] = {
    "secret": re.compile(
        r"token|passw|secret(?!ar)|contrasen|credential|api_?key|private_?key|authorization"
        r"|(?:^|_)(?:t?otp|pin|pwd|jwt|senha|passcode|passphrase|cookie|cvv|backup_codes?)(?:_|$)"
        rf"|(?:^|_)(?:{_PURPOSE})_?(?:[a-z]+_)?(?:{_CARRIER})$"
        rf"|(?:^|_)(?:{_CARRIER})_(?:[a-z]+_)?(?:{_PURPOSE})(?:_|$)"
    ),
    # A `chave de acesso` is also the 44 digits that name a Brazilian invoice.
    "password": re.compile(
        rf"(?:^|_)nip(?:_|$)|^pass$|^(?:{_NEW})_(?:pass|clave)$|^(?:pass|clave)_(?:{_NEW})$"
        rf"|^chave_(?:[a-z]+_)?(?:{_PURPOSE})$"
    ),
    "key": re.compile("^clave$"),
    "code": re.compile("^(?:code|codigo)s?$"),
}
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-. /\\]")

_SIGNING_IN = re.compile(rf"(?:^|_)(?:{_PURPOSE}|t?otp|password|senha|contrasena)(?:_|$)")
_PUBLIC_OWNER = re.compile(
    "(?:^|_)(?:error|erro|exception|fault|failure|failed|falha|fallo|declined|rejected"
    "|product|producto|produto|item|iten|articulo|artigo|sku|variant|stock|inventory|estoque"
    "|inventario|plan|plano|category|categoria|coupon|cupon|cupom)(?:e?s)?(?:_|$)"
)
_PUBLIC_NEIGHBOUR = re.compile("error|erro|sku|(?:unit_)?price|precio|preco|stock|estoque")
_MESSAGES = ("message", "mensaje", "mensagem")

_DIGITS = re.compile(r"[0-9]{4,8}|[0-9]{3}[- ][0-9]{3}")
_TOKEN = re.compile(r"[A-Za-z0-9_.~+/=|%-]{6,}")
_CHANGE = re.compile(r"[0-9](?=[A-Za-z])|[A-Za-z](?=[0-9])|[a-z](?=[A-Z])")
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]+(?:[A-Z][a-z]+)+")
_PASSWORD = re.compile(r"(?=.*[a-z])(?=.*[0-9])\S{6,}|(?=.*[!#$%&*?@^])\S{6,}")
_LONGEST_READ = 100

_SECRET_PARAMETERS = frozenset({"signature", "sig", "code", "key", "hash", "x_amz_signature"})
_SECRET_WORD = "reset|verif|magic|confirm"
_SECRET_PATH = re.compile(rf"/[^/?#]{{0,40}}(?:{_SECRET_WORD})[^?#]{{0,80}}/[^/?#]{{16}}", re.I)
# For text in lower case, which is several times quicker to search than with `re.I`.
_LINK_WORD = re.compile(
    rf"{_SECRET_WORD}|invit|convi[td]|recover|recupera|restablec|redefini|activa[rct]|ativa[rc]"
    r"|autentica|authenticat|passw|contrase|log[-_]?in|sign[-_]?in|auth\b|entrar\b|ingresar\b"
    r"|access\b|acceso\b|acesso\b|acessar\b|senha\b|token\b|otp\b|join\b"
)
_PARAMETER = re.compile(r"[?&#;]([^=&#?;]{1,100})=([^&#?;]*)")
_CREDENTIALS = re.compile(r"//[^/@:]*:[^/@]*@")
_PATH_END = re.compile("[?#]")
_PUNCTUATION = ".,;:!)]"


@lru_cache(maxsize=1024)
def kind_of(name: str) -> Kind | None:
    words = _words(name)
    return next((kind for kind, pattern in _NAMES.items() if pattern.search(words)), None)


def is_secret(kind: Kind, value: Any, owner: str, neighbours: Mapping[str, Any]) -> bool:
    """`owner` names the object that has the field, or is the type of the event whose data it is."""
    if kind == "secret":
        return True
    if kind == "password":
        return looks_like(kind, value)
    return looks_like(kind, value) and not _is_public(value, owner, neighbours)


def looks_like(kind: Kind, value: Any) -> bool:
    """Whether the value could be a one-time code, a token or, if the kind allows, a password."""
    if isinstance(value, list):
        return any(looks_like(kind, item) for item in value)
    if type(value) not in (str, int):
        return False
    text = str(value)[:_LONGEST_READ].strip()
    if _DIGITS.fullmatch(text) or _is_random(text):
        return True
    return kind != "code" and _PASSWORD.fullmatch(text) is not None


def has_secret_word(text: str) -> bool:
    """Whether it has a word of the links that sign in, invite or confirm."""
    return (_has_word if len(text) > _LONGEST_READ else _has_word_cached)(text)


def _has_word(text: str) -> bool:
    return _LINK_WORD.search((text if text.isascii() else _plain(text)).lower()) is not None


# The same few sources and link prefixes come with every event.
_has_word_cached = lru_cache(maxsize=1024)(_has_word)


def link_may_hold_secret(url: str) -> bool:
    """Going by its names alone where they are clear, as suits a link that a program made."""
    return bool(
        _SECRET_PATH.search(url)
        or any(_words(name) in _SECRET_PARAMETERS for name, _ in _PARAMETER.findall(url))
        or link_holds_secret(url)
    )


def link_holds_secret(url: str) -> bool:
    """Only where a value in it looks like one, as suits a link that a person pasted."""
    for name, value in _PARAMETER.findall(url):
        kind = kind_of(name) or ("code" if _words(name) in _SECRET_PARAMETERS else None)
        if kind == "secret" or (kind and looks_like(kind, value.rstrip(_PUNCTUATION))):
            return True
    segments = _PATH_END.split(url, maxsplit=1)[0].split("/")
    after_word = list(dropwhile(lambda segment: not has_secret_word(segment), segments))[1:]
    has_token = any(_is_random(segment.rstrip(_PUNCTUATION)) for segment in after_word)
    return has_token or _CREDENTIALS.search(url) is not None


def _is_random(text: str) -> bool:
    """Letters, capitals and digits alternate more often than in `NATAL10` or `SKU-12345`."""
    text = text[:_LONGEST_READ]
    if not _TOKEN.fullmatch(text) or _CAMEL_CASE.fullmatch(text):
        return False
    return len(_CHANGE.findall(text)) >= (2 if len(text) <= 8 else max(3, len(text) // 8))


def _is_public(code: Any, owner: str, neighbours: Mapping[str, Any]) -> bool:
    """Whether the code is that of a product, an error or the like."""
    if (public := _owner_is_public(owner[:_LONGEST_READ])) is not None:
        return public
    for name, value in neighbours.items():
        # An error has a number and a message. A one-time code's message speaks of the code.
        if (name := _words(name)) in _MESSAGES and isinstance(value, str):
            if type(code) is int and str(code) not in value and "cod" not in _words(value):
                return True
        elif value == "failed" or (value and _PUBLIC_NEIGHBOUR.fullmatch(name)):
            return True
    # A provider's refusal is kept as its code and the reply that it came in.
    return type(code) is int and "payload" in neighbours


@lru_cache(maxsize=1024)
def _owner_is_public(owner: str) -> bool | None:
    """None where its name doesn't say."""
    words = _words(owner)
    if _SIGNING_IN.search(words):
        return False
    return True if _PUBLIC_OWNER.search(words) else None


def _words(name: str) -> str:
    """In lower case, without accents, and joined by underscores."""
    return _WORD_BREAK.sub("_", _plain(name[:_LONGEST_READ])).lower()


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
