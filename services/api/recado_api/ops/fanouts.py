"""How far notifications have come through their audiences, and stopping them."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import text

from recado.messages.text import dump_json, storable
from recado.rules.cancels import of_fanout
from recado.store import audit, cancels, parcels, trace
from recado.store.audiences import FanoutIdentity
from recado.store.sql import Tx
from recado_api.ops.choosing import NotFound, id_range

_FANOUTS = """
    SELECT id, audience, notification, event_id, source,
           CASE WHEN state = 'running' AND NOT EXISTS (SELECT FROM tasks WHERE id = f.task)
                THEN 'failed' ELSE state END,
           total, reached, coalesce(outcomes, '{}'),
           (SELECT count(*) FROM tasks WHERE parcel = f.id AND kind = 'delivery'),
           created_at, updated_at
    FROM fanouts f
"""
_RECENT = text(f"""{_FANOUTS}
    WHERE audience = coalesce(:audience, audience)
    ORDER BY state <> 'running', created_at DESC LIMIT :most
""")
_BY_ID = text(f"{_FANOUTS} WHERE id BETWEEN :low AND :high LIMIT 2")
_BY_EVENT = text(f"{_FANOUTS} WHERE event_id = :event ORDER BY created_at, id")
_STOP = text("UPDATE fanouts SET updated_at = clock_timestamp() WHERE id = :id")
# A statement of its own, to see the chunk that the first one waited for. What is out of its reach,
# such as an event in a digest, finds the stored cancel before it leaves.
_WITHDRAW = text("""
    WITH unsent AS (
        DELETE FROM tasks t USING fanouts f
        WHERE f.id = :id AND t.lease IS NULL AND (t.event_id, t.source) = (f.event_id, f.source)
          AND t.about ->> 'notification' = f.notification
          AND t.lane <> 'outbox' AND t.payload -> 'digest' IS NULL
          AND (t.parcel = f.id OR t.about ->> 'to' IN (
              SELECT recipient_id FROM memberships WHERE audience = f.audience
              EXCEPT SELECT json_array_elements_text(f.left_out)))
        RETURNING t.id, t.id = f.task AS turn),
    unlisted AS (DELETE FROM failures WHERE id = (SELECT task FROM fanouts WHERE id = :id)),
    unsaid AS (
        UPDATE messages SET state = 'skipped', reason = :reason, updated_at = now()
        WHERE id IN (SELECT id FROM unsent)),
    closed AS (
        UPDATE deliveries SET state = 'skipped', reason = :reason, updated_at = now()
        WHERE id IN (SELECT id FROM unsent))
    SELECT count(*) FROM unsent WHERE NOT turn
""")
_ANY_UNSENT = text("""
    SELECT EXISTS (
        SELECT FROM deliveries WHERE (event_id, source, notification) = (:event, :source, :name)
          AND state IN ('pending', 'failed'))
    OR EXISTS (SELECT FROM digest_entries WHERE (event_id, source) = (:event, :source))
""")
_CANCELLED = text("UPDATE fanouts SET state = 'cancelled', outcomes = :outcomes WHERE id = :id")


@dataclass(slots=True)
class Fanout(FanoutIdentity):
    state: str
    """`running`, `done`, `cancelled`, or `failed` while its task is in the failed list."""
    total: int | None
    reached: int
    """The members that it has gone through."""
    outcomes: dict[str, int]
    """What was planned for them, such as `mail queued`."""
    unsent: int
    created_at: datetime
    updated_at: datetime

    @property
    def progress(self) -> str:
        if self.total is None:
            return "no members reached yet"
        if self.total == 0:
            return "the audience has no members"
        words = [f"{self.reached:,} of {max(self.total, self.reached):,} members"]
        words += [f"{count:,} {what}" for what, count in sorted(self.outcomes.items())]
        return ", ".join(words + ([f"{self.unsent:,} still to send"] if self.unsent else []))


async def recent(tx: Tx, audience: str | None, most: int) -> list[Fanout]:
    """Running ones first, and then the newest."""
    rows = await tx.execute(_RECENT, {"audience": audience and storable(audience), "most": most})
    return [Fanout(*row) for row in rows]


async def of_event(tx: Tx, event_id: str) -> list[Fanout]:
    return [Fanout(*row) for row in await tx.execute(_BY_EVENT, {"event": event_id})]


async def show(tx: Tx, given: str) -> Fanout:
    """A unique start of the id is enough."""
    ids = id_range(given)
    rows = (await tx.execute(_BY_ID, ids)).all() if ids else []
    if len(rows) != 1:
        raise NotFound(f"{storable(given)!r} names {'several fan-outs' if rows else 'no fan-out'}")
    return Fanout(*rows[0])


async def cancel(tx: Tx, actor: str, given: str) -> Fanout:
    """Reach nobody else, and stop every message of it that has not left."""
    await tx.execute(_STOP, {"id": (await show(tx, given)).id})
    fanout = await show(tx, given)
    stop = of_fanout(fanout.id, fanout.updated_at)
    withdrawn = await tx.scalar(_WITHDRAW, {"id": fanout.id, "reason": stop.reason})
    await cancels.add(tx, [stop])
    whose = {"event": fanout.event_id, "source": fanout.source, "name": fanout.notification}
    finished = fanout.state == "done" and not await tx.scalar(_ANY_UNSENT, whose)
    if not withdrawn and (finished or fanout.state == "cancelled"):
        return fanout
    outcomes = fanout.outcomes | {"withdrawn": fanout.outcomes.get("withdrawn", 0) + withdrawn}
    await tx.execute(_CANCELLED, {"id": fanout.id, "outcomes": dump_json(outcomes)})
    await parcels.sweep(tx)
    notes = [{"what": "stopped", "by": actor, **fanout.about}]
    entry: trace.Entry = {"event_id": fanout.event_id, "source": fanout.source, "notes": notes}
    await trace.append(tx, "api", [entry])
    await audit.record(tx, actor, "fanout.cancel", id=fanout.id, withdrawn=withdrawn)
    return await show(tx, fanout.id)
