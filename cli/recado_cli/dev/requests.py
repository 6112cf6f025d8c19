"""A stand-in for connections that have no URL yet. It answers 200, and lists what it was asked."""

import os
from base64 import b64encode
from collections import deque
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fastapi import APIRouter, Request, Response

from recado.definitions import InvalidProject, build
from recado.definitions.connections import Env
from recado.definitions.folder import read_what_is_readable
from recado_cli.dev.pages import Page, render

KEPT = 200
_MOST_SHOWN = 10_000
_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
# Has the form of a signing secret, and does as well for a token or a password.
_PLACEHOLDER = "whsec_" + b64encode(b"stands in under recado dev").decode()


@dataclass(frozen=True, slots=True)
class Call:
    at: datetime
    connection: str
    method: str
    target: str
    key: str
    body: str


def stand_ins(project: Path, pages_url: str) -> dict[str, str]:
    """Values for the unset variables of each connection whose URL is one of them."""
    try:
        files = read_what_is_readable(project)[0].items()
        # A mistake in another file, which can be mended while we run, mustn't hide the connections.
        app = build({name: text for name, text in files if name.startswith("recado.")}).app
    except InvalidProject:
        return {}
    values = {}
    for name, each in app.connections.items():
        if isinstance(each.url, Env) and not os.environ.get(each.url.name):
            login = (each.basic.user, each.basic.password) if each.basic else ()
            for secret in (each.bearer, each.signing_secret, *login, *each.headers.values()):
                if isinstance(secret, Env) and not os.environ.get(secret.name):
                    values[secret.name] = _PLACEHOLDER
            values[each.url.name] = f"{pages_url}/connections/{name}"
    return values


def requests_page() -> Page:
    router = APIRouter()
    calls: deque[Call] = deque(maxlen=KEPT)

    @router.api_route("/connections/{name}", methods=_METHODS)
    @router.api_route("/connections/{name}/{path:path}", methods=_METHODS)
    async def record(request: Request, name: str, path: str = "") -> dict[str, bool]:
        target = f"/{path}?{request.url.query}".removesuffix("?")
        key = request.headers.get("idempotency-key", "")
        body = (await request.body())[:_MOST_SHOWN].decode(errors="replace")
        calls.appendleft(Call(datetime.now().astimezone(), name, request.method, target, key, body))
        return {"ok": True}

    @router.get("/api/requests")
    async def list_calls() -> list[Call]:
        return list(calls)

    @router.get("/requests")
    async def show(request: Request) -> Response:
        return render(request, "requests.html", calls=calls)

    return Page("Requests", "/requests", router)
