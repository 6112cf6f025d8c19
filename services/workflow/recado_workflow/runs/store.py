"""The SQL of runs, their logs and their signals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, cast

from pydantic import TypeAdapter
from sqlalchemy import Row, text

from recado.rules.runs import ACTIVE, Signal, Status
from recado.rules.secrets import redact
from recado.runtime.budget import MOST_BYTES, Budget
from recado.store.sql import Tx, over_ids, over_rows
from recado_workflow.engine.state import Run
from recado_workflow.history.waits import MOST_LOADED

RUN = TypeAdapter(Run)
_RUNS = TypeAdapter(list[Run])

_PAUSED = text("SELECT flow FROM flow_settings WHERE paused")
_CREATE = text("""
    INSERT INTO runs (id, flow, version, mode, status, event_id, source, parent_id, trigger, state,
                      since)
    SELECT * FROM json_to_recordset(:rows) AS r(
        id uuid, flow text, version int, mode text, status text, event_id text, source text,
        parent_id uuid, trigger json, state json, since timestamptz)
    ON CONFLICT DO NOTHING RETURNING id
""")
# Several runs that are over `:most` bytes together are only weighed.
_LOCKING = """
    WITH locked AS MATERIALIZED (
        SELECT run.* FROM unnest(CAST(:ids AS uuid[])) AS wanted,
            LATERAL (SELECT {columns} FROM runs WHERE id = wanted FOR UPDATE) AS run),
    active AS (
        SELECT count(*) AS runs,
               sum(octet_length(CAST(trigger AS text)) + octet_length(CAST(state AS text))) AS size
        FROM locked WHERE finished_at IS NULL)
    SELECT CAST(json_agg(locked) FILTER (
               WHERE finished_at IS NULL AND (SELECT runs = 1 OR size <= :most FROM active))
               AS text),
           json_object_agg(locked.id, status), (SELECT coalesce(size, 0) FROM active)
    FROM locked
"""
_LOCK = text(_LOCKING.format(columns="*"))
_WITHOUT_KNOWN_TRIGGERS = """
    id, flow, version, mode, status, event_id, source, parent_id, state, step, reason, since,
    finished_at, CASE WHEN id || '/' || xmin = ANY(:known) THEN '{}' ELSE trigger END AS trigger
"""
_LOCK_KNOWN = text(_LOCKING.format(columns=_WITHOUT_KNOWN_TRIGGERS))
_SAVE = text("""
    WITH r AS MATERIALIZED (
        SELECT *, (SELECT ctid FROM runs WHERE id = r.id) AS place
        FROM json_to_recordset(:rows) AS r(
            id uuid, status text, state json, step text, reason text, trigger json, ended bool))
    UPDATE runs SET status = r.status, state = r.state, step = r.step, reason = r.reason,
        trigger = coalesce(r.trigger, runs.trigger), finished_at = CASE WHEN r.ended THEN now() END
    FROM r WHERE runs.ctid = ANY(ARRAY(SELECT place FROM r)) AND runs.ctid = r.place
""")
_CANCEL_FAILED = text("""
    UPDATE runs SET status = 'cancelled', reason = r.reason
    FROM json_to_recordset(:rows) AS r(id uuid, reason text) WHERE runs.id = r.id
""")
_AS_THEY_FAILED = text("""
    SELECT payload -> 'run' FROM failures WHERE id = ANY(:ids) AND kind = 'run'
    UNION ALL SELECT payload -> 'run' FROM tasks WHERE id = ANY(:ids) AND payload ->> 'do' = 'retry'
""")
_FAILED_SIZE = text("""
    SELECT (SELECT coalesce(sum(octet_length(CAST(payload AS text))), 0) FROM failures
            WHERE id = ANY(:ids))
         + (SELECT coalesce(sum(octet_length(CAST(payload AS text))), 0) FROM tasks
            WHERE id = ANY(:ids))
