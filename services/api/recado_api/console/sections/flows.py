"""Flows: their graphs, versions and settings, and their runs step by step."""

from typing import Any, Literal, get_args

from fastapi import APIRouter
from starlette.responses import Response

from recado.definitions import Flow
from recado.definitions.retention import MAX_RUN_RETENTION, MIN_RUN_RETENTION
from recado.messages.text import BadInput, load_json
from recado.rules.runs import Mode, Status
from recado.store.sql import Tx
from recado_api.console.formats import pretty, url
from recado_api.console.graph import layout, outline
from recado_api.console.paging import sliced
from recado_api.console.visits import ActionRoute, Visit, Visitor
from recado_api.ops import flows, previews
from recado_api.ops.flows import versions
from recado_api.ops.live import named

router = APIRouter(route_class=ActionRoute)

View = Literal["graph", "runs", "versions", "start", "settings"]


@router.get("")
async def console_flows(visit: Visit, page: int = 1) -> Response:
    defined = await visit.run(lambda tx: flows.list_flows(tx, visit.catalog))
    runs = await _runs(visit, None)
    return visit.page("flows/list.html", flows=sliced(defined, page), **runs)


@router.get("/runs/{run_id}")
async def console_run(visit: Visit, run_id: str, page: int = 1) -> Response:
    try:
        run = await visit.run(lambda tx: flows.show(tx, visit.catalog, run_id))
    except flows.NotStarted:
        response = visit.page("flows/ordered.html", status=202)
        response.headers["refresh"] = "1"
        return response
    flow = (await visit.run(lambda tx: visit.catalog.project(tx, run.version))).flows[run.flow]
    response = visit.page(
        "flows/run.html",
        run=run,
        steps=sliced(run.steps, page),
        drawing=layout.draw(flow, run.trigger["type"]),
        trail=outline.trail(flow.nodes, run.steps),
    )
    if run.status == "pending":  # It is about to take its first turn.
        response.headers["refresh"] = "1"
    return response


@router.post("/runs/{run_id}/cancel")
async def console_cancel_run(visit: Visit, run_id: str) -> Response:
    asked = await visit.run(lambda tx: flows.cancel(tx, visit.actor, run_id))
    return visit.done(url("flows", "runs", asked.run_id), "The run is being cancelled.")


@router.post("/runs/{run_id}/retry")
async def console_retry_run(visit: Visit, run_id: str) -> Response:
    asked = await visit.run(lambda tx: flows.retry(tx, visit.catalog, visit.actor, run_id))
    return visit.done(url("flows", "runs", asked.run_id), "The run goes on from its failed step.")


@router.get("/{name}")
async def console_flow(
    visit: Visit, name: str, view: View = "graph", version: int | None = None, page: int = 1
) -> Response:
    flow = await visit.run(lambda tx: _summary(tx, visit, name))
    shown: dict[str, Any] = {}
    if view in ("graph", "versions"):
        file = await visit.run(lambda tx: versions.revision(tx, visit.catalog, flow, version))
        shown = {"file": file, "drawing": layout.draw(file.flow, _started_by(file.flow))}
    if view == "versions":
        listed = sliced(flow.versions[::-1], page)
        applied = await visit.run(lambda tx: versions.applied_at(tx, list(listed.rows)))
        shown |= {"versions": listed, "applied": applied}
    elif view == "runs":
        shown = await _runs(visit, name)
    elif view == "start":
        shown = {"typed": {"mode": "test", "data": await _usual_data(visit, flow)}, "mistake": None}
    elif view == "settings":
        shown = {"least": MIN_RUN_RETENTION.days, "most": MAX_RUN_RETENTION.days}
    return visit.page(f"flows/{view}.html", flow=flow, view=view, **shown)


@router.post("/{name}/start")
async def console_start_run(visit: Visit, name: str) -> Response:
    flow = await visit.run(lambda tx: _summary(tx, visit, name))
    try:
        given = {field: _typed_json(visit, field) for field in ("data", "stubs")}
        test = visit.form.get("mode") != "manual"
        asked = await visit.run(
            lambda tx: flows.start(tx, visit.catalog, visit.actor, name, test=test, **given)
        )
    except BadInput as error:
        again = {"flow": flow, "view": "start", "typed": visit.form, "mistake": str(error)}
        return visit.page("flows/start.html", status=422, **again)
    kind = "test" if test else "manual"
    return visit.done(url("flows", "runs", asked.run_id), f"Started a {kind} run.")


@router.post("/{name}/retention")
async def console_set_retention(visit: Visit, name: str) -> Response:
    days = visit.form.get("days", "").strip()
    period = f"{days}d" if days else None
    flow = await visit.run(
        lambda tx: flows.set_retention(tx, visit.catalog, visit.actor, name, period)
    )
    kept = f"Finished runs are kept for {flow.retention_days:g} days."
    return visit.done(url("flows", name, view="settings"), kept)


@router.post("/{name}/{action}")
async def console_pause_flow(
    visit: Visit, name: str, action: Literal["pause", "resume"]
) -> Response:
    paused = action == "pause"
    await visit.run(lambda tx: flows.set_paused(tx, visit.catalog, visit.actor, name, paused))
    words = "Paused: events start no runs." if paused else "Resumed: events start runs again."
    return visit.done(url("flows", name), words)


async def _summary(tx: Tx, visit: Visitor, name: str) -> flows.FlowSummary:
    defined = await flows.list_flows(tx, visit.catalog)
    return named("flow", name, {flow.name: flow for flow in defined})


async def _runs(visit: Visitor, flow: str | None) -> dict[str, Any]:
    asked = {name: value for name, value in visit.request.query_params.items() if value}
    which = flows.Filter(flow=flow, status=asked.get("status"), mode=asked.get("mode"))
    runs = await visit.run(lambda tx: flows.page(tx, which, asked.get("cursor")))
    return {"runs": runs, "which": which, "statuses": get_args(Status), "modes": get_args(Mode)}


async def _usual_data(visit: Visitor, flow: flows.FlowSummary) -> str:
    event = await visit.run(lambda tx: previews.newest_event(tx, visit.catalog, flow.events))
    return pretty(event.get("data")) if event else ""


def _started_by(flow: Flow) -> str:
    if flow.trigger is None:
        return "by hand, or as a subflow"
    return " or ".join([*flow.trigger.event, *(["its schedule"] if flow.trigger.schedule else [])])


def _typed_json(visit: Visitor, field: str) -> Any:
    typed = visit.form.get(field, "").strip()
    try:
        return load_json(typed.encode()) if typed else None
    except BadInput as error:
        raise BadInput(f"{field.capitalize()}: {error}") from None
