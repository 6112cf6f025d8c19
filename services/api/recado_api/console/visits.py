"""What a route is given: who is asking, what they sent, and the ways to answer."""

import secrets
from collections.abc import Awaitable, Callable
from datetime import timedelta
from hmac import compare_digest
from typing import Annotated, Literal, TypeVar
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends
from fastapi.routing import APIRoute
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from recado.messages.text import storable
from recado.store.sql import Tx
from recado_api.console import identity, seals
from recado_api.console.formats import ROOT, url
from recado_api.dependencies import context_of
from recado_api.idempotency import Handler, once
from recado_api.public.bodies import read_body
from recado_api.replies import Refusal

T = TypeVar("T")
Tone = Literal["good", "warn", "bad"]

MAX_FORM_BYTES = 1_000_000
_MOST_FIELDS = 2000
_BROWSER_COOKIE = "recado_browser"
_FLASH_COOKIE = "recado_flash"
_LONGEST_FLASH = 200  # At worst 12 bytes of JSON each, and a cookie holds 4,096.


class SignInFirst(Exception):
    """The request is from nobody that we know."""


class Visitor:
    """One request. `actor` is the name for the audit, and empty before signing in."""

    def __init__(self, request: Request) -> None:
        self.request = request
        context = context_of(request)
        self.settings, self.catalog = context.settings, context.catalog
        proxied = identity.named_by_proxy(request, self.settings)
        self.actor = proxied or identity.in_session(request, self.settings) or ""
        self.by_proxy = proxied is not None
        self.form: ImmutableMultiDict[str, str] = ImmutableMultiDict()
        self._key = identity.key_of(self.settings)
        self._browser = request.cookies.get(_BROWSER_COOKIE) or secrets.token_hex(16)
        self.form_token = seals.form_token(self._key, self._browser, self.actor)

    async def run(self, work: Callable[[Tx], Awaitable[T]]) -> T:
        """In one transaction."""
        return await context_of(self.request).transact(work)

    def page(self, template: str, /, *, status: int = 200, **values: object) -> Response:
        flash = seals.unseal(self._key, "flash", self.request.cookies.get(_FLASH_COOKIE, ""))
        shown = self.request.app.state.templates.get_template(template)
        html = shown.render(values, visit=self, flash=flash and flash.split(" ", 1))
        response = HTMLResponse(html, status)
        if _BROWSER_COOKIE not in self.request.cookies:
            self.set_cookie(response, _BROWSER_COOKIE, self._browser)
        if flash:
            response.delete_cookie(_FLASH_COOKIE, ROOT)
        return response

    def done(self, location: str, message: str, tone: Tone = "good") -> Response:
        """The answer to a POST: go to a page, which shows the message once."""
        response = RedirectResponse(location, 303)
        words = f"{tone} {message[:_LONGEST_FLASH]}"
        flash = seals.seal(self._key, "flash", words, timedelta(minutes=1))
        self.set_cookie(response, _FLASH_COOKIE, flash)
        return response

    def here(self, **changes: object) -> str:
        """This page's address with some parameters changed. None removes one."""
        parts = self.request.scope["path"].removeprefix(ROOT).split("/")[1:]
        return url(*parts, **{**self.request.query_params, **changes})

    def set_cookie(self, response: Response, name: str, value: str, path: str = ROOT) -> None:
        public = str(self.settings.public_url or "")
        forwarded = self.request.headers.get("x-forwarded-proto", "")
        secure = public.startswith("https") or forwarded.startswith("https")
        response.set_cookie(name, value, path=path, secure=secure, httponly=True, samesite="lax")

    async def read_form(self) -> None:
        """Refuses a form that no page of ours gave to this person in this browser."""
        body = (await read_body(self.request, MAX_FORM_BYTES)).decode(errors="replace")
        if body.count("&") >= _MOST_FIELDS:
            raise Refusal(413, f"The form has over {_MOST_FIELDS:,} fields.")
        self.form = ImmutableMultiDict([(name, storable(value)) for name, value in parse_qsl(body)])
        ours = compare_digest(self.form.get("csrf", "").encode(), self.form_token.encode())
        if not ours or self.request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
            raise Refusal(403, "This form is stale or from another site. Reload its page.")


async def _anyone(request: Request) -> Visitor:
    visit = Visitor(request)
    if request.method != "GET":
        await visit.read_form()
    return visit


async def _operator(request: Request) -> Visitor:
    if not hasattr(request.state, "operator"):
        if not Visitor(request).actor:
            raise SignInFirst
        request.state.operator = await _anyone(request)
    visit: Visitor = request.state.operator
    return visit


class ActionRoute(APIRoute):
    """A form that is sent twice, as by a double click, acts once."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_once(request: Request) -> Response:
            form = (await _operator(request)).form
            if key := form.get("action_key"):
                return await once(request, handle, key, urlencode(form.multi_items()).encode())
            return await handle(request)

        return handle_once


signed_in = Depends(_operator)
Anyone = Annotated[Visitor, Depends(_anyone)]
Visit = Annotated[Visitor, signed_in]
"""By someone who is signed in. A POST's `form` has passed the CSRF check, and has no blanks."""
