"""What operators and schedules ask for: to start a run, or to retry a failed one."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from recado.messages.events import event_from_json
from recado.messages.text import BadInput
from recado.rules.outcomes import Failed, Outcome, Skipped
from recado.rules.runs import ORDERS_LANE, Mode
from recado.runtime.lanes import Lane, transactional_lane
from recado.runtime.service import Service
from recado.store import failures, signals, trace
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado.store.versions import Present
from recado_workflow.engine.advancing import revive
from recado_workflow.engine.starting import new_run, unique_keys
from recado_workflow.engine.state import Run
from recado_workflow.engine.turn import Turn, visit_id
from recado_workflow.history.shapes import Shapes
from recado_workflow.runs import store
from recado_workflow.runs.creating import Candidate, contest_keys, create_runs
from recado_workflow.runs.turns import Round


def orders_lane(service: Service, shapes: Shapes) -> Lane:
    return transactional_lane(ORDERS_LANE, service.transactions, partial(_obey, service, shapes))


async def _obey(service: Service, shapes: Shapes, tx: Tx, task: Task) -> Outcome | None:
    present = await service.catalog.present(tx)
    if task.payload["do"] == "retry":
        return await _retry(service, tx, present, task)
    await shapes.at(present)
    return await _start(service, tx, present, task)


async def _start(service: Service, tx: Tx, present: Present, task: Task) -> Outcome | None:
    order = task.payload
    flow = present.project.flows.get(present.project.current_name("flow", order["flow"]))
    if flow is None:
        return Failed(f"flow {order['flow']} is no longer defined", "template")
    stored_as = present.project.renames.stored_as("flow", flow.name)
    if order["mode"] == "production" and stored_as in await store.paused_flows(tx):
        return Skipped("the flow is paused")
    mode: Mode = "shadow" if service.settings.shadow and order["mode"] != "test" else order["mode"]
    trigger = event_from_json(order["trigger"], present.now)
    run = new_run(task.id, flow, present.version, mode, trigger, trigger.key)
    run.state.stubs = order["stubs"]
    notes: list[trace.Note] = []
    await create_runs(tx, present, [Candidate(run, notes)])
    entry: trace.Entry = {"event_id": run.event_id, "source": run.source, "notes": notes}
    await trace.append(tx, service.name, [entry])
    return None


async def _retry(service: Service, tx: Tx, present: Present, task: Task) -> Outcome | None:
    run = store.RUN.validate_python(task.payload["run"])
    _, statuses = await store.lock(tx, [run.id])
    if statuses.get(run.id) != "failed":
        return Skipped("the run is no longer a failed one")
    project = await service.catalog.project(tx, run.version)
    turn = Turn(run, project, project.flows[run.flow], present.now)
    candidate = Candidate(run, [])
    with suppress(BadInput):
        candidate.unique_keys = unique_keys(turn)
    if not await contest_keys(tx, replace(present, project=project), [candidate]):
        why = candidate.notes[0]["why"]
        await signals.send(tx, [{"run_id": run.id, "kind": "cancel", "value": why}])
        return None
    children = revive(turn, await store.lost_children(tx, run.id))
    await store.drop_errors(tx, run.id, children)
    await failures.retry(tx, [*children, *await _parents_failed_by(tx, run)])
    round_ = Round()
    round_.add(turn, [], [{"run_id": run.id, "kind": "look"}])
    await round_.write(tx, with_triggers=True)
    await signals.hint(tx, [run.id], "resume")
    return None


async def _parents_failed_by(tx: Tx, run: Run) -> list[str]:
    """Its parent, if this subflow's failure is what stopped it. That one is retried too."""
    return [
        parent.id
        for parent in await store.as_they_failed(tx, [run.parent_id] if run.parent_id else [])
        for strand in parent.state.root.family()
        if strand.reply and strand.reply.kind == "error" and visit_id(parent, strand) == run.id
    ]
