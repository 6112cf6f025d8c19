"""Reading `RECADO_SMTP_URL`."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote, urlsplit

_STARTTLS = {None: None, "required": True, "never": False}


@dataclass(frozen=True, slots=True)
class SmtpServer:
    host: str
    port: int
    tls: bool
    starttls: bool | None
    """None means whenever the server offers it."""
    username: str | None
    password: str = field(repr=False)
    rate: float | None
    """Mails a second, over all replicas."""


def parse_smtp_url(url: str) -> SmtpServer:
    """Raises a ValueError that repeats no part of the URL, since any part may be the password."""
    encode = "percent-encode any of / ? # @ [ ] % in the user name or password"
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname, parts.port
        (host or "").encode("idna")
    except ValueError:
        raise ValueError(f"the SMTP URL has a bad host or port; {encode}") from None
    if parts.scheme not in ("smtp", "smtps"):
        raise ValueError("the SMTP URL must start with smtp:// or smtps://")
    if not host or port == 0:
        raise ValueError("the SMTP URL needs a host and port, as in smtp://mail.example.com:587")
    if parts.path not in ("", "/") or parts.fragment:
        raise ValueError(f"the SMTP URL has something after its host and port; {encode}")
    given = parse_qsl(parts.query, keep_blank_values=True)
    options = {name: value for name, value in given if name in ("starttls", "rate")}
    if len(options) < len(given) or options.get("starttls") not in _STARTTLS:
        raise ValueError(
            "the SMTP URL's only options are starttls=required or starttls=never, and rate=, "
            "as in ?starttls=required&rate=14"
        )
    rate = _rate(options["rate"]) if "rate" in options else None
    if bool(parts.username) != bool(parts.password):
        raise ValueError("the SMTP URL needs both a user name and a password, or neither")
    tls, starttls = parts.scheme == "smtps", _STARTTLS[options.get("starttls")]
    if tls and starttls is not None:
        raise ValueError("smtps:// is encrypted from the start, so it takes no ?starttls")
    if tls:
        starttls = False
    elif starttls is None and parts.username and not _is_loopback(host):
        starttls = True
    username, password = unquote(parts.username or ""), unquote(parts.password or "")
    port = port or (465 if tls else 25)
    return SmtpServer(host, port, tls, starttls, username or None, password, rate)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0 < (rate := float(text)) < math.inf:
            return rate
    raise ValueError("the SMTP URL's ?rate= is mails a second, above 0, such as 14 or 0.5")
