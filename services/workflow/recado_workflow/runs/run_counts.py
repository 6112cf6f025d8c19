"""Counting the runs that follow from each event. A run that nothing led to costs no statement."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict

from sqlalchemy import text

from recado.messages.ids import derive
from recado.rules.tasks import NewFailure
from recado.store import failures
from recado.store.sql import Tx, over_rows
from recado_workflow.engine.run_limit import Count
from recado_workflow.engine.state import Run

_ADD = text("""
    INSERT INTO run_counts AS old (origin, runs, reports, too_deep)
    SELECT * FROM json_to_recordset(:rows) AS r(origin text, runs int, reports int, too_deep int)
    ORDER BY origin
    ON CONFLICT (origin) DO UPDATE SET runs = old.runs + excluded.runs,
        reports = old.reports + excluded.reports, too_deep = old.too_deep + excluded.too_deep,
        updated_at = now()
    RETURNING origin, runs, reports, too_deep
""")
_EVENT = text("SELECT body ->> 'id', body ->> 'source' FROM events WHERE key = CAST(:key AS uuid)")


async def refused(tx: Tx, runs: Iterable[Run]) -> dict[str, str]:
    """Count new runs. Returns the reason for each that must not start, and lists it once."""
    counted = [(run.state.origin, run) for run in runs if run.state.origin]
    added: dict[str, Count] = defaultdict(Count)
    for origin, run in counted:
        added[origin].add(run)
    rows = [{"origin": origin, **asdict(count)} for origin, count in added.items()]
    counts = {}
    for origin, total, reports, too_deep in await over_rows(tx, _ADD, rows):
        own = added[origin]
        counts[origin] = Count(total - own.runs, reports - own.reports, too_deep - own.too_deep)
    reasons, first = {}, dict[str, Run]()
    for origin, run in counted:
        if reason := counts[origin].add(run):
            reasons[run.id] = reason
            first.setdefault(origin, run)
    await failures.add(tx, [await _alarm(tx, o, run, reasons[run.id]) for o, run in first.items()])
    return reasons


async def _alarm(tx: Tx, origin: str, run: Run, reason: str) -> NewFailure:
    """It names the event that began it all, or else the one behind the refused run."""
    found = (await tx.execute(_EVENT, {"key": origin})).first()
    event_id, source = found or (run.event_id, run.source)
    return {
        "id": derive(origin, "too many runs"),
        "kind": "record",
        "lane": failures.NO_LANE,
        "payload": {},
        "event_id": event_id,
        "source": source,
        "about": {"flow": run.flow},
        "cause": "too_many_runs",
        "reason": f"further runs are not started, since {reason}",
    }
