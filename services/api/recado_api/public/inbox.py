"""An end user's inbox."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import APIRouter, Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.responses import Response

from recado.runtime.transactions import send_hints
from recado.store import live
from recado_api import database
from recado_api.dependencies import Context, Ctx, User, user_token
from recado_api.ops.choosing import Pagination, paginate
from recado_api.public import store
from recado_api.public.inbox_pages import PER_PAGE, Pages
from recado_api.replies import Refusal, Success, ok, ok_json, refusals

LAST_PAGE = 1_000_000_000

router = APIRouter(prefix="/me/notifications", tags=["Inbox"])

_NO_SUCH_ITEM = "Notification not found."
_PAGE = TypeAdapter[int](Annotated[int, Field(ge=1, le=LAST_PAGE)])
_PAGE_PARAMETER = {"name": "page", "in": "query", "schema": _PAGE.json_schema() | {"default": 1}}


class Item(BaseModel):
    id: UUID
    type: str
    title: str
    body: str | None
    data: dict[str, Any]
    read_at: datetime | None
    created_at: datetime


class Unread(BaseModel):
    unread_count: int


class PageMeta(Unread):
    pagination: Pagination


class Page(BaseModel):
    success: Literal[True]
    message: str
    data: list[Item]
    meta: PageMeta


class Marked(BaseModel):
    marked: int


class _Unsolved(APIRoute):
    """Its endpoint reads the request itself. What it declares is for OpenAPI alone.

    Solving parameters and dependencies would take a fifth of the busiest route's time.
    """

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def _page_asked(request: Request) -> int:
    try:
        return _PAGE.validate_python(request.query_params.get("page", 1))
    except ValidationError as error:
        raise RequestValidationError([error.errors()[0] | {"loc": ("query", "page")}]) from None


async def list_notifications(request: Request) -> Response:
    """Newest first, 20 a page. A page past the end is empty."""
    user, page = await user_token(request), _page_asked(request)
    pages: Pages = request.app.state.pages
    total, unread, items = await pages.read(user, page)
    pagination = paginate(total, page, PER_PAGE)
    return ok_json(items, meta={"unread_count": unread, "pagination": pagination})


router.add_api_route(
    "",
    list_notifications,
    response_model=Page,
    dependencies=[Depends(user_token)],
    openapi_extra={"parameters": [_PAGE_PARAMETER]},
    route_class_override=_Unsolved,
)


@router.get("/unread-count", response_model=Success[Unread])
async def count_unread(ctx: Ctx, user: User) -> Response:
    return ok({"unread_count": await database.run(ctx.db, lambda tx: store.unread(tx, user))})


@router.post("/read-all", include_in_schema=False)
@router.post("/mark-all-read", response_model=Success[Marked])
async def mark_all_read(ctx: Ctx, user: User) -> Response:
    marked = await database.run(ctx.db, lambda tx: store.mark_all_read(tx, user))
    await _push_count(ctx, user)
    return ok({"marked": marked}, message="All notifications marked as read.")


@router.post("/{id}/read", include_in_schema=False)
@router.post(
    "/{id}/mark-read", response_model=Success[Item], responses=refusals({404: _NO_SUCH_ITEM})
)
async def mark_read(ctx: Ctx, user: User, id: str) -> Response:
    """Marking an item again keeps its first `read_at`."""
    item = await database.run(ctx.db, lambda tx: store.mark_read(tx, user, _item_id(id)))
    if not item:
        raise Refusal(404, _NO_SUCH_ITEM)
    await _push_count(ctx, user)
    return ok(item, message="Notification marked as read.")


@router.delete("/{id}", response_model=Success[None], responses=refusals({404: _NO_SUCH_ITEM}))
async def delete_notification(ctx: Ctx, user: User, id: str) -> Response:
    if not await database.run(ctx.db, lambda tx: store.delete(tx, user, _item_id(id))):
        raise Refusal(404, _NO_SUCH_ITEM)
    await _push_count(ctx, user)
    return ok(message="Notification deleted.")


async def _push_count(ctx: Context, user: str) -> None:
    await send_hints(ctx.db, [lambda tx: live.announce(tx, [(user, "")])])


def _item_id(spelling: str) -> str:
    try:
        return str(UUID(spelling))
    except ValueError:
        raise Refusal(404, _NO_SUCH_ITEM) from None
