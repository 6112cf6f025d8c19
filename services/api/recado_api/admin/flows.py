"""Flows, their runs, and the event history."""

from typing import Annotated, Any

from fastapi import Query, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from recado_api.admin.paging import Paged
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx, Operator
from recado_api.ops import events, flows
from recado_api.ops.choosing import MOMENT
from recado_api.replies import Success, ok, refusals

router = admin_router()

_NO_FLOW = refusals({404: "The live version has no such flow."})
_NO_RUN = refusals({404: "The id names no run, or several, or one that is yet to start."})


class RunListing(flows.Filter, Paged, frozen=True, extra="forbid"):
    pass


class EventListing(Paged, frozen=True):
    type: str | None = None
    subject: str | None = None
    since: str | None = Field(default=None, description=MOMENT)
    before: str | None = Field(default=None, description=MOMENT)


class Start(BaseModel, extra="forbid"):
    data: Any = None
    event: dict[str, Any] | None = None
    test: bool = False
    stubs: dict[str, dict[str, Any]] | None = None


class Retention(BaseModel, extra="forbid"):
    retention: str | None = Field(description="Such as 30d. Null goes back to the definitions'.")


@router.get("/flows", response_model=Success[list[flows.FlowSummary]])
async def list_flows(ctx: Ctx) -> Response:
    return ok(await ctx.transact(lambda tx: flows.list_flows(tx, ctx.catalog)))


@router.post(
    "/flows/{name}/runs", status_code=202, response_model=Success[flows.Asked], responses=_NO_FLOW
)
async def start_run(ctx: Ctx, actor: Operator, name: str, body: Start) -> Response:
    """Its effects are real unless `test` is true."""
    asked = await ctx.transact(lambda tx: flows.start(tx, ctx.catalog, actor, name, **dict(body)))
    return ok(asked, status=202)


@router.post("/flows/{name}/pause", response_model=Success[flows.FlowSummary], responses=_NO_FLOW)
async def pause_flow(ctx: Ctx, actor: Operator, name: str) -> Response:
    """Events start no runs, now or later. Runs under way go on."""
    return ok(await ctx.transact(lambda tx: flows.set_paused(tx, ctx.catalog, actor, name, True)))


@router.post("/flows/{name}/resume", response_model=Success[flows.FlowSummary], responses=_NO_FLOW)
async def resume_flow(ctx: Ctx, actor: Operator, name: str) -> Response:
    return ok(await ctx.transact(lambda tx: flows.set_paused(tx, ctx.catalog, actor, name, False)))


@router.put(
    "/flows/{name}/retention", response_model=Success[flows.FlowSummary], responses=_NO_FLOW
)
async def set_retention(ctx: Ctx, actor: Operator, name: str, body: Retention) -> Response:
    period = body.retention
    return ok(
        await ctx.transact(lambda tx: flows.set_retention(tx, ctx.catalog, actor, name, period))
    )


@router.get("/runs", response_model=Success[list[flows.Summary]])
async def list_runs(ctx: Ctx, query: Annotated[RunListing, Query()]) -> Response:
    """Newest first."""
    page = await ctx.transact(lambda tx: flows.page(tx, query, query.cursor, query.per_page))
    return ok(page.runs, meta={"next_cursor": page.next_cursor})


@router.get("/runs/{run_id}", response_model=Success[flows.Detail], responses=_NO_RUN)
async def show_run(ctx: Ctx, run_id: str) -> Response:
    """Step by step, masked. A unique start of the id is enough."""
    return ok(await ctx.transact(lambda tx: flows.show(tx, ctx.catalog, run_id)))


@router.post(
    "/runs/{run_id}/cancel", status_code=202, response_model=Success[flows.Asked], responses=_NO_RUN
)
async def cancel_run(ctx: Ctx, actor: Operator, run_id: str) -> Response:
    """Its subflows are cancelled too."""
    return ok(await ctx.transact(lambda tx: flows.cancel(tx, actor, run_id)), status=202)


@router.post(
    "/runs/{run_id}/retry", status_code=202, response_model=Success[flows.Asked], responses=_NO_RUN
)
async def retry_run(ctx: Ctx, actor: Operator, run_id: str) -> Response:
    """From its failed step."""
    return ok(
        await ctx.transact(lambda tx: flows.retry(tx, ctx.catalog, actor, run_id)), status=202
    )


@router.get("/events", response_model=Success[list[dict[str, Any]]])
async def list_events(
    ctx: Ctx, request: Request, query: Annotated[EventListing, Query()]
) -> Response:
    """Newest first, masked. Parameters such as `data.project.id=7` filter on the data."""
    given = request.query_params.items()
    fields = {name: value for name, value in given if name not in EventListing.model_fields}
    which = events.Filter(query.type, query.subject, query.since, query.before, fields)
    page = await ctx.transact(
        lambda tx: events.page(tx, ctx.catalog, which, query.cursor, query.per_page)
    )
    return ok(page.events, meta={"next_cursor": page.next_cursor})
