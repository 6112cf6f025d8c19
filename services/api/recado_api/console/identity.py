"""Who is asking: the person that a trusted proxy names, or the holder of a session."""

from hmac import compare_digest
from ipaddress import ip_address

from starlette.requests import Request

from recado.messages.text import storable
from recado_api.console import seals
from recado_api.settings import Settings

SESSION_COOKIE = "recado_session"
PROXY_SECRET_HEADER = "x-recado-proxy-secret"
LONGEST_NAME = 100


def key_of(settings: Settings) -> bytes:
    secrets = (settings.admin_key, settings.secret_key, settings.console_proxy_secret)
    return seals.signing_key(*(each.get_secret_value() for each in secrets if each))


def in_session(request: Request, settings: Settings) -> str | None:
    token = request.cookies.get(SESSION_COOKIE)
    if token is None or settings.admin_key is None:
        return None
    return seals.unseal(key_of(settings), "session", token)


def named_by_proxy(request: Request, settings: Settings) -> str | None:
    """Anyone can send the header, so it counts only past every check that is configured."""
    secret = settings.console_proxy_secret
    if settings.console_user_header is None or secret is None:
        return None
    sent = request.headers.get(PROXY_SECRET_HEADER, "")
    if not compare_digest(sent.encode("latin-1"), secret.get_secret_value().encode()):
        return None
    if networks := settings.console_proxies:
        peer = ip_address(address(request))
        if not any(peer in network for network in networks):
            return None
    # With two, the proxy has added its own to the caller's, and either may be first.
    names = request.headers.getlist(settings.console_user_header)
    if len(names) != 1:
        return None
    return tidy(names[0].encode("latin-1").decode(errors="replace")) or None


def address(request: Request) -> str:
    """Of the connection's other end, whatever any header claims."""
    return request.client.host if request.client else "0.0.0.0"


def tidy(name: str) -> str:
    return " ".join(storable(name).split())[:LONGEST_NAME]
