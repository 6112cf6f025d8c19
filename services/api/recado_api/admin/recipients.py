"""Recipients, audiences and fan-outs."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field
from starlette.responses import Response

from recado.messages.text import dump_json, load_json
from recado_api.admin.paging import Paged, PerPage
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx, Operator
from recado_api.ops import audiences, fanouts, recipients
from recado_api.ops.choosing import PER_PAGE
from recado_api.replies import Success, ok, refusals

router = admin_router()

_NOBODY = refusals({404: "Nothing is known about this recipient."})
_NO_FANOUT = refusals({404: "The id names no fan-out, or several."})
_Anything = Success[dict[str, Any]]


class Changes(BaseModel, extra="forbid"):
    name: str | None = None
    email: str | None = None
    phone: str | None = None
    locale: str | None = None
    timezone: str | None = None
    country: str | None = None
    preferences: list[dict[str, Any]] = Field(default_factory=list)


class Members(BaseModel, extra="forbid"):
    recipients: list[Any] = Field(description="Ids, or objects with an id and details.")


def _given(body: BaseModel) -> Any:
    """As the same JSON in an event would be read."""
    return load_json(dump_json(body.model_dump(exclude_unset=True)).encode())


@router.get("/recipients/{who:path}/export", response_model=_Anything, responses=_NOBODY)
async def export_recipient(ctx: Ctx, actor: Operator, who: str) -> Response:
    """Everything about them, with secrets masked."""
    return ok(await ctx.transact(lambda tx: recipients.export(tx, ctx.catalog, actor, who)))


@router.get("/recipients/{who:path}", response_model=_Anything, responses=_NOBODY)
async def show_recipient(ctx: Ctx, who: str) -> Response:
    return ok(await ctx.transact(lambda tx: recipients.show(tx, ctx.catalog, who)))


@router.put("/recipients/{who:path}", response_model=_Anything)
async def update_recipient(ctx: Ctx, actor: Operator, who: str, body: Changes) -> Response:
    """What is left out stays as it is, and null clears a detail."""
    given = {**_given(body), "id": who}
    return ok(await ctx.transact(lambda tx: recipients.update(tx, ctx.catalog, actor, given)))


@router.delete("/recipients/{who:path}", response_model=Success[recipients.Erased])
async def erase_recipient(ctx: Ctx, actor: Operator, who: str) -> Response:
    """It can't be undone. The notifier then takes their details out of the history."""
    return ok(await ctx.transact(lambda tx: recipients.erase(tx, ctx.catalog, actor, who)))


@router.get("/audiences", response_model=Success[list[audiences.Audience]])
async def list_audiences(ctx: Ctx, query: Annotated[Paged, Query()]) -> Response:
    found, cursor = await ctx.transact(lambda tx: audiences.page(tx, query.cursor, query.per_page))
    return ok(found, meta={"next_cursor": cursor})


@router.get("/audiences/{name:path}/members", response_model=Success[list[str]])
async def list_members(ctx: Ctx, name: str, query: Annotated[Paged, Query()]) -> Response:
    found, cursor = await ctx.transact(
        lambda tx: audiences.members(tx, name, query.cursor, query.per_page)
    )
    return ok(found, meta={"next_cursor": cursor})


@router.post("/audiences/{name:path}/subscribe", response_model=Success[audiences.Audience])
async def subscribe(ctx: Ctx, actor: Operator, name: str, body: Members) -> Response:
    return await _change(ctx, actor, name, body, subscribed=True)


@router.post("/audiences/{name:path}/unsubscribe", response_model=Success[audiences.Audience])
async def unsubscribe(ctx: Ctx, actor: Operator, name: str, body: Members) -> Response:
    return await _change(ctx, actor, name, body, subscribed=False)


@router.get("/fanouts", response_model=Success[list[fanouts.Fanout]])
async def list_fanouts(
    ctx: Ctx,
    audience: str | None = None,
    per_page: PerPage = PER_PAGE,
) -> Response:
    """Running ones first, and then the newest."""
    return ok(await ctx.transact(lambda tx: fanouts.recent(tx, audience, per_page)))


@router.get("/fanouts/{fanout_id}", response_model=Success[fanouts.Fanout], responses=_NO_FANOUT)
async def show_fanout(ctx: Ctx, fanout_id: str) -> Response:
    return ok(await ctx.transact(lambda tx: fanouts.show(tx, fanout_id)))


@router.post(
    "/fanouts/{fanout_id}/cancel", response_model=Success[fanouts.Fanout], responses=_NO_FANOUT
)
async def cancel_fanout(ctx: Ctx, actor: Operator, fanout_id: str) -> Response:
    """Its queued messages are withdrawn too."""
    return ok(await ctx.transact(lambda tx: fanouts.cancel(tx, actor, fanout_id)))


async def _change(ctx: Ctx, actor: str, name: str, body: Members, *, subscribed: bool) -> Response:
    given = _given(body)["recipients"]
    return ok(
        await ctx.transact(
            lambda tx: audiences.change(tx, actor, name, given, subscribed=subscribed)
        )
    )
