"""The events that digests share: each is stored once, and kept while anything needs it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import text

from recado.messages.ids import derive
from recado.messages.text import dump_json
from recado.rules.secret_copies import mark_shared
from recado.rules.tasks import NewTask
from recado.runtime.budget import Budget
from recado.store.sql import Tx, over_ids, over_rows
from recado.store.tasks import Task
from recado_notifier.rules.digest import summed_up

_MOST_COPIED = 2000
"""The characters that an event's copies in its entries may come to."""

# Both lock the row, so that no sweep takes it before the entries are committed.
_HOLD = text("SELECT id FROM digest_events WHERE id = ANY(:ids) FOR KEY SHARE")
_ADD = text("""
    INSERT INTO digest_events (id, payload)
    SELECT * FROM json_to_recordset(:rows) AS r(id uuid, payload json)
    ON CONFLICT (id) DO UPDATE SET id = excluded.id
""")
# An erasure rewrites the row, which changes its `xmin`.
_LOAD = text("""
    SELECT id, CAST(e.xmin AS text),
           CASE WHEN CAST(e.xmin AS text) IS DISTINCT FROM known THEN payload END
    FROM json_to_recordset(:rows) AS r(id uuid, known text) JOIN digest_events e USING (id)
""")
_KEEP = text("""
    INSERT INTO digest_messages (task, events)
    SELECT * FROM json_to_recordset(:rows) AS r(task uuid, events json)
    ON CONFLICT (task) DO UPDATE SET events = excluded.events
""")
_FORGET_MESSAGES = text("""
    DELETE FROM digest_messages WHERE task IN (
        SELECT task FROM digest_messages m
        WHERE NOT EXISTS (SELECT FROM tasks WHERE id = m.task)
          AND NOT EXISTS (SELECT FROM failures WHERE id = m.task)
        FOR UPDATE SKIP LOCKED)
""")
_UNNEEDED = """
    NOT EXISTS (SELECT FROM digest_entries WHERE event = e.id)
    AND NOT EXISTS (
        SELECT FROM (SELECT json_array_elements_text(events) AS id FROM digest_messages) AS needed
        WHERE CAST(needed.id AS uuid) = e.id)
"""
_LOCK_UNNEEDED = text(f"SELECT id FROM digest_events e WHERE {_UNNEEDED} FOR UPDATE SKIP LOCKED")
# A statement of its own, to see the entries that were committed while the first one ran.
_DELETE_UNNEEDED = text(f"DELETE FROM digest_events e WHERE id = ANY(:ids) AND {_UNNEEDED}")


async def store_apart(tx: Tx, entries: Sequence[dict[str, Any]]) -> None:
    """Give each new entry its event's size, and a reference in place of a large or common event."""
    by_event = defaultdict(list)
    for entry in entries:
        by_event[entry.pop("event_key")].append(entry)
    apart = {}
    for key, theirs in by_event.items():
        event = theirs[0]["payload"]["event"]
        size = len(dump_json(event))
        id_ = derive(*key) if size * len(theirs) > _MOST_COPIED else None
        for entry in theirs:
            entry["size"], entry["event"] = size, id_
            if id_:
                apart[id_] = entry["payload"].pop("event")
    stored = {row.id for row in await over_ids(tx, _HOLD, list(apart))}
    await over_rows(
        tx, _ADD, [{"id": i, "payload": apart[i]} for i in sorted(apart.keys() - stored)]
    )


async def keep_for(tx: Tx, work: Sequence[NewTask]) -> None:
    """Keep the events that these tasks and failures refer to, for as long as they are open."""
    rows = [
        {"task": task["id"], "events": list(contents["stored"])}
        for task in work
        if (contents := task.get("shared", {}).get("digest_of"))
    ]
    await over_rows(tx, _KEEP, rows)


async def sweep(tx: Tx) -> None:
    await tx.execute(_FORGET_MESSAGES)
    await over_ids(tx, _DELETE_UNNEEDED, list(await tx.scalars(_LOCK_UNNEEDED)))


class SharedEvents:
    """One lane's loader. It remembers what its last batch needed, as the next one likely will."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, dict[str, Any]]] = {}

    async def load(
        self, tx: Tx, sizes: Mapping[str, int], budget: Budget
    ) -> dict[str, dict[str, Any]]:
        budget.spend(size=sum(sizes.values()))
        last = self._last
        wanted = [{"id": id_, "known": last[id_][0] if id_ in last else None} for id_ in sizes]
        loaded = {}
        for id_, version, event in await over_rows(tx, _LOAD, wanted):
            loaded[id_] = (version, event) if event else last[id_]
            mark_shared(loaded[id_][1])
        self._last = loaded
        return {id_: event for id_, (_, event) in loaded.items()}

    async def open(self, tx: Tx, claimed: Sequence[Task]) -> None:
        """Leave in each task's payload its whole event, whose secrets are looked for only once."""
        digests = [task for task in claimed if "digest_of" in task.payload]
        sizes = {i: n for task in digests for i, n in task.payload["digest_of"]["stored"].items()}
        loaded = await self.load(tx, sizes, Budget(len(claimed)))
        for task in digests:
            task.payload["event"] = summed_up(task.payload["digest_of"], loaded).as_json()
        for task in claimed:
            if task.parcel:
                mark_shared(task.payload["event"])
