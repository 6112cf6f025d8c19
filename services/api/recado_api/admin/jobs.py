"""Jobs."""

from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import Response

from recado.messages.jobs import Queue
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx, Operator
from recado_api.ops import jobs
from recado_api.replies import Success, ok, refusals

router = admin_router()


class JobRequest(BaseModel, extra="forbid"):
    args: dict[str, Any] = Field(default_factory=dict)
    queue: Queue | None = Field(default=None, description="In place of the job's own.")
    delay: str | None = Field(default=None, description="Such as 5m.")
    key: str | None = Field(default=None, description="Dispatches with one key run the job once.")


@router.get("/jobs", response_model=Success[list[jobs.Summary]])
async def list_jobs(ctx: Ctx) -> Response:
    return ok(await ctx.transact(lambda tx: jobs.list_jobs(tx, ctx.catalog)))


@router.post(
    "/jobs/{name}/dispatch",
    status_code=202,
    response_model=Success[jobs.Dispatched],
    responses=refusals({404: "The live version has no such job."}),
)
async def dispatch_job(ctx: Ctx, actor: Operator, name: str, body: JobRequest) -> Response:
    asked = await ctx.transact(lambda tx: jobs.dispatch(tx, ctx.catalog, actor, name, **dict(body)))
    return ok(asked, status=202)


@router.get(
    "/jobs/{job_id}",
    response_model=Success[jobs.Detail],
    responses=refusals({404: "The id names no job, or several."}),
)
async def show_job(ctx: Ctx, job_id: str) -> Response:
    """A unique start of the id is enough."""
    return ok(await ctx.transact(lambda tx: jobs.show(tx, ctx.catalog, job_id)))
