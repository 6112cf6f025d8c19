"""A batch of events is stored, starts its runs, and then wakes the runs that it answers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from recado.messages.events import NOTIFY
from recado.messages.ids import derive
from recado.rules.delivery import HISTORIC
from recado.rules.runs import Mode
from recado.rules.secrets import mask_event
from recado.runtime.budget import MOST_BYTES, MOST_ROWS, Budget
from recado.runtime.intake import Arrival
from recado.runtime.transactions import Transactions
from recado.store import cancels, erasure, signals
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_workflow.engine.cancels import cancels_among
from recado_workflow.engine.starting import new_run, reason_not_to_start
from recado_workflow.history import store, waits
from recado_workflow.history.shapes import Shapes
from recado_workflow.runs.creating import Candidate, create_runs
from recado_workflow.runs.store import paused_flows


async def take_events(
    tx: Tx, present: Present, arrivals: Sequence[Arrival], *, shapes: Shapes, mode: Mode
) -> None:
    project, by_type = present.project, await shapes.at(present)
    paused = await paused_flows(tx)
    events: list[dict[str, Any]] = []
    keys: list[dict[str, Any]] = []
    candidates, budget = [], Budget(len(arrivals))
    at_once = MOST_ROWS
    arrivals = [arrival for arrival in arrivals if arrival.event.type != NOTIFY]
    scrubbed = await erasure.without_erased(tx, [(a.event.data, a.event.as_of) for a in arrivals])
    for arrival, data in zip(arrivals, scrubbed, strict=True):
        event, notes = arrival.event, arrival.notes
        event.data = data
        clear = event.as_json()
        row = {"key": arrival.key, "type": event.type, "time": event.time}
        events.append(row)
        row["body"] = mask_event(clear, project.app.secrets)
        if event.type in by_type:
            keys += store.key_rows(arrival.key, event.time, clear, by_type[event.type])
            if row["body"] != clear:
                row["clear"] = clear
        if not (flows := project.flows_for(event.type)):
            notes.append({"what": "stored", "why": "no flow starts on this type of event"})
        # Each run has its own copy of the event.
        size = len(arrival.record.value or b"") * len(flows)
        budget.spend(rows=len(flows), size=size)
        if size > MOST_BYTES:
            at_once = len(flows) * MOST_BYTES // size
        for flow in flows:
            stored_as = project.renames.stored_as("flow", flow.name)
            if arrival.historic or stored_as in paused:
                why = HISTORIC if arrival.historic else "the flow is paused"
                notes.append({"what": "skipped", "why": why, "flow": flow.name})
                continue
            if quiet := reason_not_to_start(flow, event):
                notes.append({"what": "skipped", "why": quiet, "flow": flow.name})
                continue
            run_id = derive(arrival.key, "flow", stored_as)
            run = new_run(run_id, flow, present.version, mode, event, arrival.key)
            run.state.conditional = True
            candidates.append(Candidate(run, notes))
    await store.store(tx, events, keys)
    await cancels.add(tx, list(cancels_among(project, (each.event for each in arrivals))))
    for start in range(0, len(candidates), at_once):
        await create_runs(tx, present, candidates[start : start + at_once])


async def wake_answered(
    tx: Tx, arrivals: Sequence[Arrival], *, shapes: Shapes, transactions: Transactions
) -> None:
    """A crowd on one key is woken in several transactions. A replay wakes it again."""
    event_keys = await shapes.awaited(tx, arrivals)
    listening = await waits.listening_for(tx, event_keys)
    while len(listening) == MOST_ROWS:
        await transactions.once(partial(_wake, listening))
        listening = await waits.listening_for(tx, event_keys, after=listening[-1])
    await _wake(listening, tx)


async def _wake(run_ids: Sequence[str], tx: Tx) -> None:
    await signals.send(tx, [{"run_id": run_id, "kind": "look"} for run_id in run_ids])
