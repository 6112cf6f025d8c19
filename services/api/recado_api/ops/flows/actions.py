"""Asking the workflow service to start, cancel or retry a run. Each commits with its audit row."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from pydantic_core import to_json
from sqlalchemy import select

from recado.definitions import Flow
from recado.messages.events import read_event
from recado.messages.text import BadInput
from recado.rules import outbox
from recado.rules.runs import ORDERS_LANE, start_order
from recado.rules.secrets import MASK, masked_paths
from recado.store import audit, signals, tasks
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado.tables.workflow import runs
from recado_api.ops import failed
from recado_api.ops.flows.settings import live_flow
from recado_api.ops.flows.showing import resolve

_STUBBED = ("wait", "http", "job", "whatsapp", "sms", "ask", "conversation")


@dataclass(frozen=True, slots=True)
class Asked:
    run_id: str
    flow: str


async def start(
    tx: Tx,
    catalog: Catalog,
    actor: str,
    name: str,
    *,
    data: Any = None,
    event: Any = None,
    test: bool = False,
    stubs: Any = None,
) -> Asked:
    """Order a run, whatever the flow's trigger says, and even if it is paused.

    Its trigger gets the run's id and the present time, so no earlier event's story changes.
    """
    flow = await live_flow(tx, catalog, name)
    if data is not None and event is not None:
        raise BadInput("give the trigger's data or a whole event, not both")
    if not isinstance(event, dict | None):
        raise BadInput("an event must be one JSON object")
    if stubs is not None:
        if not test:
            raise BadInput("only a test run takes stubs: any other has real effects")
        _check_stubs(stubs, flow, (await catalog.project(tx, None)).flows)
    run_id = str(uuid4())
    usual = {"source": "recado/manual", "type": "recado.manual", "data": data}
    if flow.trigger and flow.trigger.event:
        usual["type"] = flow.trigger.event[0]
    fields = usual | (event or {}) | {"id": run_id, "time": None}
    trigger = read_event(to_json(fields), {}, datetime.now(UTC)).as_json()
    if not test and (path := next(masked_paths(trigger), None)):
        raise BadInput(
            f"`{path[:200]}` holds the mark of a hidden value, such as {MASK}, which a manual "
            "run would really send. Put the real value in its place, or start a test run"
        )
    await tasks.add(tx, [start_order(run_id, name, "test" if test else "manual", trigger, stubs)])
    await tasks.announce(tx, [ORDERS_LANE])
    await audit.record(tx, actor, "flow.run", flow=name, run=run_id, test=test)
    return Asked(run_id, name)


def _check_stubs(stubs: Any, flow: Flow, flows: Mapping[str, Flow]) -> None:
    if not isinstance(stubs, dict) or not all(isinstance(each, dict) for each in stubs.values()):
        raise BadInput('stubs map steps to their results, like {"payment": {"data": {"id": 7}}}')
    names, reached = set(), [flow.name]
    for each in reached:
        for node in flows[each].walk():
            if node.step.kind in _STUBBED:
                names.add(node.name)
            elif node.step.subflow and node.step.subflow.flow not in reached:
                reached.append(node.step.subflow.flow)
    if strange := sorted(set(stubs) - names):
        known = ", ".join(sorted(names)) or "none"
        raise BadInput(f"no step `{strange[0][:80]}` takes a stub. Those that do: {known}")


async def cancel(tx: Tx, actor: str, given_id: str) -> Asked:
    """Stop an active or failed run, and its subflows. What it has already done stays done."""
    asked, status = await _find(tx, given_id)
    if status in ("completed", "cancelled"):
        raise BadInput(f"run {asked.run_id} is already {status}")
    await signals.send(tx, [{"run_id": asked.run_id, "kind": "cancel", "value": f"by {actor}"}])
    await tasks.announce(tx, [outbox.LANE])
    await audit.record(tx, actor, "flow.cancel", flow=asked.flow, run=asked.run_id)
    return asked


async def retry(tx: Tx, catalog: Catalog, actor: str, given_id: str) -> Asked:
    """Have a failed run go on from its failed step, with its id and on its version."""
    asked, status = await _find(tx, given_id)
    if status != "failed":
        raise BadInput(f"run {asked.run_id} is {status}, and only a failed run can be retried")
    if not (await failed.retry(tx, catalog, actor, [asked.run_id])).retried:
        raise BadInput(f"run {asked.run_id} is being retried already, or was forgotten")
    return asked


async def _find(tx: Tx, given_id: str) -> tuple[Asked, str]:
    run_id = await resolve(tx, given_id)
    row = (await tx.execute(select(runs.c.flow, runs.c.status).where(runs.c.id == run_id))).one()
    return Asked(run_id, row.flow), row.status
