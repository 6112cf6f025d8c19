"""Shared payloads: without them, a large event to many recipients is stored once for each."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from sqlalchemy import text

from recado.rules.flow_requests import HEADING
from recado.rules.tasks import NewTask
from recado.store.sql import Tx, over_ids, over_rows

_MOST_COPIES = 8

_ADD = text("""
    INSERT INTO parcels SELECT * FROM json_to_recordset(:rows) AS r(id uuid, payload json)
""")
_LOAD = text("SELECT id, payload FROM parcels WHERE id = ANY(:ids)")
_SWEEP = text("""
    DELETE FROM parcels WHERE id IN (
        SELECT id FROM parcels p
        WHERE NOT EXISTS (SELECT FROM tasks WHERE parcel = p.id)
          AND NOT EXISTS (SELECT FROM failures WHERE parcel = p.id)
        FOR UPDATE SKIP LOCKED)
""")


async def pack(tx: Tx, tasks: Sequence[NewTask]) -> list[dict[str, Any]]:
    """The tasks as rows, with their `shared` part copied into the payload or put in a parcel."""
    uses = Counter(id(task["shared"]) for task in tasks if "shared" in task)
    parcels: dict[int, dict[str, Any]] = {}
    rows = []
    for task in tasks:
        row: dict[str, Any] = dict(task)
        shared = row.pop("shared", None)
        if (
            shared is not None
            and uses[id(shared)] <= _MOST_COPIES
            and HEADING not in row["payload"]
        ):
            row["payload"] = shared | task["payload"]
        elif shared is not None:
            if id(shared) not in parcels:
                parcels[id(shared)] = {"id": str(uuid4()), "payload": shared}
            row["parcel"] = parcels[id(shared)]["id"]
        rows.append(row)
    await over_rows(tx, _ADD, list(parcels.values()))
    return rows


async def load(tx: Tx, ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {row.id: row.payload for row in await over_ids(tx, _LOAD, ids)}


async def sweep(tx: Tx) -> None:
    """Delete the parcels that no pending or failed work needs any more."""
    await tx.execute(_SWEEP)
