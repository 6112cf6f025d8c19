"""The failed list."""

from typing import Annotated, get_args

from fastapi import Query
from pydantic import AwareDatetime, BaseModel, Field
from starlette.responses import Response

from recado_api.admin.paging import PageNumber, PerPage
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx, Operator
from recado_api.ops import failed
from recado_api.ops.choosing import PER_PAGE
from recado_api.ops.failed import Concern, Filter
from recado_api.replies import Refusal, Success, ok, refusals

router = admin_router("/failed")

Ids = Annotated[list[str], Field(min_length=1, max_length=10_000)]


class Listing(Filter, frozen=True):
    page: PageNumber = 1
    per_page: PerPage = PER_PAGE


class Bulk(BaseModel, extra="forbid"):
    filter: Filter = Filter()
    all: bool = False
    dry_run: bool = False
    as_of: AwareDatetime | None = Field(
        default=None, description="From a dry run: leaves out what has failed since."
    )


class Retry(Bulk):
    ids: Ids | None = None
    include: list[Concern] = []
    force: bool = False


class Forget(BaseModel, extra="forbid"):
    ids: Ids


@router.get("", response_model=Success[list[failed.Summary]])
async def list_failures(ctx: Ctx, query: Annotated[Listing, Query()]) -> Response:
    """Newest first."""
    page = await ctx.transact(
        lambda tx: failed.page(tx, ctx.catalog, query, query.page, query.per_page)
    )
    return ok(page.failures, meta={"pagination": page.pagination})


@router.get("/groups", response_model=Success[list[failed.Group]])
async def group_failures(ctx: Ctx, which: Annotated[Filter, Query()]) -> Response:
    """Counts by cause, the commonest first."""
    return ok(await ctx.transact(lambda tx: failed.groups(tx, ctx.catalog, which)))


@router.get(
    "/{failure_id}",
    response_model=Success[failed.Detail],
    responses=refusals({404: "The id names no failure, or several."}),
)
async def show_failure(ctx: Ctx, failure_id: str) -> Response:
    """With its payload, masked. A unique start of the id is enough."""
    return ok(await ctx.transact(lambda tx: failed.show(tx, ctx.catalog, failure_id)))


@router.post("/retry", response_model=Success[failed.Retried])
async def retry_failures(ctx: Ctx, actor: Operator, body: Retry) -> Response:
    """Redoes what is safe. Ids that name no failure are in `errors`, and the rest go on."""
    if bool(body.ids) + bool(body.filter.given) + body.all != 1:
        raise Refusal(422, "Give exactly one of `ids`, `filter` and `all`.")
    result = await ctx.transact(
        lambda tx: failed.retry(
            tx,
            ctx.catalog,
            actor,
            body.ids or body.filter,
            include=get_args(Concern) if body.force else body.include,
            dry_run=body.dry_run,
            as_of=body.as_of,
        )
    )
    return ok(result)


@router.post("/forget", response_model=Success[failed.Forgotten])
async def forget_failures(ctx: Ctx, actor: Operator, body: Forget) -> Response:
    """Ids that name no failure are in `errors`, and the rest go on."""
    result = await ctx.transact(lambda tx: failed.forget(tx, actor, body.ids))
    return ok(result)


@router.post("/flush", response_model=Success[failed.Forgotten])
async def flush_failures(ctx: Ctx, actor: Operator, body: Bulk) -> Response:
    """Forgets all that match. Pending work is never touched."""
    if bool(body.filter.given) == body.all:
        raise Refusal(422, "Give either `filter` or `all`.")
    result = await ctx.transact(
        lambda tx: failed.flush(tx, actor, body.filter, dry_run=body.dry_run, as_of=body.as_of)
    )
    return ok(result)
