"""The SQL of fan-outs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from sqlalchemy import text

from recado.messages.cancels import CancelOn
from recado.messages.ids import derive
from recado.messages.text import dump_json
from recado.rules.cancels import extended
from recado.rules.delivery import HISTORIC
from recado.rules.tasks import PRIORITIES, NewTask
from recado.store import tasks
from recado.store.audiences import FANOUT_LANE, FanoutIdentity
from recado.store.sql import Tx, over_rows
from recado_notifier.rules.notices import Notice
from recado_notifier.rules.pieces import Piece

_START = text("""
    WITH r AS (
        SELECT * FROM json_to_recordset(:rows) AS r(
            id uuid, audience text, notification text, event_id text, source text, left_out json,
            task uuid, payload json)),
    new AS (
        INSERT INTO fanouts (id, audience, notification, event_id, source, left_out, task)
        SELECT id, audience, notification, event_id, source, left_out, task FROM r
        ON CONFLICT DO NOTHING RETURNING id)
    INSERT INTO parcels SELECT id, payload FROM r JOIN new USING (id)
    ON CONFLICT (id) DO UPDATE SET payload = excluded.payload RETURNING id
""")
_LOCK = text("""
    SELECT id, audience, notification, event_id, source, left_out, task, state, cursor, total,
           reached, coalesce(outcomes, '{}')
    FROM fanouts WHERE id = :id AND state = 'running' FOR UPDATE
""")
_SAVE = text("""
    UPDATE fanouts SET state = :state, cursor = :cursor, total = :total, reached = :reached,
        outcomes = :outcomes, task = :task, updated_at = clock_timestamp()
    WHERE id = :id
""")
_BACKLOG = text(f"""
    SELECT count(*) FROM (
        SELECT FROM tasks
        WHERE lane = ANY(CAST(:lanes AS text[])) AND priority = {PRIORITIES["low"]}
          AND due_at <= now() LIMIT :most) AS due
""")


@dataclass(slots=True)
class Fanout(FanoutIdentity):
    left_out: Sequence[str]
    """Those whom `to` has told, and those in `except`."""
    task: str | None
    state: str = "running"
    cursor: str = ""
    total: int | None = None
    reached: int = 0
    outcomes: Mapping[str, int] | None = None

    def next_task(self, due_at: datetime | None = None, pieces: Sequence[Piece] = ()) -> NewTask:
        """Under a new id each time, so that settling one turn can't end the next.

        `pieces` has the members of the last chunk that its turn had no room for.
        """
        self.task = str(uuid4())
        return {
            "id": self.task,
            "kind": "notification",
            "lane": FANOUT_LANE,
            "payload": {"pieces": pieces} if pieces else {},
            "parcel": self.id,
            "due_at": due_at,
            "event_id": self.event_id,
            "source": self.source,
            "about": self.about,
        }


async def start(tx: Tx, notices: Sequence[Notice], *, shadow: bool) -> None:
    """Start a fan-out for each notice with an audience, unless it has had one."""
    rows, firsts = [], {}
    for notice in notices:
        if notice.audience is None:
            continue
        if notice.historic or notice.cancelled:
            notice.note("skipped", notice.cancelled or HISTORIC)
            continue
        name, event, left_out = notice.notification.name, notice.event, notice.left_out
        id_ = derive(notice.key, notice.notification.stored_as, "fan-out")
        fanout = Fanout(id_, notice.audience, name, event.id, event.source, left_out, None)
        firsts[id_] = fanout.next_task(), notice
        payload = {"event": notice.scope.names["event"], "notification": name, "shadow": shadow}
        payload["cancel_on"] = extended(notice.cancellable, CancelOn(keys=[id_]))
        row = {"id": id_, "event_id": event.id, "source": event.source, "left_out": left_out}
        rows.append({**row, **fanout.about, "task": fanout.task, "payload": payload})
    started = [firsts[row.id] for row in await over_rows(tx, _START, rows)]
    for task, notice in started:
        notice.notes.append({"what": "fan-out started", **task["about"]})
    if started:
        await tasks.add(tx, [task for task, _ in started])


async def lock(tx: Tx, fanout_id: str | None) -> Fanout | None:
    """None unless it is running."""
    row = (await tx.execute(_LOCK, {"id": fanout_id})).first()
    return Fanout(*row) if row else None


async def save(tx: Tx, fanout: Fanout) -> None:
    names = ("id", "state", "cursor", "total", "reached", "task")
    values = {name: getattr(fanout, name) for name in names}
    await tx.execute(_SAVE, {**values, "outcomes": dump_json(fanout.outcomes)})


async def backlog(tx: Tx, lanes: Collection[str], most: int) -> int:
    """How much bulk work is due in these lanes, counting no further than `most`."""
    return int(await tx.scalar(_BACKLOG, {"lanes": list(lanes), "most": most})) if lanes else 0
