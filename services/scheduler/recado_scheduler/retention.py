"""What leaves each table and when, or why nothing has to.

Conditions call the table's row `t`. They see `:now`, each period of `Retention` by its name,
and what their rule looks up.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import text

from recado.messages.text import dump_json
from recado.rules.runs import ACTIVE
from recado.store import monitoring, receipts
from recado.store.sql import Tx
from recado.store.versions import Catalog

Lookup = Callable[[Tx, Catalog, Mapping[str, Any]], Awaitable[dict[str, Any]]]


@dataclass(frozen=True, slots=True)
class Rule:
    goes_when: str
    along: Mapping[str, str] = field(default_factory=dict)
    """The rows of other tables that go with it, by their column that holds its `key`."""
    key: str = "ctid"
    lookup: Lookup | None = None
    """Finds, once for the whole table, what would be too dear to find for each batch."""


def _queued(row: str) -> str:
    return f"EXISTS (SELECT FROM tasks WHERE id = {row})"


def _open(row: str) -> str:
    """It is pending, or on the failed list from where a retry can bring it back."""
    return f"({_queued(row)} OR EXISTS (SELECT FROM failures WHERE id = {row}))"


_ACTIVE = f"r.status IN {ACTIVE}"
_MAY_GO_ON = f"({_ACTIVE} OR r.status = 'failed' AND {_open('r.id')})"

MAY_BE_MATCHED = "coalesce(t.time >= CAST(CAST(:wanted AS jsonb) ->> t.type AS timestamptz), false)"
"""A run may still match the event `t`. `:wanted` comes from `wanted_events`."""

_OLDEST_RUNS = text(
    f"SELECT version, flow, min(since) FROM runs r WHERE {_MAY_GO_ON} GROUP BY 1, 2"
)
_OLDEST_VERSION = text(f"""
    SELECT least((SELECT max(id) FROM versions), min(version)) FROM runs r WHERE {_MAY_GO_ON}
""")
_NOTE_OPEN_EVENTS = text(f"""
    INSERT INTO open_events SELECT event_id FROM (
        SELECT event_id FROM tasks UNION SELECT event_id FROM failures
        UNION SELECT event_id FROM runs r WHERE {_MAY_GO_ON}) AS work
    WHERE (SELECT min(at) FROM (SELECT at FROM trace WHERE event_id = work.event_id OFFSET 0) AS e)
        < :now - :trace
