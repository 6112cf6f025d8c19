"""The admin API's router, on which every action takes an `Idempotency-Key`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response

from recado_api.idempotency import Handler, once

_HEADER = "Idempotency-Key"
_MEANING = "A repeat of the request with the same key does nothing, and gets the first reply."


def admin_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_AdminRoute)


async def _key(
    _: Annotated[str | None, Header(alias=_HEADER, description=_MEANING)] = None,
) -> None:
    """Puts the header in the OpenAPI document."""


class _AdminRoute(APIRoute):
    def __init__(self, *args: Any, **options: Any) -> None:
        if "GET" not in options["methods"]:
            options["dependencies"] = [*options["dependencies"], Depends(_key)]
        super().__init__(*args, **options)

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_once(request: Request) -> Response:
            if request.method != "GET" and (key := request.headers.get(_HEADER)):
                return await once(request, handle, key, await request.body())
            return await handle(request)

        return handle_once
