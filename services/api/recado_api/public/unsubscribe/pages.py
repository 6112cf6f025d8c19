"""Pages with no script, which load nothing and tell no other site their address."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse, RedirectResponse

from recado.render.locales import fallbacks
from recado_api.public.unsubscribe.words import WORDS

_STYLE = files(__package__).joinpath("templates/style.css").read_text(encoding="utf-8")
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "content-security-policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
}
_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
)


def page(name: str, locales: Sequence[str], status: int, **values: object) -> HTMLResponse:
    """In the language of the first of the locales that has one here, or else in English."""
    language = next((w for each in locales for w in fallbacks(each) if w in WORDS), "en")
    template = _TEMPLATES.get_template(f"{name}.html")
    html = template.render(values, lang=language, words=WORDS[language], style=_STYLE)
    return HTMLResponse(html, status, _HEADERS)


def redirect(path: str) -> RedirectResponse:
    """To a path beside the request's own, so that it holds behind a proxy's prefix."""
    return RedirectResponse(path, 303, _HEADERS)