""")


async def wanted_events(tx: Tx, catalog: Catalog, *_: object) -> dict[str, Any]:
    """For each type that some run may still match, the earliest time that would count."""
    wanted: dict[str, datetime] = {}
    for version, name, since in (await tx.execute(_OLDEST_RUNS)).all():
        flow = (await catalog.project(tx, version)).flows.get(name)
        for shape in flow.shapes if flow else ():
            wanted[shape.type] = min(since, wanted.get(shape.type, since))
    return {"wanted": dump_json(wanted)}


async def _oldest_version(tx: Tx, *_: object) -> dict[str, Any]:
    return {"oldest_version": await tx.scalar(_OLDEST_VERSION)}


async def _live_expiries(tx: Tx, catalog: Catalog, *_: object) -> dict[str, Any]:
    project = await catalog.project(tx, None)
    return {"expiries": [project.renames.stored_as("expiry", name) for name in project.expiries]}


async def _note_open_events(tx: Tx, _: Catalog, periods: Mapping[str, Any]) -> dict[str, Any]:
    # The hot tables have no index by event, so the few events that matter are set apart.
    await tx.execute(text("DELETE FROM open_events"))
    await tx.execute(_NOTE_OPEN_EVENTS, periods)
    return {}


# A day more than the records that are accepted, since a producer's clock may be ahead.
RECEIPTS = receipts.RETENTION + timedelta(days=1)
_MONITORING = f"interval '{monitoring.RETENTION.days} days'"

# In the order in which they are applied: what goes from one table may free rows in the next.
RULES = {
    "failures": Rule("""
        t.failed_at < :now - :failed
        AND NOT (t.kind = 'run' AND EXISTS (SELECT FROM runs WHERE id = t.id))
    """),
    "runs": Rule(
        f"""
        t.status IN ('completed', 'cancelled', 'failed')
        AND t.finished_at < :now - coalesce(
            (SELECT retention FROM flow_settings
             WHERE flow = coalesce(CAST(:stored_as AS jsonb) ->> t.flow, t.flow)),
            make_interval(secs => CAST(CAST(:flows AS jsonb) ->> t.flow AS float)),
            CASE t.mode WHEN 'manual' THEN :manual_runs WHEN 'test' THEN :test_runs ELSE :runs END)
        AND NOT {_queued("t.id")}
        AND NOT EXISTS (SELECT FROM runs r WHERE r.id = t.parent_id AND {_MAY_GO_ON})
        AND NOT EXISTS (
            SELECT FROM runs r WHERE r.parent_id = t.id AND ({_ACTIVE} OR {_queued("r.id")}))
        """,
        along={"run_log": "run_id", "signals": "run_id", "waits": "run_id", "failures": "id"},
        key="id",
    ),
    "unique_runs": Rule("NOT EXISTS (SELECT FROM runs WHERE id = t.run_id)"),
    "run_counts": Rule("t.updated_at < :now - :receipts"),
    "run_log": Rule(f"""
        t.at < :now - :step_logs
        AND NOT EXISTS (SELECT FROM runs r WHERE r.id = t.run_id AND {_ACTIVE})
    """),
    "signals": Rule(f"""
        t.due_at = 'infinity'
        AND NOT EXISTS (SELECT FROM runs r WHERE r.id = t.run_id AND {_MAY_GO_ON})
    """),
    "events": Rule(
        f"""
        t.stored_at < :now - :events
        AND t.type <> ALL(CAST(:keep_events AS text[])) AND NOT {MAY_BE_MATCHED}
        """,
        along={"event_keys": "event"},
        key="key",
        lookup=wanted_events,
    ),
    "shapes": Rule("t.version < :oldest_version", lookup=_oldest_version),
    "deliveries": Rule(f"""
        t.updated_at < :now - :deliveries AND t.state <> 'pending' AND NOT {_open("t.id")}
    """),
    "messages": Rule(f"""
        t.updated_at < :now - :messages AND NOT {_open("t.id")}
        AND NOT EXISTS (SELECT FROM questions WHERE id = t.id)
    """),
    "conversation_runs": Rule(
        f"NOT EXISTS (SELECT FROM runs r WHERE r.id = t.run_id AND {_MAY_GO_ON})"
    ),
    "trace": Rule(
        """
        t.at < :now - :trace AND NOT EXISTS (SELECT FROM open_events WHERE event_id = t.event_id)
        """,
        lookup=_note_open_events,
    ),
    "jobs": Rule(f"t.ended_at < :now - :jobs AND NOT {_open('t.id')}"),
    "firings": Rule("""
        t.last_at < :now - :trace
        AND EXISTS (SELECT FROM firings WHERE schedule = t.schedule AND first_at > t.first_at)
    """),
    "tracked": Rule(
        """
        t.seen_at < :now - :receipts AND (t.cancelled OR t.expires_at < :now - :receipts
            AND (t.stage < interval '0' OR t.expiry <> ALL(CAST(:expiries AS text[]))))
        """,
        lookup=_live_expiries,
    ),
    "delay_keys": Rule(f"NOT {_open('t.task')}"),
    # A message may wait for a few days, and then be retried for as long as it is listed.
    "cancels": Rule("""
        t.stored_at < :now - greatest(:receipts, :failed + interval '7 days')
        AND NOT EXISTS (SELECT FROM delay_keys WHERE key = t.key)
    """),
    "throttles": Rule("t.kept_until < :now"),
    "digests": Rule(f"NOT {_open('t.id')}"),
    "digest_entries": Rule(f"NOT {_open('t.digest')}"),
    "memberships": Rule("NOT t.subscribed AND t.at < :now - :receipts"),
    "forgotten_choices": Rule("t.at < :now - :receipts"),
    "fanouts": Rule(f"""
        t.updated_at < :now - greatest(:receipts, :trace) AND NOT {_open("t.task")}
    """),
    "receipts": Rule("t.at < :now - :receipts"),
    "heartbeats": Rule(f"t.seen_at < :now - {_MONITORING}"),
    "queue_minutes": Rule(f"t.minute < :now - {_MONITORING}"),
    "audit": Rule("t.at < :now - :audit"),
    "action_replies": Rule("t.at < :now - interval '1 day'"),
}

NOT_PRUNED = {
    "clear_orders": "the whatsapp service drops each within an hour",
    "tasks": "a task goes when it is done, or expires into the failed list",
    "parcels": "one goes with the last task or failure that shares it",
    "digest_events": "one goes with the last digest, task or failure that needs it",
    "digest_messages": "one goes with its task or failure",
    "lanes": "at most one row for each destination",
    "breakers": "at most one row for each consumer and lane",
    "lags": "one row for each group and topic",
    "positions": "one row for each group and partition",
    "installation": "one row",
    "ticks": "one row",
    "prunes": "one row",
    "open_events": "each prune writes it anew",
    "flow_settings": "at most one row for each flow",
    "schedules": "one row for each schedule that was ever defined, so that its pause stays",
    "limits": "one row for each destination with a rate",
    "questions": "one goes when it is answered, withdrawn or out of time",
    "conversations": "grows by one row for each person with a phone",
    "conversation_aliases": "grows by a few rows for each conversation",
    "suppressions": "grows by one row for each address that opted out",
    "versions": "grows with each apply that changes something",
    "notifications": "grows: an inbox item stays until its recipient deletes it",
    "erasures": "grows by a few hashes for each erased recipient, which must outlast any old event",
    "scrubs": "one goes when its pass ends",
    "imported": "grows by one id for each imported inbox item",
    "recipients": "grows by one row for each recipient",
    "preferences": "grows by one row for each choice of a recipient",
}
