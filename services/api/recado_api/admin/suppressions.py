"""Suppressed addresses."""

from pydantic import BaseModel, Field
from starlette.responses import Response

from recado_api.admin.paging import PageNumber, PerPage
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx, Operator
from recado_api.ops import suppressions
from recado_api.ops.choosing import PER_PAGE
from recado_api.ops.suppressions import Channel, Entry
from recado_api.replies import Success, ok, refusals

router = admin_router("/suppressions")


class Address(BaseModel, extra="forbid"):
    address: str = Field(description="A mail address, or a number with its country code.")
    channel: Channel | None = Field(default=None, description="Otherwise all that reach it.")


class NewSuppression(Address):
    reason: str | None = None


@router.get("", response_model=Success[list[Entry]])
async def list_suppressions(
    ctx: Ctx,
    channel: Channel | None = None,
    search: str | None = None,
    page: PageNumber = 1,
    per_page: PerPage = PER_PAGE,
) -> Response:
    found = await ctx.transact(lambda tx: suppressions.page(tx, channel, search, page, per_page))
    return ok(found.suppressions, meta={"pagination": found.pagination})


@router.post("", response_model=Success[list[Entry]])
async def add_suppression(ctx: Ctx, actor: Operator, body: NewSuppression) -> Response:
    given = body.address, body.channel, body.reason
    return ok(await ctx.transact(lambda tx: suppressions.add(tx, ctx.catalog, actor, *given)))


@router.post(
    "/lift",
    response_model=Success[list[Entry]],
    responses=refusals({404: "The address isn't suppressed."}),
)
async def lift_suppression(ctx: Ctx, actor: Operator, body: Address) -> Response:
    given = body.address, body.channel
    return ok(await ctx.transact(lambda tx: suppressions.lift(tx, ctx.catalog, actor, *given)))
