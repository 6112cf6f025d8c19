"""Erasing recipients. The tombstones and a first removal commit at once, and lanes do the rest.

Nothing here locks a table. A transaction that read the tombstones before the erasure committed may
still write about the person: senders look at the tombstones again, and the erasure's task waits
for such transactions to end before it removes and scrubs for the last time.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import text

from recado.definitions import Project
from recado.rules.erasure import ERASURE, Erasure, Person, scrub, suspects, tombstone
from recado.rules.phones import UNRESOLVED, known_phone
from recado.rules.tasks import NewTask
from recado.store import audit, recipients, removals, tasks
from recado.store.sql import Tx, over_rows

LANE = "removals"
PREVIOUS_LANE = "erasures"
"""Where the previous release left its tasks. It would do only a part of one of ours."""

_IDS = "ANY(ARRAY(SELECT json_array_elements_text(:rows)))"
_NOW = text("SELECT now(), clock_timestamp()")
_WRITE_TOMBSTONES = text("""
    INSERT INTO erasures AS old (key, at, unfinished)
    SELECT *, :unfinished FROM json_to_recordset(:rows) AS r(key uuid, at timestamptz)
    ON CONFLICT (key) DO UPDATE SET at = excluded.at, unfinished = :unfinished, back_at = NULL
    WHERE old.at < excluded.at RETURNING key
""")
_BACK = text(f"SELECT id FROM recipients WHERE id = {_IDS}")
_FORGET = text(f"""
    DELETE FROM recipients
    WHERE id = ANY(ARRAY(SELECT id FROM recipients WHERE id = {_IDS} ORDER BY id FOR UPDATE))
    RETURNING *
""")
_CONVERSATIONS = text(f"""
    SELECT alias, c.* FROM conversation_aliases, LATERAL (
        SELECT id, phone, wa_id, user_id FROM conversations
        WHERE id = conversation_id OR merged_into = conversation_id OFFSET 0) AS c
    WHERE alias = {_IDS}
""")


@dataclass(frozen=True, slots=True)
class Request:
    recipient_id: str
    actor: str
    at: datetime | None = None
    """The time of the event that asks for it."""


@dataclass(frozen=True, slots=True)
class Erased:
    removed: dict[str, int]
    """Rows by table that went at once. Beyond 10,000 of a table, the notifier removes the rest."""
    warning: str | None = None
    """What may remain, and how to erase that too."""


async def erase(tx: Tx, project: Project, requests: Sequence[Request]) -> list[Erased | None]:
    """What went for each. None, and no change, where an erasure as late has been done."""
    began, now = (await tx.execute(_NOW)).one()
    times = [request.at or now for request in requests]
    latest = {requests[n].recipient_id: n for n in sorted(range(len(times)), key=times.__getitem__)}
    new = await _write_tombstones(
        tx, ((id_, times[n]) for id_, n in latest.items()), unfinished=True
    )
    known = {row.id: row._asdict() for row in await over_rows(tx, _FORGET, sorted(new))}
    aliases = {id_: known_phone(details, project.app) for id_, details in known.items()}
    conversations = defaultdict(list)
    for alias, *row in await over_rows(tx, _CONVERSATIONS, list(filter(None, aliases.values()))):
        conversations[alias].append(row)
    erasures = []
    for id_ in sorted(new):
        details, alias = known.get(id_, {}), aliases.get(id_)
        spellings = {details.get("email"), details.get("phone"), alias}
        spellings.update(each for row in conversations[alias] for each in row[1:])
        person = Person(id_, details.get("name"), sorted(filter(None, spellings)))
        theirs = [row[0] for row in conversations[alias]]
        erasures.append(Erasure(person, began, times[latest[id_]], theirs, removes=True))
    removed = await removals.remove(tx, erasures, first=True)
    await _write_tombstones(tx, ((mark, e.at) for e in erasures for mark in e.person.marks))
    await finish_later(tx, erasures)
    results: list[Erased | None] = [None] * len(requests)
    entries = []
    for erasure, counts in zip(erasures, removed.counts, strict=True):
        id_ = erasure.person.id
        counts["recipients"] = int(id_ in known)
        unresolved = id_ in known and known[id_]["phone"] and not aliases[id_]
        rows, missed = dict(+counts), {"warning": UNRESOLVED} if unresolved else {}
        results[latest[id_]] = Erased(rows, **missed)
        detail = {"tombstone": tombstone(id_), "removed": rows, **missed}
        entries.append((requests[latest[id_]].actor, detail))
    await audit.record_each(tx, "recipient.erase", entries)
    return results


async def erase_details(tx: Tx, people: Sequence[tuple[Person, datetime]]) -> None:
    """Extend erasures of those times to the details in late events, if they were unknown then."""
    new = await _write_tombstones(tx, ((m, at) for each, at in people for m in each.marks))
    unknown = [(person, at) for person, at in people if person.marks & new]
    back = {row.id for row in await over_rows(tx, _BACK, [person.id for person, _ in unknown])}
    await finish_later(tx, [Erasure(each, at, at) for each, at in unknown if each.id not in back])


async def finish_later(tx: Tx, erasures: Sequence[Erasure]) -> None:
    queued: list[NewTask] = [
        {"id": str(uuid4()), "kind": "message", "lane": LANE, "payload": ERASURE.dump_python(each)}
        for each in erasures
    ]
    await tasks.add(tx, queued)


async def without_erased(tx: Tx, dated: Sequence[tuple[Any, datetime]]) -> list[Any]:
    """Each value, scrubbed of those who were erased since its time.

    Values newer than every erasure aren't looked into. An erasure that this doesn't see
    waits for the transaction to end, and then scrubs what it stored.
    """
    latest = await recipients.last_erasure(tx) if dated else None
    values = [value for value, _ in dated]
    if latest is None:
        return values
    old = {n: dict(suspects(value)) for n, (value, time) in enumerate(dated) if time <= latest}
    marks = {mark for found in old.values() for mark in found}
    erased = await recipients.erased_at(tx, marks, min(time for _, time in dated))
    for n, found in old.items():
        # Names first: one is known by its id, which an address in its place would take away.
        for mark in sorted(found.keys() & erased.keys(), reverse=True):
            if dated[n][1] <= erased[mark]:
                values[n] = scrub(values[n], found[mark])
    return values


async def _write_tombstones(
    tx: Tx, dated: Iterable[tuple[str, datetime]], *, unfinished: bool = False
) -> set[str]:
    """Those of the ids and marks that lacked a tombstone as late. Rows are locked in key order."""
    latest = dict(sorted(dated, key=lambda each: each[1]))
    by_key = {tombstone(mark): mark for mark in latest}
    rows = [{"key": key, "at": latest[by_key[key]]} for key in sorted(by_key)]
    written = await over_rows(tx, _WRITE_TOMBSTONES, rows, unfinished=unfinished)
    return {by_key[row.key] for row in written}
