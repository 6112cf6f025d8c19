"""Schedules and what became of their instants, with the expiries and the jobs."""

from typing import Any, Literal

from fastapi import APIRouter
from starlette.responses import Response

from recado_api.console.formats import url
from recado_api.console.paging import sliced
from recado_api.console.visits import ActionRoute, Visit
from recado_api.ops import expiries, jobs, schedules
from recado_api.ops.choosing import PER_PAGE, cursor_at
from recado_api.ops.live import named

router = APIRouter(route_class=ActionRoute)

_LISTS: dict[str, Any] = {
    "schedules": schedules.list_schedules,
    "expiries": expiries.list_expiries,
    "jobs": jobs.list_jobs,
}


@router.get("")
async def console_schedules(
    visit: Visit, view: Literal["schedules", "expiries", "jobs"] = "schedules", page: int = 1
) -> Response:
    rows: list[object] = await visit.run(lambda tx: _LISTS[view](tx, visit.catalog))
    return visit.page("schedules/list.html", view=view, page=sliced(rows, page))


@router.get("/{name}")
async def console_schedule(visit: Visit, name: str, cursor: str | None = None) -> Response:
    defined = await visit.run(lambda tx: schedules.list_schedules(tx, visit.catalog))
    schedule = named("schedule", name, {each.name: each for each in defined})
    found = await visit.run(
        lambda tx: schedules.history(tx, visit.catalog, name, PER_PAGE + 1, cursor)
    )
    shown = found[:PER_PAGE]
    following = cursor_at(shown[-1].first_at, shown[-1].id) if found[PER_PAGE:] else None
    return visit.page("schedules/one.html", schedule=schedule, firings=shown, following=following)


@router.post("/{name}/run")
async def console_run_schedule(visit: Visit, name: str) -> Response:
    await visit.run(lambda tx: schedules.run(tx, visit.catalog, visit.actor, name))
    return visit.done(url("schedules", name), "Ordered. It shows here once a scheduler has run it.")


@router.post("/{name}/{action}")
async def console_pause_schedule(
    visit: Visit, name: str, action: Literal["pause", "resume"]
) -> Response:
    paused = action == "pause"
    await visit.run(lambda tx: schedules.set_paused(tx, visit.catalog, visit.actor, name, paused))
    words = "Paused. What it misses won't fire later." if paused else "Resumed."
    return visit.done(url("schedules", name), words)
