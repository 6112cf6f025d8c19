"""Erasing a recipient: at once from all that could reach them, and then from the history."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import text

from recado.definitions import Project
from recado.messages.text import dump_json
from recado.rules.consent import ADDRESS, mailbox
from recado.rules.erasure import REASON, Person, scrub, suspects, tombstone
from recado.rules.phones import UNRESOLVED, known_phone
from recado.rules.runs import Signal
from recado.store import audit, parcels, recipients, signals, tasks
from recado.store.sql import Tx, over_ids, over_rows

LANE = "erasures"

# Planning reads this table first, so the lock waits for plans under way and holds off new ones.
_TAKE_TURN = text("LOCK TABLE erasures IN ACCESS EXCLUSIVE MODE")
_ENTOMB = text("""
    INSERT INTO erasures AS old VALUES (:key, :at)
    ON CONFLICT (key) DO UPDATE SET at = :at WHERE old.at < :at RETURNING true
""")
_IS_BACK = text("SELECT true FROM recipients WHERE id = :id")
_FORGET = text("DELETE FROM recipients WHERE id = :id RETURNING *")
_CONVERSATIONS = text("""
    WITH own AS (SELECT conversation_id AS id FROM conversation_aliases WHERE alias = :alias)
    SELECT id, phone, wa_id, user_id FROM conversations
    WHERE id IN (SELECT id FROM own) OR merged_into IN (SELECT id FROM own)
""")
_THEIRS = "ANY(CAST(:conversations AS uuid[]))"
_RUNS = text(f"""
    SELECT run_id FROM questions WHERE conversation_id = {_THEIRS}
    UNION SELECT id FROM runs
    WHERE id IN (SELECT run_id FROM conversation_runs WHERE conversation_id = {_THEIRS})
      AND finished_at IS NULL
""")
_FOR_THEM = f"""
    payload -> 'recipient' ->> 'id' = :id OR about ->> 'to' = ANY(CAST(:labels AS text[]))
    OR payload ->> 'recipient_id' = :id
    OR payload -> 'value' ->> 'to' = ANY(CAST(:addresses AS text[]))
    OR id IN (SELECT id FROM messages WHERE conversation_id = {_THEIRS})
"""
_WITHDRAW = text(f"""
    WITH pending AS (DELETE FROM tasks WHERE {_FOR_THEM} RETURNING id, payload),
    failed AS (DELETE FROM failures WHERE {_FOR_THEM} RETURNING id),
    undigested AS (DELETE FROM digests WHERE id IN (SELECT id FROM pending)),
    closed AS (
        UPDATE deliveries SET state = 'skipped', reason = :reason, updated_at = now()
        WHERE id IN (SELECT id FROM pending) AND state = 'pending')
    SELECT coalesce(payload -> 'step', payload -> 'value' -> 'step') ->> 'run' FROM pending
    UNION ALL SELECT NULL FROM failed
""")
_ROWS = {
    "notifications": "recipient_id = :id",
    "preferences": "recipient_id = ANY(CAST(:holders AS text[]))",
    "forgotten_choices": "recipient_id = ANY(CAST(:holders AS text[]))",
    "memberships": "recipient_id = :id",
    "digests": "id IN (SELECT digest FROM digest_entries WHERE recipient_id = :id)",
    "digest_entries": "recipient_id = :id",
    "messages": f"conversation_id = {_THEIRS}",
    "questions": f"conversation_id = {_THEIRS}",
    "conversation_runs": f"conversation_id = {_THEIRS}",
    "conversation_aliases": f"conversation_id = {_THEIRS}",
    "conversations": f"id = {_THEIRS}",
}
_UNADDRESS = text("""
    WITH theirs AS (
        SELECT id, address FROM deliveries
        WHERE created_at <= :until AND (recipient_id = :id
            OR recipient_id IS NULL AND lower(address) = ANY(CAST(:addresses AS text[]))))
    UPDATE deliveries d SET recipient_id = NULL, address = NULL, provider_id = NULL
    FROM theirs WHERE d.id = theirs.id RETURNING theirs.address
