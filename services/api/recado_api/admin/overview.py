"""How the installation is doing."""

from starlette.responses import Response

from recado.rules.durations import parse_duration
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx
from recado_api.ops.overview import Overview, overview
from recado_api.replies import Success, ok

router = admin_router()


@router.get("/overview", response_model=Success[Overview])
async def show_overview(ctx: Ctx, window: str = "1h") -> Response:
    """Queues with their series over the window (1m to 3d), replicas, failures and findings."""
    length = parse_duration(window)
    return ok(await ctx.transact(lambda tx: overview(tx, length)))
