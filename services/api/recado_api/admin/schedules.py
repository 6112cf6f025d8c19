"""Schedules and expiries."""

from starlette.responses import Response

from recado_api.admin.paging import PerPage
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx, Operator
from recado_api.ops import expiries, schedules
from recado_api.ops.choosing import PER_PAGE
from recado_api.replies import Success, ok, refusals

router = admin_router()

_NO_SCHEDULE = refusals({404: "The live version has no such schedule."})
_NO_ITEM = refusals({404: "There is no such expiry, or it tracks no such key."})
_Summary = Success[schedules.ScheduleSummary]


@router.get("/schedules", response_model=Success[list[schedules.ScheduleSummary]])
async def list_schedules(ctx: Ctx) -> Response:
    return ok(await ctx.transact(lambda tx: schedules.list_schedules(tx, ctx.catalog)))


@router.get(
    "/schedules/{name}/firings",
    response_model=Success[list[schedules.Firing]],
    responses=_NO_SCHEDULE,
)
async def list_firings(ctx: Ctx, name: str, per_page: PerPage = PER_PAGE) -> Response:
    """Newest first."""
    return ok(await ctx.transact(lambda tx: schedules.history(tx, ctx.catalog, name, per_page)))


@router.post(
    "/schedules/{name}/run",
    status_code=202,
    response_model=Success[dict[str, str]],
    responses=_NO_SCHEDULE,
)
async def run_schedule(ctx: Ctx, actor: Operator, name: str) -> Response:
    """Even a paused one, and whatever its condition says. `id` is the firing's."""
    firing_id = await ctx.transact(lambda tx: schedules.run(tx, ctx.catalog, actor, name))
    return ok({"id": firing_id}, status=202)


@router.post("/schedules/{name}/pause", response_model=_Summary, responses=_NO_SCHEDULE)
async def pause_schedule(ctx: Ctx, actor: Operator, name: str) -> Response:
    """Its instants are skipped, and don't fire later."""
    return await _set_paused(ctx, actor, name, True)


@router.post("/schedules/{name}/resume", response_model=_Summary, responses=_NO_SCHEDULE)
async def resume_schedule(ctx: Ctx, actor: Operator, name: str) -> Response:
    return await _set_paused(ctx, actor, name, False)


@router.get("/expiries", response_model=Success[list[expiries.ExpirySummary]])
async def list_expiries(ctx: Ctx) -> Response:
    return ok(await ctx.transact(lambda tx: expiries.list_expiries(tx, ctx.catalog)))


@router.get(
    "/expiries/{name}/{key:path}", response_model=Success[expiries.TrackedItem], responses=_NO_ITEM
)
async def show_tracked_item(ctx: Ctx, name: str, key: str) -> Response:
    """Masked."""
    return ok(await ctx.transact(lambda tx: expiries.show(tx, ctx.catalog, name, key)))


async def _set_paused(ctx: Ctx, actor: str, name: str, paused: bool) -> Response:
    return ok(
        await ctx.transact(lambda tx: schedules.set_paused(tx, ctx.catalog, actor, name, paused))
    )
