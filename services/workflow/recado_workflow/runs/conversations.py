"""Where runs meet conversations: handing one over, or releasing it."""

from collections.abc import Sequence
from operator import attrgetter

from recado.rules.runs import Signal
from recado.store import conversations, signals
from recado.store.sql import Tx
from recado_workflow.engine.turn import Change, Turn


async def write(tx: Tx, turns: Sequence[Turn]) -> None:
    changes = [c for turn in turns for c in turn.changes if c.id not in turn.withdrawn]
    # In one order, as replicas lock the conversations.
    await signals.send(tx, [await _make(tx, c) for c in sorted(changes, key=attrgetter("to"))])


async def _make(tx: Tx, change: Change) -> Signal:
    signal: Signal = {"run_id": change.run_id, "visit": change.visit, "kind": "result"}
    found = await conversations.find(tx, change.to)
    changed = found and await conversations.change(
        tx,
        found.id,
        change.status,
        change.assignee,
        change.run_id,
        cause_id=change.id,
        lineage=change.lineage,
    )
    if changed:
        return {**signal, "value": changed.as_json()}
    return {**signal, "kind": "error", "value": {"error": f"{change.to} has no conversation"}}