""")

# Where other people's work, or the history, may quote them: each table's columns.
_OPEN_WORK = {
    "tasks": ("payload", "reason"),
    "failures": ("payload", "reason"),
    "parcels": ("payload",),
    "digest_entries": ("payload",),
    "digest_events": ("payload",),
}
# With the column that tells what came before the erasure.
_HISTORY = {
    "events": ("time", ("body", "clear")),
    "runs": ("created_at", ("trigger", "state", "reason")),
    "run_log": ("at", ("entries",)),
    "signals": ("due_at", ("value",)),
    "tracked": ("seen_at", ("data", "start_data")),
    "deliveries": ("created_at", ("reason",)),
    "trace": ("at", ("notes",)),
    "audit": ("at", ("detail",)),
}
_REWRITTEN_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Erased:
    removed: dict[str, int]
    """Rows, by table."""
    warning: str | None = None
    """What may remain, and how to erase that too."""


async def erase(
    tx: Tx, project: Project, actor: str, recipient_id: str, at: datetime | None = None
) -> Erased | None:
    """What went. None, and no change, if an erasure as late has been done.

    Call it before anything else in the transaction reads the tombstones.
    """
    await tx.execute(_TAKE_TURN)
    now = await tx.scalar(text("SELECT clock_timestamp()"))
    key = tombstone(recipient_id)
    if not await tx.scalar(_ENTOMB, {"key": key, "at": at or now}):
        return None
    known = dict((await tx.execute(_FORGET, {"id": recipient_id})).mappings().first() or {})
    name, email, phone = known.get("name"), known.get("email"), known.get("phone")
    alias = known_phone(known, project.app)
    conversations = (await tx.execute(_CONVERSATIONS, {"alias": alias})).all()
    spellings = {email, phone, alias, *(each for row in conversations for each in row[1:])}
    person = Person(recipient_id, name, sorted(filter(None, spellings)))
    whose = {
        "id": recipient_id,
        "addresses": person.addresses,
        "labels": [recipient_id, *person.addresses],
        "holders": [recipient_id, *([ADDRESS + mailbox(email)] if email else [])],
        "conversations": [row.id for row in conversations],
    }
    withdrawn = list(await tx.scalars(_WITHDRAW, {**whose, "reason": REASON}))
    await _cancel_runs(tx, {*withdrawn, *await tx.scalars(_RUNS, whose)})
    removed = {"recipients": int(bool(known)), "tasks": len(withdrawn)}
    for table, theirs in _ROWS.items():
        deleted = await tx.execute(text(f"DELETE FROM {table} WHERE {theirs}"), whose)
        removed[table] = deleted.rowcount
    await parcels.sweep(tx)
    for table, columns in _OPEN_WORK.items():
        await _rewrite(
            tx, person, table, columns, f"lane <> '{LANE}'" if "reason" in columns else "true"
        )
    await _entomb_details(tx, person, at or now)
    await _scrub_later(tx, person, now)
    removed = {kind: count for kind, count in removed.items() if count}
    missed = {"warning": UNRESOLVED} if phone and not alias else {}
    await audit.record(tx, actor, "recipient.erase", tombstone=key, removed=removed, **missed)
    return Erased(removed, **missed)


async def erase_details(tx: Tx, person: Person, erased_at: datetime, now: datetime) -> None:
    """Extend an erasure to the details in a late event, if they were unknown at the time."""
    if await _entomb_details(tx, person, erased_at) and not await tx.scalar(
        _IS_BACK, {"id": person.id}
    ):
        await _scrub_later(tx, person, now)


async def without_erased(tx: Tx, dated: Sequence[tuple[Any, datetime]]) -> list[Any]:
    """Each value, scrubbed of those who were erased since its time.

    Values newer than every erasure aren't looked into. Until the transaction ends nobody can be
    erased, so a later erasure finds whatever it stores.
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


async def scrub_history(tx: Tx, payload: Mapping[str, Any]) -> None:
    """The slow half, which reads whole tables. It is the work of the task that `erase` leaves."""
    person, until = Person(**payload["person"]), datetime.fromisoformat(payload["until"])
    whose = {"id": person.id, "addresses": [a.lower() for a in person.addresses], "until": until}
    former = filter(None, await tx.scalars(_UNADDRESS, whose))
    person = replace(person, addresses=sorted({*person.addresses, *former}))
    for table, (written, columns) in _HISTORY.items():
        await _rewrite(tx, person, table, columns, f"{written} <= :until", until=until)


async def _entomb_details(tx: Tx, person: Person, at: datetime) -> bool:
    """Whether any of them lacked a tombstone as late."""
    keys = sorted(map(tombstone, person.marks))
    new = [await tx.scalar(_ENTOMB, {"key": key, "at": at}) for key in keys]
    return any(new)


async def _scrub_later(tx: Tx, person: Person, until: datetime) -> None:
    payload = {"person": asdict(person), "until": until}
    await tasks.add(tx, [{"id": str(uuid4()), "kind": "message", "lane": LANE, "payload": payload}])


async def _cancel_runs(tx: Tx, runs: Iterable[str | None]) -> None:
    stops: list[Signal] = [{"run_id": r, "kind": "cancel", "value": REASON} for r in runs if r]
    await signals.send(tx, stops)


async def _rewrite(
    tx: Tx, person: Person, table: str, columns: Iterable[str], among: str, **parameters: object
) -> None:
    clues = [dump_json(clue)[1:-1] for clue in person.clues]
    for column in columns if clues else ():
        quotes_them = f"""EXISTS (
            SELECT FROM unnest(CAST(:clues AS text[])) AS clue
            WHERE strpos(lower(CAST({column} AS text)), lower(clue)) > 0)"""
        find = f"SELECT CAST(ctid AS text) FROM {table} WHERE {among} AND {quotes_them} FOR UPDATE"
        found = await tx.scalars(text(find), {"clues": clues, **parameters})
        places = [f'"{place}"' for place in found]
        load = text(f"SELECT CAST(ctid AS text), {column} FROM {table} WHERE ctid = ANY(:ids)")
        save = text(f"""
            UPDATE {table} t SET {column} = r.value FROM json_to_recordset(:rows)
                AS r(place tid, value {"text" if column == "reason" else "json"})
            WHERE t.ctid = r.place
        """)
        for start in range(0, len(places), _REWRITTEN_AT_ONCE):
            rows = await over_ids(tx, load, places[start : start + _REWRITTEN_AT_ONCE])
            changed = [
                {"place": place, "value": clean}
                for place, value in rows
                if (clean := scrub(value, person)) != value
            ]
            await over_rows(tx, save, changed)