""")
_CHILDREN = text("""
    SELECT id FROM runs WHERE parent_id = ANY(:ids) AND status NOT IN ('completed', 'cancelled')
""")
_LOST_CHILDREN = text("""
    SELECT id FROM runs r WHERE parent_id = :id AND (status = 'cancelled' OR status = 'failed'
        AND NOT EXISTS (SELECT FROM failures WHERE id = r.id)
        AND NOT EXISTS (SELECT FROM tasks WHERE id = r.id))
""")
_LOG = text("""
    INSERT INTO run_log (run_id, entries)
    SELECT * FROM json_to_recordset(:rows) AS r(run_id uuid, entries json)
""")
# One look-up for each run: a queue's statistics are always stale, and would suggest a scan.
_TAKE_SIGNALS = text("""
    WITH found AS (
        SELECT place, size, sum(size) OVER (ORDER BY kind <> 'cancel', id) - size < :most AS fits
        FROM unnest(CAST(:ids AS uuid[])) AS run, LATERAL (
            SELECT ctid AS place, id, kind, coalesce(octet_length(CAST(value AS text)), 0) AS size
            FROM signals WHERE run_id = run OFFSET 0) AS s),
    taken AS (
        DELETE FROM signals WHERE ctid = ANY(ARRAY(SELECT place FROM found WHERE fits))
        RETURNING *)
    SELECT (SELECT json_agg(json_build_object('run_id', run_id, 'kind', kind, 'visit', visit,
                                              'value', value) ORDER BY id) FROM taken),
           coalesce(sum(size), 0), coalesce(bool_and(fits), true)
    FROM found
""")
_DROP_STRAYS = text("""
    DELETE FROM signals s
    WHERE run_id = ANY(:ids) AND NOT EXISTS (SELECT FROM runs WHERE id = s.run_id)
""")
_DROP_ERRORS = text("""
    DELETE FROM signals
    WHERE run_id = :parent AND kind = 'error' AND value ->> 'run' = ANY(CAST(:ids AS text[]))
""")
_PARK = text("""
    INSERT INTO signals (run_id, kind, visit, value, due_at)
    SELECT *, 'infinity' FROM json_to_recordset(:rows)
        AS r(run_id uuid, kind text, visit int, value json)
""")
_POSTPONE = text("""
    WITH postponed AS (UPDATE signals SET due_at = now() + :wait WHERE run_id = :id)
    SELECT flow, event_id, source FROM runs WHERE id = :id
""")
_OVERDUE = text("""
    SELECT run_id FROM signals WHERE due_at < now() - :after ORDER BY due_at LIMIT :most
