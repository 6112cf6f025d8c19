"""The console as an app of its own: its errors are pages, and no other origin may read it."""

import secrets
from hashlib import sha256
from http import HTTPStatus
from importlib.resources import files

from fastapi import FastAPI
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recado_api.console import login
from recado_api.console.formats import FILTERS, ROOT, url
from recado_api.console.sections import SECTIONS
from recado_api.console.visits import SignInFirst, Visitor, signed_in
from recado_api.dependencies import Context
from recado_api.errors import handle_errors, refusal_for
from recado_api.replies import Refusal

_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
}
"""A response that sets one of them keeps its own."""


def with_console(rest: ASGIApp, context: Context) -> ASGIApp:
    console = _build(context)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not f"{scope['path']}/".startswith(f"{ROOT}/"):
            return await rest(scope, receive, send)

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        scope["path"] = scope["path"].removesuffix("/")
        return await console(scope, receive, guarded)

    return route


def _build(context: Context) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.context = context
    app.state.templates = templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: "" if value is None else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    package = files(__package__)
    sheets = sorted(package.joinpath("styles").iterdir(), key=lambda sheet: sheet.name)
    style = b"\n".join(sheet.read_bytes() for sheet in sheets)
    icon = package.joinpath("templates/icon.svg").read_bytes()
    templates.filters.update(FILTERS)
    templates.globals.update(
        url=url,
        sections=SECTIONS,
        new_id=lambda: f"n{secrets.token_hex(5)}",
        new_key=secrets.token_hex,
        stylesheet=_serve(app, "style.css", style, "text/css"),
        icon=_serve(app, "icon.svg", icon, "image/svg+xml"),
    )
    handle_errors(app, _error_page)
    app.add_exception_handler(SignInFirst, _to_login)
    app.include_router(login.router, prefix=ROOT)
    for section in SECTIONS:
        app.include_router(section.router, prefix=section.path, dependencies=[signed_in])
    return app


def _serve(app: FastAPI, name: str, content: bytes, media_type: str) -> str:
    """Returns an address that changes with the content, so browsers may keep it."""

    async def console_asset(_: Request) -> Response:
        return Response(content, 200, {"cache-control": "max-age=31536000"}, media_type)

    app.add_route(url(name), console_asset)
    return url(name, v=sha256(content).hexdigest()[:12])


async def _to_login(request: Request, _: Exception) -> Response:
    asked = Visitor(request).here() if request.method == "GET" else None
    return RedirectResponse(url("login", next=None if asked == ROOT else asked), 303)


async def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        refusal = Refusal(error.status_code, "The console has no such page.")
    else:
        refusal = refusal_for(error)
    status = refusal.status
    heading = "That can't be done" if status == 422 else HTTPStatus(status).phrase.capitalize()
    return Visitor(request).page(
        "error.html", status=status, heading=heading, message=refusal.message
    )
