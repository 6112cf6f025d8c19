"""The state of each message to each recipient. A delivery and its task share an id."""

from collections.abc import Sequence

from sqlalchemy import text

from recado.rules import sequels
from recado.rules.delivery import Acceptance, NewDelivery, state_after
from recado.rules.outcomes import Done
from recado.store import tasks
from recado.store.sql import Tx, over_rows
from recado.store.tasks import Settled

_SAVE = text("""
    INSERT INTO deliveries
        (id, event_id, source, notification, channel, recipient_id, address, state, reason, sequel)
    SELECT * FROM json_to_recordset(:rows) AS r(
        id uuid, event_id text, source text, notification text, channel text, recipient_id text,
        address text, state text, reason text, sequel json)
    ON CONFLICT (id) DO UPDATE
    SET state = excluded.state, reason = excluded.reason, updated_at = now()
""")
# The array makes it look each row up: the join alone would scan a table of some thousands.
_SETTLE = text("""
    WITH r AS (
        SELECT * FROM json_to_recordset(:rows)
            AS r(id uuid, state text, reason text, address text, provider_id text)),
    changed AS (
        UPDATE deliveries d
        SET state = r.state, reason = r.reason, updated_at = now(),
            address = coalesce(r.address, d.address),
            provider_id = coalesce(r.provider_id, d.provider_id)
        FROM r WHERE d.id = r.id AND d.id = ANY(ARRAY(SELECT id FROM r)) RETURNING d.*)
    SELECT * FROM changed WHERE sequel IS NOT NULL
""")
_KEEP_SEQUELS = text("""
    UPDATE deliveries d SET sequel = r.sequel
    FROM json_to_recordset(:rows) AS r(id uuid, sequel json) WHERE d.id = r.id
""")


async def save(tx: Tx, deliveries: Sequence[NewDelivery]) -> None:
    await over_rows(tx, _SAVE, deliveries)


async def update(tx: Tx, rows: Sequence[object]) -> None:
    """Each row has `id`, `state` and `reason`, and perhaps `address` and `provider_id`.

    Outcomes are published, and fallbacks woken, in the same transaction.
    """
    events, remaining, fallbacks = [], [], []
    for row in await over_rows(tx, _SETTLE, rows):
        due, rest = sequels.follow(row._asdict(), row.sequel, row.updated_at)
        if due:
            events += due
            remaining.append({"id": row.id, "sequel": rest})
        if "fallback" in rest and sequels.settles_fallback(row.channel, row.state):
            fallbacks.append(rest["fallback"])
    await over_rows(tx, _KEEP_SEQUELS, remaining)
    await tasks.add(tx, events)
    await tasks.hasten(tx, fallbacks)


async def settle(tx: Tx, attempts: Sequence[Settled]) -> None:
    """Bring deliveries up to date with the attempts at their tasks."""
    rows = []
    for attempt in attempts:
        outcome = attempt.outcome
        state = state_after(outcome, attempt.verdict)
        row = {"id": attempt.task.id, "state": state, "reason": attempt.reason}
        if isinstance(outcome, Done) and isinstance(outcome.result, Acceptance):
            row |= {"address": outcome.result.address, "provider_id": outcome.result.provider_id}
        rows.append(row)
    await update(tx, rows)