""")


async def paused_flows(tx: Tx) -> set[str]:
    return set(await tx.scalars(_PAUSED))


async def create(tx: Tx, runs: Sequence[Run]) -> set[str]:
    """Store the runs, and return the ids that are new."""
    if not runs:
        return set()
    # A new run's state is mostly defaults.
    rows = _RUNS.dump_json(list(runs), exclude_defaults=True).decode()
    return set(await tx.scalars(_CREATE, {"rows": rows}))


async def lock(
    tx: Tx, ids: Sequence[str], budget: Budget | None = None, known: Sequence[str] = ()
) -> tuple[list[Run], dict[str, Status]]:
    """Lock the runs. Returns the active ones, and the status of each that exists.

    Several need a `budget`, which stops the batch before it loads too much. A run whose row has
    a `known` version comes with an empty trigger.
    """
    [(active, statuses, size)] = await over_ids(
        tx, _LOCK_KNOWN if known else _LOCK, sorted(ids), most=MOST_BYTES, known=list(known)
    )
    if budget:
        budget.spend(size=size)
    return _RUNS.validate_json(active or "[]"), statuses or {}


async def save(tx: Tx, runs: Iterable[Run], *, with_trigger: bool = False) -> None:
    await over_rows(tx, _SAVE, (_row(run, with_trigger) for run in runs))


def _row(run: Run, with_trigger: bool) -> dict[str, Any]:
    """A run that has ended keeps the structure of its data, and none of the values."""
    row: dict[str, Any] = {"id": run.id, "status": run.status, "step": run.step}
    if run.status in ACTIVE:
        return row | {"state": run.state, "trigger": run.trigger if with_trigger else None}
    state = redact({"steps": run.state.steps, "vars": run.state.vars})
    trigger = {name: run.trigger[name] for name in ("id", "source", "type", "time")}
    trigger["data"] = redact(run.trigger["data"])
    return row | {"state": state, "trigger": trigger, "reason": run.reason, "ended": True}


async def failed_size(tx: Tx, ids: Sequence[str]) -> int:
    """The bytes that `as_they_failed` would load."""
    return sum(row[0] for row in await over_ids(tx, _FAILED_SIZE, ids))


async def as_they_failed(tx: Tx, ids: Sequence[str]) -> list[Run]:
    """The whole state of failed runs, which their failure or its retry holds."""
    return _RUNS.validate_python(
        [row[0] for row in await over_ids(tx, _AS_THEY_FAILED, ids) if row[0]]
    )


async def cancel_failed(tx: Tx, reasons: dict[str, str]) -> list[str]:
    """Mark failed runs as cancelled, and return their children that could still do something."""
    await over_rows(tx, _CANCEL_FAILED, [{"id": id_, "reason": r} for id_, r in reasons.items()])
    return await unfinished_children(tx, list(reasons))


async def unfinished_children(tx: Tx, ids: Sequence[str]) -> list[str]:
    return [row[0] for row in await over_ids(tx, _CHILDREN, ids)]


async def lost_children(tx: Tx, run_id: str) -> set[str]:
    """The subflows that can't be retried, because they were cancelled or forgotten."""
    return set(await tx.scalars(_LOST_CHILDREN, {"id": run_id}))


async def log(tx: Tx, entries: Iterable[tuple[str, list[object]]]) -> None:
    await over_rows(tx, _LOG, ({"run_id": id_, "entries": each} for id_, each in entries))


async def take_signals(
    tx: Tx, ids: Sequence[str], budget: Budget
) -> tuple[dict[str, list[Signal]], bool]:
    """Only for runs that the caller has locked: one that committed since must keep its news.

    Also says whether these are all. A run that is alone gets large ones a few at a time.
    """
    by_run: dict[str, list[Signal]] = defaultdict(list)
    fit = True
    for taken, size, fit in await over_ids(tx, _TAKE_SIGNALS, ids, most=MOST_LOADED):
        budget.spend(size=size if fit else MOST_BYTES + 1)
        for signal in cast("list[Signal]", taken or []):
            by_run[signal["run_id"]].append(signal)
    return by_run, fit


async def drop_strays(tx: Tx, ids: Sequence[str]) -> None:
    """Delete the signals of those runs that don't exist."""
    await over_ids(tx, _DROP_STRAYS, ids)


async def drop_errors(tx: Tx, parent_id: str, children: Sequence[str]) -> None:
    """Delete what these subflows reported of their earlier failures."""
    await over_ids(tx, _DROP_ERRORS, children, parent=parent_id)


async def park_signals(tx: Tx, signals: Sequence[Signal]) -> None:
    """Keep a failed run's news for its retry."""
    await over_rows(tx, _PARK, [signal for signal in signals if signal["kind"] != "look"])


async def postpone(tx: Tx, run_id: str, wait: timedelta) -> Row[*tuple[Any, ...]] | None:
    """Make the run's news overdue only after the wait. Returns its flow and its trigger's id."""
    return (await tx.execute(_POSTPONE, {"id": run_id, "wait": wait})).first()


async def overdue(tx: Tx, after: timedelta, most: int) -> list[str]:
    """Runs whose news has lain so long that its hint may be lost."""
    return list(set(await tx.scalars(_OVERDUE, {"after": after, "most": most})))
